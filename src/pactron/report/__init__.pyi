from .notebook import card_html
from .plots import (
    plot_calibration,
    plot_confusion,
    plot_decision_curve,
    plot_more_rows,
    plot_risk,
    plot_roc,
    plot_size_path,
    plot_validation_roc,
)

__all__ = [
    "card_html",
    "plot_calibration",
    "plot_confusion",
    "plot_decision_curve",
    "plot_more_rows",
    "plot_risk",
    "plot_roc",
    "plot_size_path",
    "plot_validation_roc",
]
