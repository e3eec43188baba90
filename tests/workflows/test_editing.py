"""Random edits of a card. Each must give the card that the editor shows, and its figures."""

from contextlib import suppress
from functools import cache
from itertools import product
from random import Random

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import pactron
from pactron.base.errors import PactronError, UsageError
from pactron.options.fit import FitOptions
from pactron.workflows.editing.drafting import Drafting
from pactron.workflows.editing.edits import Editor
from pactron.workflows.editing.effect import effect_of, titles_on, view_of
from pactron.workflows.editing.points import _nearest_of_shape
from pactron.workflows.examples import example_csv
from pactron.workflows.table_rows import TableRows

pytestmark = pytest.mark.filterwarnings("ignore::pactron.PactronWarning")

FITS = {
    "pneumonia": {"target": "died", "order": {"frailty": ["fit", "mild", "moderate", "severe"]}},
    "credit": {"target": "defaulted", "pdo": 20, "bins": {"income": [30000, 50000]}},
    "relapse": {
        "target": "status",
        "positive": ["relapsed"],
        "competing": ["died"],
        "time": ["follow_up_months"],
        "horizon": 24,
    },
}


@pytest.fixture(scope="module")
def editors(tmp_path_factory):
    @cache
    def editor(name):
        (path := tmp_path_factory.mktemp(name) / "table.csv").write_text(example_csv(name, 1500, 4))
        model = pactron.fit(path, **FITS[name], max_terms=5, time_limit=1, cross_validate=False, n_jobs=1)
        return path, Editor(Drafting.of(model, TableRows(path)), FitOptions(**FITS[name]))

    return editor


def random_edit(editor, draft, random):
    name = random.choice([*titles_on(editor.on, draft)])
    column = view_of(editor.on, draft, name)
    place = random.randrange(len(column.bins))
    edits = [
        lambda: editor.move_cut(draft, name, place, random.choice(column.stops or [("0", 0)])[0]),
        lambda: editor.split(draft, name, place),
        lambda: editor.merge(draft, name, place, place + 1),
        lambda: editor.set_points(draft, name, place, str(random.randrange(-2, 9))),
        lambda: editor.set_shape(draft, name, random.choice(["rising", "falling", "one-turn"])),
        lambda: editor.add(draft, random.choice(editor.on_offer(draft) or [name])),
        lambda: editor.drop(draft, name),
        lambda: editor.threshold_by_cost(draft, random.choice([2, 7])),
    ]
    with suppress(PactronError):
        return random.choice(edits)()
    return draft


def points_by_hand(column, cell):
    """As a person reads the editor's table."""
    for each in column.bins:
        named = each.words.removeprefix("= ").split(", ")
        if (cell is None and each.kind == "missing") or (
            each.kind in ("code", "levels") and str(cell) in named
        ):
            return each.points
    return next(
        each.points for each in column.bins if each.kind == "range" and cell <= float(each.cut or "inf")
    )


@pytest.mark.parametrize("name", FITS)
def test_the_imported_card_is_the_one_that_the_editor_shows(editors, name):
    (path, editor), random = editors(name), Random(name)
    frame, draft, cards = pl.read_csv(path), editor.start, set()
    for _ in range(8):
        for _ in range(5):
            draft = random_edit(editor, draft, random)
        cards.add(draft.card)
        model, effect = pactron.parse(editor.on.text(draft), path), effect_of(editor.on, draft)
        columns = [view_of(editor.on, draft, each) for each in titles_on(editor.on, draft)]
        totals = np.array(
            [sum(points_by_hand(each, row[each.name]) for each in columns) for row in frame.to_dicts()]
        )
        assert len(set(model.totals(frame) - totals)) == 1  # A credit scale has a start.
        assert model.credit_scale or (model.totals(frame) == totals).all()
        assert (model.cards, model.curve) == (effect.model.cards, effect.model.curve) or (
            model.cards == effect.model.cards and model.curve.slope == pytest.approx(effect.model.curve.slope)
        )
        assert all(sum(each.seen.rows for each in column.bins if each.seen) == 1500 for column in columns)
        assert model.status is None and model.certificate is not None
        if name != "relapse":
            labels = frame[FITS[name]["target"]] == "yes"
            assert effect.measures.auc == pytest.approx(roc_auc_score(labels, model.scores(frame)))
    assert len(cards) > 5


