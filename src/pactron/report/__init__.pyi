from .notebook import card_html
from .plots import plot_confusion, plot_more_rows, plot_risk, plot_roc, plot_size_path

__all__ = ["card_html", "plot_confusion", "plot_more_rows", "plot_risk", "plot_roc", "plot_size_path"]
