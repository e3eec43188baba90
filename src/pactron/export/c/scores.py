"""The functions that add up a card."""

from decimal import Decimal
from typing import assert_never

from pactron.core.conditions import AllOf, AnyOf, Comparison, Condition, InLevels, IsMissing, Scaled
from pactron.export.c.layout import Field, Layout, LevelField, NumberField, whole_cut
from pactron.export.c.syntax import Lines, comment, function, integer
from pactron.export.fixed import Addend, WholeCard
from pactron.wording.terms import term_text


def division(layout: Layout) -> Lines:
    if not any(addend.step > 1 for card in layout.whole.cards for addend in card.addends):
        return []
    kind = layout.quotient_type
    return function(
        "value / step, rounded down. By shifts, as a small processor would call a library to divide.",
        f"{kind} {layout.name}_steps({kind} value, {kind} step)",
        [
            f"{kind} rest = value < 0 ? -(value + 1) : value, steps = 0, count = 1;",
            "while (step <= rest >> 1) {",
            "    step += step;",
            "    count += count;",
            "}",
            "for (; count; count >>= 1, step >>= 1) {",
            "    if (rest >= step) {",
            "        rest -= step;",
            "        steps += count;",
            "    }",
            "}",
            "return value < 0 ? -steps - 1 : steps;",
        ],
    )


def score_functions(layout: Layout) -> list[Lines]:
    name, kind, cards = layout.name, layout.score_type, layout.whole.cards
    safe = "No input can make it overflow."
    if len(cards) == 1:
        signature = f"{kind} {name}_score({layout.parameter})"
        return [function(f"The score. {safe}", signature, _score_body(layout, cards[0]))]
    each = [
        function(
            f"The score of card {number}. {safe}",
            f"{kind} {name}_score_{number}({layout.parameter})",
            _score_body(layout, card),
        )
        for number, card in enumerate(cards, 1)
    ]
    together = function(
        "The score of each card, in order.",
        f"void {name}_scores({layout.parameter}, {kind} scores[{layout.macro}_CARDS])",
        [f"scores[{index}] = {name}_score_{index + 1}(in);" for index in range(len(cards))],
    )
    return [*each, together]


def _score_body(layout: Layout, card: WholeCard) -> Lines:
    lines = [f"{layout.score_type} score = {card.intercept};"]
    for addend in card.addends:
        change = f"score {'+=' if addend.factor > 0 else '-='} {abs(addend.factor)}"
        lines.append(comment(term_text(addend.term, layout.model)))
        if isinstance(what := addend.meaning, Scaled):
            lines += _numeric_term(layout, what, addend, change)
        else:
            lines.append(f"if ({_condition(layout, what)}) {change};")
    return [*lines, *([] if card.addends else ["(void)in;"]), "return score;"]


def is_missing(field: Field) -> str:
    return (
        f"in->{field.name} == {field.missing_code}"
        if isinstance(field, LevelField)
        else f"in->{field.missing}"
    )


def _condition(layout: Layout, test: Condition) -> str:
    match test:
        case IsMissing():
            return is_missing(layout.fields[test.column])
        case InLevels():
            return _among(layout.fields[test.column], test.levels)
        case Comparison():
            field = _number_field(layout, test.column)
            cut = whole_cut(test, field.grid.decimals)
            holds = "false" if cut is None else f"in->{field.name} {test.relation} {integer(cut)}"
            return f"{_is_plain(field, test.excluding)} && {holds}"
        case AllOf():
            return " && ".join(f"({_condition(layout, part)})" for part in test.parts)
        case AnyOf():
            return " || ".join(f"({_condition(layout, part)})" for part in test.parts)
        case _:
            assert_never(test)


def _number_field(layout: Layout, column: str) -> NumberField:
    field = layout.fields[column]
    assert isinstance(field, NumberField)
    return field


def _among(field: Field, levels: tuple[str, ...]) -> str:
    if isinstance(field, LevelField):
        macros = dict.fromkeys(field.levels[field.column.level_key(level)] for level in levels)
        return " || ".join(f"in->{field.name} == {macro}" for macro in macros)
    if len(set(levels)) > 1:
        return f"!in->{field.missing}"
    return f"!in->{field.missing} && {'' if levels[0] == 'yes' else '!'}in->{field.name}"


def _is_plain(field: NumberField, codes: tuple[Decimal, ...]) -> str:
    """Neither missing nor one of `codes`."""
    wholes = (whole_cut(Comparison(field.column.name, "==", code), field.grid.decimals) for code in codes)
    tests = (f"in->{field.name} != {integer(whole)}" for whole in wholes if whole is not None)
    return " && ".join([f"!in->{field.missing}", *tests])


def limits(field: NumberField) -> list[tuple[str, str]]:
    """The comparisons and macros of those ends of the range that the field's type can pass."""
    _, low, high = field.macros
    # The lowest int64_t is outside the range of our widest type, yet a caller can pass it.
    passes_low = field.grid.low > field.type.low or (
        field.type.name == "int64_t" and field.column.is_multiplied
    )
    return [("<", low)] * passes_low + [(">", high)] * (field.grid.high < field.type.high)


def _numeric_term(layout: Layout, what: Scaled, addend: Addend, change: str) -> Lines:
    field = _number_field(layout, what.column)
    value, wide = "value", layout.quotient_type
    if addend.stretch > 1:
        value = f"(({wide})value * {addend.stretch})"
    if addend.step > 1:
        value = f"{layout.name}_steps(({wide}){value}, {addend.step})"
    return [
        f"if ({_is_plain(field, what.excluding)}) {{",
        f"    {field.type.name} value = in->{field.name};",
        *(f"    if (value {beyond} {end}) value = {end};" for beyond, end in limits(field)),
        f"    {change} * ({layout.score_type}){value};",
        "}",
    ]
