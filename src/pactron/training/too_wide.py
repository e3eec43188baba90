"""Refusing a table with far too many candidates from a few of its columns, as reading them all is slow."""

from collections import Counter
from contextlib import suppress
from statistics import median_low

from msgspec.structs import replace

from pactron.base.errors import DataError, PactronError
from pactron.candidates import offered
from pactron.core.sample import Sample
from pactron.options.fit import FitOptions
from pactron.training.card_rows import Limits
from pactron.training.checked_options import CheckedOptions
from pactron.training.constraints import read_constraints
from pactron.training.losses import first_rows

# Half of all columns give about the median or more. The rest of this factor is room for an unlucky draw.
_FAR_PAST = 4
_MOST_HELD_OUT = 0.5


def refuse_if_too_wide(options: FitOptions, some: Sample, drawn: int, columns: int) -> None:
    """`some` has the predictors among `drawn` of the table's `columns`. In doubt, the exact count decides."""
    if not isinstance(options, CheckedOptions) or not options.is_searched:
        return
    usual = 0
    with suppress(PactronError):
        options = options.for_target(some.labels.target)
        sampling = options.sampling(some.labels.target)
        if (sampling.holdout or 0) <= _MOST_HELD_OUT:
            constraints = read_constraints(options, some.table, some.names)
            declared = replace(options.hypothesis(), constraints=constraints)
            terms = first_rows(some, sampling).problem(1, declared, Limits()).terms or ()
            counts = Counter(term.column for term in terms)
            usual = median_low([*counts.values(), *[0] * (drawn - len(counts))])
    if usual * columns > _FAR_PAST * offered.MAX_CANDIDATES:
        raise DataError(
            f"The table gives about {usual * columns:,} candidate terms, to judge by {drawn} of its "
            f"{columns:,} columns, and the limit is {offered.MAX_CANDIDATES:,}; leave some columns out."
        )
