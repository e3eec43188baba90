import matplotlib
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy.stats import beta
from sklearn.metrics import roc_auc_score, roc_curve

from pactron import UsageError
from pactron.core.labels import Target
from pactron.core.record import training_auc
from pactron.report import plot_confusion, plot_more_rows, plot_risk, plot_roc, plot_size_path
from tests.report.models import HOSTILE, certificate, every_kind, fitted, render_report

PLOTS = [plot_confusion, plot_more_rows, plot_risk, plot_roc, plot_size_path]


def drawn(plot, model):
    """The data of each labelled line."""
    ax = Figure().add_subplot()
    assert plot(model, ax) is ax
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def test_the_roc_curve_is_scikit_learns():
    model = fitted()
    sizes = [size for count in model.score_counts for size in (count.negatives, count.positives)]
    scores = np.repeat(np.repeat([count.low for count in model.score_counts], 2), sizes)
    labels = np.repeat([0, 1] * len(model.score_counts), sizes)
    lines = drawn(plot_roc, model)
    assert (
        pytest.approx(np.array(roc_curve(labels, scores, drop_intermediate=False)[:2]))
        == lines["Training rows"].T
    )
    assert lines["Threshold in use"][0] == pytest.approx(
        [(scores[labels == side] > 0).mean() for side in (0, 1)]
    )
    assert training_auc(model) == pytest.approx(roc_auc_score(labels, scores))


def test_the_plots_draw_what_the_model_holds():
    model = fitted()
    sizes = drawn(plot_size_path, model)
    assert sizes["Training error"].tolist() == [[1, 0.19], [2, 0.14], [3, 0.12]]
    assert sizes["Certified bound"].tolist() == [[1, 0.26], [2, 0.222], [3, 0.21234]]
    assert drawn(plot_risk, model)["Estimated risk"].tolist() == [
        [band.low, band.risk] for band in model.risk
    ]
    ax = plot_confusion(model, Figure().add_subplot())
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    assert cells == {(0, 0): "640", (1, 0): "60", (0, 1): "60", (1, 1): "240"}


def test_the_projection_of_a_holdout_is_clopper_pearson_at_the_same_rate():
    made = certificate(beta.isf(0.05, 121, 880), method="holdout", cost_nats=0.0)
    for rows, bound in drawn(plot_more_rows, fitted(certificate=made))["Projected bound"][::4]:
        errors = 12 * rows / 100
        assert bound == pytest.approx(beta.isf(0.05, errors + 1, rows - errors))


@pytest.mark.parametrize("plot", PLOTS)
def test_a_plot_with_nothing_to_draw_is_refused_and_leaves_no_figure(plot):
    before = pyplot.get_fignums()
    with pytest.raises(UsageError, match="This model"):
        plot(every_kind()["weights"])
    assert pyplot.get_fignums() == before


def test_without_axes_a_figure_is_made_and_class_names_are_not_read_as_formulas():
    model = fitted(target=Target((HOSTILE[3], "ill")))
    ax = plot_confusion(model)
    ax.figure.canvas.draw()
    assert ax.get_xticklabels()[0].get_text().split() == HOSTILE[3].split()
    pyplot.close(ax.figure)


def test_the_report_is_the_same_whatever_the_matplotlib_settings():
    plain = render_report(fitted())
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "axes.facecolor": "black"}):
        assert render_report(fitted()) == plain
        assert matplotlib.rcParams["font.size"] == 30