def test_fitted_points_have_the_least_loss_and_typed_ones_stay(editors):
    path, editor = editors("pneumonia")
    frame, start = pl.read_csv(path), editor.start
    ill, slope = (frame["died"] == "yes").to_numpy(), editor.on.source.logistic.slope

    def loss(draft):
        scores = pactron.parse(editor.on.text(draft)).scores(frame)
        logits = slope * scores[:, None] + np.linspace(-6, 0, 601)
        return np.logaddexp(0, np.where(ill[:, None], -logits, logits)).sum(axis=0).min()

    def points(draft):
        return [each.points for each in view_of(editor.on, draft, "confused").bins]

    spoilt = editor.set_points(start, "confused", points(start).index(max(points(start))), "1")
    mended = editor.fit_column(spoilt, "confused")
    place = points(mended).index(max(points(mended)))
    losses = {typed: loss(editor.set_points(mended, "confused", place, str(typed))) for typed in range(1, 9)}
    assert loss(mended) == pytest.approx(min(losses.values()), abs=0.5) and loss(spoilt) > loss(mended) + 2
    assert points(editor.fit_others(spoilt)) == points(spoilt)


def test_the_threshold_by_cost_is_that_of_a_fit_with_that_cost(editors):
    for name in ("pneumonia", "credit"):
        path, editor = editors(name)
        near = {"near": editor.on.source, "max_changes": 0, "bins": None}
        wanted = pactron.fit(path, **FITS[name] | near, false_negative_cost=4)
        found = pactron.parse(editor.on.text(editor.threshold_by_cost(editor.start, 4)))
        assert (found.predict(frame := pl.read_csv(path)) == wanted.predict(frame)).all()


@pytest.mark.parametrize("shape", ["rising", "falling", "monotone", "one-turn"])
def test_the_nearest_points_of_a_shape_beat_all_others_of_it(shape):
    def has_it(values):
        steps = [step for step in np.sign(np.diff(np.round(values, 9))) if step]
        turns = np.count_nonzero(np.diff(steps))
        return {
            "rising": -1 not in steps,
            "falling": 1 not in steps,
            "monotone": not turns,
            "one-turn": turns < 2,
        }[shape]

    random = np.random.default_rng(0)
    others = np.array([each for each in product(range(5), repeat=4) if has_it(each)])
    for _ in range(20):
        values, weights = random.uniform(0, 4, 4), random.uniform(0.1, 3, 4)
        found = _nearest_of_shape(values, weights, shape)
        assert (
            has_it(found)
            and weights @ (found - values) ** 2 <= ((others - values) ** 2 @ weights).min() + 1e-9
        )


@pytest.mark.parametrize("typed", ["1.5", "1e9", "nan", "", "two"])
def test_points_are_whole_numbers(editors, typed):
    editor = editors("pneumonia")[1]
    with pytest.raises(UsageError, match="whole number"):
        editor.set_points(editor.start, "confused", 0, typed)


@pytest.mark.parametrize("name", FITS)
def test_a_new_threshold_changes_no_total_and_no_risk(editors, name):
    path, editor = editors(name)
    frame, source = pl.read_csv(path), editor.on.source
    draft = editor.threshold_by_cost(editor.start, 1.5)
    model = pactron.parse(editor.on.text(draft), path)
    assert (model.predict(frame) != source.predict(frame)).any()
    assert (model.totals(frame) == source.totals(frame)).all()
    assert model.predict_proba(frame) == pytest.approx(source.predict_proba(frame), abs=1e-6)
    assert effect_of(editor.on, draft).model.curve.offset == pytest.approx(model.curve.offset)
