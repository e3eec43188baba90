"""Which population a claim is about, in words."""

from collections.abc import Iterator

from pactron.base.messages import counted
from pactron.core.population import Population
from pactron.core.record import ModelRecord
from pactron.wording.numbers import percent_exact

# Certificates store this sentence.
OF_GROUPS = (
    "The groups are independent draws from the population. The bounds are for a random row of a new group."
)
_UNWEIGHTED = ", for the rows as they were mixed, unweighted"
PLAIN_SAMPLE = "its bounds need a plain sample, in which every row weighs the same"
WITHOUT_WEIGHTS = (
    "The model was fitted with weights, and these rows have none. They are taken as a plain sample of the "
    "population, in which every row weighs the same."
)


def mix(population: Population | None) -> str:
    """How the figures are weighted, as the end of a clause. It is empty if they are not."""
    if population is None:
        return ""
    if population.censored:
        return " with allowance for censoring"
    at = (
        "" if population.prevalence is None else f" at a prevalence of {percent_exact(population.prevalence)}"
    )
    return " in the weighted population" * population.weighted + at


def scope(population: Population | None) -> str:
    """What follows a claim in its own sentence."""
    clauses = f",{mix(population)}" if mix(population) else ""
    if population is not None and population.censored:
        clauses = ", whatever became of the censored rows"
    if population is not None and population.unlabelled:
        clauses += f", for rows that have a label ({counted(population.unlabelled, 'row')} had none)"
    return clauses


def own_scope(model: ModelRecord) -> str:
    """That of the bounds from the model's own fit, which need not have followed its weights or prevalence."""
    sampling = model.training and model.training.sampling
    if sampling and not sampling.reweighted and (sampling.weight_column or sampling.prevalence):
        return _UNWEIGHTED
    return scope(None if model.certificate is None else model.certificate.population)


def assumptions(population: Population) -> Iterator[str]:
    """Certificates store these, so `verify` needs them unchanged."""
    if population.unlabelled:
        yield (
            f"The population is that of rows that have a label. The table had "
            f"{counted(population.unlabelled, 'row')} without one, and on such rows the model may do worse."
        )
    if population.censored is not None:
        yield "Nothing is assumed of censoring: a row that left before the horizon counts against the card."
    if population.weighted:
        yield "Each row stands for a part of the population in proportion to its weight."
    if population.class_weights:
        yield "All rows of a class that count have one weight, as they do here."
    if population.thinned:
        yield "No row that could have been drawn weighs more than the heaviest here."
    if population.prevalence is not None:
        yield "The given prevalence is exact, and the rows of each class are a fair sample of that class."


def basis(population: Population | None) -> Iterator[str]:
    """How the certified rows lead to a bound for the population."""
    if population is None:
        return
    if population.thinned:
        yield "Those rows were drawn at random, each with a chance in proportion to its weight."
    if population.mixes_classes:
        by = "their weights" if population.prevalence is None else "the prevalence"
        yield f"The bound mixes those on the errors of the two classes, by {by}."
