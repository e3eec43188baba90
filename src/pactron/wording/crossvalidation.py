"""The estimates of a cross-validation, in words."""

from pactron.base.messages import counted, listed
from pactron.core.record import ModelRecord
from pactron.documents.blocks import Section
from pactron.wording.figures import fixed
from pactron.wording.numbers import percent
from pactron.wording.terms import Wording

_MOST_ROWS = 20


def cross_validation_section(model: ModelRecord) -> Section | None:
    found = model.cross_validation
    if found is None:
        return None
    figures = {
        "sensitivity": found.sensitivity is not None and percent(found.sensitivity),
        "specificity": found.specificity is not None and percent(found.specificity),
        "area under the ROC curve": found.auc is not None and fixed(found.auc),
        "log loss": found.log_loss is not None and fixed(found.log_loss, 4),
        "calibration slope": found.calibration_slope is not None and fixed(found.calibration_slope, 2),
    }
    fits = found.folds * found.repeats
    rounds = "" if found.repeats == 1 else f", {found.repeats} times over"
    sentences = [
        f"The whole fit was repeated with each of {found.folds} folds left "
        f"out{rounds}. These figures describe "
        "that way of fitting, not this card, and are not certified."
    ]
    if known := [f"{name} {text}" for name, text in figures.items() if text]:
        sentences.insert(0, f"On the left-out rows: {listed(known)}.")
    if found.unfinished:
        sentences.append(
            f"The search ran out of time in {found.unfinished} of {fits} fits, and gave its best card so far."
        )
    if found.failed:
        sentences.append(
            f"No card was found in {found.failed} of {fits} fits. Leaving those out may flatter the rest."
        )
    titles = Wording(model).titles
    titled = {titles.get(name, name): often for name, often in found.stability.items()}
    chosen = sorted(titled.items(), key=lambda pair: (-pair[1], pair[0]))
    if len(chosen) > _MOST_ROWS:
        sentences.append(f"Another {counted(len(chosen) - _MOST_ROWS, 'column')} were chosen less often.")
    rows = tuple((name, percent(how_often)) for name, how_often in chosen[:_MOST_ROWS])
    heading = f"Estimated by cross-validation: an error of {percent(found.error)}"
    return Section(heading, tuple(sentences), ("Column", "Chosen in"), rows)
