from .drawing import (
    animate_updates,
    draw_bounds,
    draw_figure_1,
    draw_figure_2,
    draw_learning_curves,
    draw_shattering,
    draw_updates,
    plot_bounds,
    plot_labelling,
    plot_panel,
    plot_update,
)
from .sample_sizes import CURVES, Bounds, Panel, compare_bounds, figure_1, figure_2
from .simulation import learning_curves
from .updates import Update, Walk, trace_updates

__all__ = [
    "CURVES",
    "Bounds",
    "Panel",
    "Update",
    "Walk",
    "animate_updates",
    "compare_bounds",
    "draw_bounds",
    "draw_figure_1",
    "draw_figure_2",
    "draw_learning_curves",
    "draw_shattering",
    "draw_updates",
    "figure_1",
    "figure_2",
    "learning_curves",
    "plot_bounds",
    "plot_labelling",
    "plot_panel",
    "plot_update",
    "trace_updates",
]
