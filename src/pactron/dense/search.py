"""The search for good whole weights: which inputs, which slopes, and how much work."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cached_property

import numpy as np

from pactron.base.arrays import Floats
from pactron.base.control import Control
from pactron.base.events import Progress, ignore, send
from pactron.core.cards import Term
from pactron.core.dense import largest_weight
from pactron.dense.bound import lower_bound
from pactron.dense.local_search import improved, sweep_work
from pactron.dense.regression import regress
from pactron.dense.ridge import Pilot, pilot
from pactron.dense.rounding import STEPS_OF_STAGE, rounded
from pactron.dense.rows import Rows, stop_if_cancelled
from pactron.dense.whole import Whole, constant_model

_WORK = 2e9  # In the units of `Rows.pass_work`.
# A step for each column costs code on the device. Where the columns are alike it must gain this share of the
# marginal likelihood's logarithm, and in any case these nats.
_SHARE_TO_GAIN, _NATS_TO_GAIN = 0.02, 1.0


class Scaling:
    """One choice of inputs, with the regressions on it, which all widths share."""

    def __init__(self, inputs: tuple[Term, ...], rows: Rows, ridge: float | None, summed_rows: int) -> None:
        self.inputs, self.rows, self._summed_rows = inputs, rows, summed_rows
        self.pilot = pilot(rows, ridge) if rows.columns else None
        self.ridge = self.pilot.ridge if self.pilot else ridge or 1.0

    @cached_property
    def real(self) -> Floats:
        return regress(self.rows, self.ridge).weights

    @cached_property
    def lower_bound(self) -> float:
        return lower_bound(self.rows, self.ridge, self.real, self._summed_rows)


def _scan(rows: Rows, rough: Pilot, limit: int) -> tuple[float, Whole]:
    """The best slope for a quick rounding, and its model. Lower slopes clip more weights and round less."""
    top = float(np.abs(rough.weights[:, :-1]).max()) / limit
    models: dict[float, Whole] = {}
    for step in range(24):
        send(Progress("Choosing the slope"))
        slope = top * 2 ** (-step / 2)
        models[slope] = rounded(rows, rough.ridge, rough.weights, rough.curvature, slope, limit, 1)
        best = min(models, key=lambda each: models[each].objective)
        if best > (1.5 if rows.is_large else 2.5) * slope:
            break
    return best, models[best]


def search(scalings: Sequence[Scaling], is_alike: bool, bits: int, threads: int) -> tuple[Scaling, Whole]:
    """The best model found, on the first of `scalings` unless a later one is clearly better."""
    limit = largest_weight(bits)
    scaling, centre, needed = scalings[0], 0.0, np.inf
    best = constant_model(scaling.rows, scaling.ridge)
    for each in scalings:
        rough = each.pilot
        if rough and rough.weights[:, :-1].any() and rough.objective + rough.complexity < needed:
            slope, model = _scan(each.rows, rough, limit)
            if (cost := model.objective + rough.complexity) < needed:
                scaling, centre, needed = each, slope, cost * (1 - _SHARE_TO_GAIN * is_alike) - _NATS_TO_GAIN
                best = min(constant_model(each.rows, each.ridge), model, key=lambda one: one.objective)
    if scaling.pilot is None or not centre:
        return scaling, best
    rows, ridge, real, curvature = scaling.rows, scaling.ridge, scaling.real, scaling.pilot.curvature
    stages = int(np.clip(_WORK / (16 * STEPS_OF_STAGE * rows.pass_work), 12, 32))
    sweeps = int(np.clip(_WORK / (8 * sweep_work(rows)), 4, 30))
    steps = min(stages, rows.columns) * (STEPS_OF_STAGE + 1)
    on_rows = steps * rows.pass_work + min(sweeps, 8) * sweep_work(rows)
    on_hessians = curvature.hessians.size * (2 * steps + 100)
    starts = int(np.clip(_WORK / max(on_rows, on_hessians), 2, 16))

    def from_slope(slope: float) -> Whole:
        model = rounded(rows, ridge, real, curvature, slope, limit, stages)
        return improved(rows, ridge, model, limit, sweeps)

    slopes = [centre * 2 ** ((start + 0.5) / starts * 1.2 - 0.7) for start in range(starts)]
    text = f"Searching weights of {bits} bits"
    send(Progress(text, done=0, objective=best.objective))
    # On few rows the time goes to Python, which threads would only slow down.
    for done, model in enumerate(_each(from_slope, slopes, threads if rows.is_large else 1), 1):
        best = min(best, model, key=lambda one: one.objective)
        send(Progress(text, done=done / starts, objective=best.objective))
    return scaling, best


def _each(job: Callable[[float], Whole], slopes: list[float], threads: int) -> Iterator[Whole]:
    if threads < 2:
        yield from map(job, slopes)
        return
    control = Control(ignore)

    def run(slope: float) -> Whole:
        with control.active():
            return job(slope)

    with ThreadPoolExecutor(threads) as pool:
        try:
            for future in [pool.submit(run, slope) for slope in slopes]:
                while not wait([future], timeout=0.1).done:
                    stop_if_cancelled()
                yield future.result()
        finally:
            control.cancel()
