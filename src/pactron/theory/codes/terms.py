"""The cost of naming terms of any kind, without their points. It is part of version 2 of the code."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import assert_never

from pactron.base.errors import UsageError
from pactron.core.cards import Term
from pactron.core.columns import YES_NO, Kind
from pactron.core.conditions import AllOf, AnyOf, Comparison, InLevels, IsMissing, Scaled, meaning
from pactron.theory.binomial import ln_add
from pactron.theory.codes.declared import declared_choices
from pactron.theory.codes.setting import Cost, Setting
from pactron.theory.codes.version_1 import CUT_COSTS, level_cost, spelling_cost
from pactron.theory.names import ranked_cost, step_cost

_COMPARISONS = {">": 0.60, ">=": 0.15, "<": 0.08, "<=": 0.08, "==": 0.05, "missing": 0.04}
_KINDS: dict[tuple[Kind, str], float] = {
    **{("number", test): 0.50 * share for test, share in _COMPARISONS.items()},
    **{("date", test): 0.02 * share for test, share in _COMPARISONS.items()},
    **{("datetime", test): 0.01 * share for test, share in _COMPARISONS.items()},
    ("number", "times"): 0.04,
    ("number", "per"): 0.03,
    ("yesno", "yes"): 0.09,
    ("yesno", "no"): 0.025,
    ("yesno", "either"): 0.001,
    ("yesno", "missing"): 0.004,
    ("text", "level"): 0.11,
    ("text", "set"): 0.12,
    ("text", "missing"): 0.01,
}
_ALL_OR_ANY = 0.02  # Each.
_PARTS = (0.60, 0.20, 0.10)  # 2 to 4
_SET_SIZES = (0.30, 0.20, 0.12, 0.08, 0.06)  # 2 to 6 levels
_NO_CODES = 0.8
_CODE_COUNTS = (0.40, 0.25, 0.20)  # 1 to 3 special codes
_KIND_URN, _COLUMN_URN, _CODES_URN = 2.0, 10.0, 1.0


@dataclass
class _Urn:
    """A Pólya urn: a thing is cheaper each time that it recurs, and the total is the same in any order.

    After t draws, m of them alike, a thing with share p gets (weight × p + m) / (weight + t).
    """

    weight: float
    seen: Counter[Hashable] = field(default_factory=Counter)

    def draw(self, thing: Hashable, first_nats: float) -> float:
        mass = math.log(self.weight) - first_nats
        if self.seen[thing]:
            mass = ln_add(mass, math.log(self.seen[thing]))
        nats = math.log(self.weight + self.seen.total()) - mass
        self.seen[thing] += 1
        return nats


class TermNamer:
    """Names the terms of one card, which must be in normal form. Their total is the same in any order."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._kinds, self._columns, self._codes = _Urn(_KIND_URN), _Urn(_COLUMN_URN), _Urn(_CODES_URN)

    def cost(self, term: Term) -> Cost:
        if term.parts:
            count = len(term.parts)
            joining = self._kinds.draw(term.op, -math.log(_ALL_OR_ANY)) + ranked_cost(count - 2, _PARTS)
            return sum(map(self.cost, term.parts), Cost(joining - math.lgamma(count + 1)))
        column = self._columns.draw(term.column, math.log(self._setting.columns))
        return Cost(self._kind_nats(term) + column) + self.value_cost(term)

    def _kind_nats(self, term: Term) -> float:
        column_type = self._setting.types[term.column]
        kind = column_type.kind, _test_name(term, column_type.kind)
        if kind not in _KINDS:
            raise UsageError(f"The term {term.text!r} does not suit a {column_type.kind} column.")
        spelling, spelling_nats = spelling_cost(column_type)
        return self._kinds.draw((kind, spelling), spelling_nats - math.log(_KINDS[kind]))

    def value_cost(self, term: Term) -> Cost:
        """The cut, step or levels, and the special codes, of a term whose column and kind are known."""
        test, kind = meaning(term), self._setting.types[term.column].kind
        choices = 0 if kind == "yesno" else declared_choices(term, self._setting)
        match test:
            case InLevels() if kind == "yesno":
                return Cost(0.0)
            case InLevels():
                return Cost(math.log(choices)) if choices else self._levels_cost(test)
            case Comparison():
                cut = math.log(choices) if choices else CUT_COSTS[kind](test.number)
                return Cost(cut + self._codes_nats(test.excluding, kind))
            case Scaled():
                step = 0.0 if test.step is None else step_cost(test.step)
                return Cost(step + self._codes_nats(test.excluding, kind))
            case IsMissing() | AllOf() | AnyOf():
                return Cost(0.0)
            case _:
                assert_never(test)

    def _levels_cost(self, test: InLevels) -> Cost:
        """A cut in an order pays for its levels like any set, since the rows may have decided the order."""
        count = len(test.levels)
        size = 0.0 if count == 1 else ranked_cost(count - 2, _SET_SIZES) - math.lgamma(count + 1)
        return sum((level_cost(test.column, level, self._setting) for level in test.levels), Cost(size))

    def _codes_nats(self, excluding: tuple[Decimal, ...], kind: Kind) -> float:
        codes = frozenset(excluding)
        if not codes:
            return self._codes.draw(codes, -math.log(_NO_CODES))
        size = ranked_cost(len(codes) - 1, _CODE_COUNTS) - math.lgamma(len(codes) + 1)
        named = math.fsum(map(CUT_COSTS[kind], codes))
        return self._codes.draw((kind, codes), size + named - math.log(1 - _NO_CODES))


def _test_name(term: Term, kind: Kind) -> str:
    """The term's key in `_KINDS`."""
    test = meaning(term)
    if not isinstance(test, InLevels):
        return term.op
    if kind == "yesno" and set(test.levels) <= set(YES_NO):
        return test.levels[0] if len(test.levels) == 1 else "either"
    return "level" if len(test.levels) == 1 else "set"
