from .breakdowns import plot_centres, plot_periods
from .follow_up import plot_follow_up
from .lending import plot_cutoffs, plot_ks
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
from .refits import plot_auc_by_size, plot_stability

__all__ = [
    "card_html",
    "plot_auc_by_size",
    "plot_calibration",
    "plot_centres",
    "plot_confusion",
    "plot_cutoffs",
    "plot_decision_curve",
    "plot_follow_up",
    "plot_ks",
    "plot_more_rows",
    "plot_periods",
    "plot_risk",
    "plot_roc",
    "plot_size_path",
    "plot_stability",
    "plot_validation_roc",
]
