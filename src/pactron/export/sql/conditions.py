"""A condition as SQL, for both kinds of query.

A test on a missing cell is NULL, which `CASE` takes for false. Nothing here negates such a test, so that
holds for whole conditions too.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import assert_never

from pactron.core.conditions import AllOf, AnyOf, Comparison, Condition, InLevels, IsMissing, Relation
from pactron.export.inputs import Input, spellings
from pactron.export.sql.dialect import as_folded


def level_forms(column: Input, levels: Iterable[str], fold: Callable[[str], str] = as_folded) -> list[str]:
    """What a cell of one of `levels` can be. `fold` is what the query does to it, if the column is folded."""
    if not column.spec.spelling.folded:
        return list(levels)
    known = ((column.levels[column.level_key(level)], level) for level in levels)
    forms = (form for trained, named in known for form in (*spellings(column, trained), named))
    return list(dict.fromkeys(map(fold, forms)))


class ConditionWriter(ABC):
    @abstractmethod
    def is_missing(self, column: str) -> str: ...

    @abstractmethod
    def is_among(self, column: str, levels: tuple[str, ...]) -> str: ...

    @abstractmethod
    def compares(self, column: str, relation: Relation, number: Decimal) -> str: ...

    def is_code(self, column: str, codes: Iterable[Decimal]) -> str:
        return " OR ".join(self.compares(column, "==", code) for code in codes)

    def condition(self, test: Condition) -> str:
        match test:
            case IsMissing():
                return self.is_missing(test.column)
            case InLevels():
                return self.is_among(test.column, test.levels)
            case Comparison():
                holds = self.compares(test.column, test.relation, test.number)
                # The cell is present wherever `holds` is true.
                return (
                    f"{holds} AND NOT ({self.is_code(test.column, test.excluding)})"
                    if test.excluding
                    else holds
                )
            case AllOf():
                return " AND ".join(f"({self.condition(part)})" for part in test.parts)
            case AnyOf():
                return " OR ".join(f"({self.condition(part)})" for part in test.parts)
            case _:
                assert_never(test)
