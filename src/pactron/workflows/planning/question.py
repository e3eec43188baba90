"""What a study's designer asks about the error."""

from dataclasses import dataclass
from typing import Any

from pactron.base.checks import check_rate, whole
from pactron.base.errors import UsageError
from pactron.base.events import warn
from pactron.base.messages import mention
from pactron.base.numbers import as_fraction
from pactron.theory.checks import check_margin
from pactron.theory.goals import check_suppositions
from pactron.wording.numbers import percent_exact


@dataclass(frozen=True)
class Question:
    """A goal for the error, or with `rows` what those support.

    `test_models` asks about test rows for so many finished models, and `best_error` is then their true
    error. `develop` asks for training rows and test rows together.
    """

    rows: int | None
    excess_error: float | None
    certified_error: float | None
    best_error: float | None
    search_gap: float
    confidence: float
    power: float
    test_models: int | None = None
    develop: bool = False

    def __post_init__(self) -> None:
        check_suppositions(self.best_error or 0.0, self.search_gap, self.confidence, self.power)
        if self.rows is not None:
            whole("rows", self.rows, 1)
        if self.excess_error is not None:
            check_margin("excess_error", self.excess_error)
        if self.certified_error is not None:
            check_rate("certified_error", self.certified_error)
        if self.develop and (self.certified_error is None or self.rows is not None):
            raise UsageError(
                f"{mention('develop')} needs a {mention('certified_error')} or {mention('rule_out')}, and "
                f"takes no {mention('rows')}."
            )
        if not self.develop and self.excess_error is not None and self.certified_error is not None:
            raise UsageError(
                f"Plan for one goal at a time: {mention('excess_error')} or {mention('certified_error')}."
            )
        if self.rows is None and not self.has_goal:
            raise UsageError(
                f"Give a goal, such as {mention('certified_error', '20%')}, or ask what some "
                f"{mention('rows')} support."
            )
        if (error := max(self.certified_error or 0, self.best_error or 0)) > 0.5:
            warn(
                f"Plans take errors. If {percent_exact(error)} is an accuracy, the error is "
                f"{percent_exact(float(1 - as_fraction(error)))}."
            )

    @property
    def has_goal(self) -> bool:
        return self.excess_error is not None or self.certified_error is not None

    @property
    def supposed_error(self) -> float:
        if self.best_error is None:
            flag = mention("best_error" if self.test_models is None else "true_error")
            raise UsageError(f"A certificate follows the errors made, so its plan needs a {flag} to suppose.")
        return self.best_error

    @property
    def suppositions(self) -> dict[str, Any]:
        return {"best_error": self.best_error, "search_gap": self.search_gap, "confidence": self.confidence}

    @property
    def goal(self) -> dict[str, Any]:
        """The arguments that the functions of `theory.support` take."""
        errors = {"excess_error": self.excess_error, "certified_error": self.certified_error}
        return errors | self.suppositions | {"power": self.power}
