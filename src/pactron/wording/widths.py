"""How many bits the weights need, in words."""

from collections.abc import Iterator

from pactron.base.messages import counted, mention
from pactron.core.cards import signed_bits
from pactron.core.record import ModelRecord
from pactron.core.widths import Widths
from pactron.documents.blocks import Section
from pactron.wording.numbers import fixed, percent

_MEASURES = {"error": "Error", "cost": "Weighted error", "log_loss": "Log loss"}


def _judges(widths: Widths) -> str:
    return {
        "held_out": f"the {counted(widths.rows, 'held-out row')}",
        "latest": f"the latest {counted(widths.rows, 'training row')}, after a fit on the earlier ones",
        "folds": f"{counted(widths.rows, 'row')} left out in cross-validation",
    }[widths.on]


def width_table(model: ModelRecord) -> Section | None:
    if (widths := model.widths) is None:
        return None
    shown = fixed if widths.measure == "log_loss" else percent
    rows = tuple(
        (str(signed_bits(each.max_weight)), f"{each.max_weight:,}", shown(each.loss)) for each in widths.each
    )
    header = ("Bits", "Largest weight" if model.dense else "Max points", _MEASURES[widths.measure])
    return Section(f"Estimated on {_judges(widths)}", (), header, rows, named=0)


def notes_on_widths(model: ModelRecord) -> Iterator[str]:
    if (widths := model.widths) is None:
        return
    most, tried = widths.enough, len(widths.each)
    bits, is_largest = signed_bits(most), most == widths.each[-1].max_weight
    as_good = "on unseen rows, it comes within one standard error of the best that was tried"
    if model.dense is not None and model.dense.chose_bits:
        yield f"{mention('bits', bits)} was chosen as the least that is enough: {as_good}."
    elif is_largest:
        option = mention("bits" if model.dense else "max_weight")
        yield f"Weights up to {most:,} ({bits} bits) did best on unseen rows; raise {option} to try more."
    else:
        option = mention("bits", bits) if model.dense else mention("max_weight", most)
        yield f"{bits} bits are enough, with {option}: {as_good}."
    if widths.on == "held_out" and tried > 1 and not is_largest and model.certificate is not None:
        models = tried * ((model.training and model.training.sampling.models) or 1)
        yield f"The held-out rows chose that, so a new fit must pay with {mention('models', models)}."
