"""Rows of a table with the library's answers, for the header to check itself on its target."""

import math
from fractions import Fraction

import numpy as np

from pactron.base.arrays import Ints
from pactron.base.errors import DataError
from pactron.base.messages import mention
from pactron.base.numbers import EXACT, plain
from pactron.core.cards import Card
from pactron.core.columns import Column, NumberColumn, Table
from pactron.core.scoring import card_scores, compare, decide, model_scores
from pactron.export.c.layout import Field, Layout, LevelField, NumberField, YesNoField
from pactron.export.c.syntax import block_comment, integer
from pactron.export.preface import wrapped

MOST_ROWS = 100


def self_test(layout: Layout, table: Table) -> list[str]:
    if not table.rows:
        raise DataError("The table for the self-test has no rows.")
    name, macro = layout.name, layout.macro
    rows = _telling_rows(layout, table)
    scores = (
        "scores[0] = {}_score(&test.in);" if len(layout.whole.cards) == 1 else "{}_scores(&test.in, scores);"
    )
    usage = (
        f"Define {macro}_SELF_TEST to get {name}_self_test(), which returns 0 if all of the rows below get "
        "the score and class that pactron gave them, and otherwise the place of the first that does not, "
        f"from 1. Define {macro}_SELF_TEST_MAIN to get a main() that runs it as well. On an AVR the "
        "rows stay in flash, and only one at a time takes RAM."
    )
    return [
        *block_comment(wrapped(usage)),
        f"#if defined({macro}_SELF_TEST) || defined({macro}_SELF_TEST_MAIN)",
        f"#define {macro}_SELF_TEST_ROWS {len(rows)}",
        "#ifdef __AVR__",
        "#include <avr/pgmspace.h>",
        "#endif",
        f"static inline int {name}_self_test(void)",
        "{",
        "    typedef struct {",
        f"        {name}_input in;",
        f"        {layout.score_type} scores[{macro}_CARDS];",
        f"        {layout.class_type} prediction;",
        "    } test_row;",
        f"    static const test_row rows[{macro}_SELF_TEST_ROWS]",
        "#ifdef __AVR__",
        "    PROGMEM",
        "#endif",
        "    = {",
        *(f"        {line}," for line in _initialisers(layout, table, rows)),
        "    };",
        f"    for (int row = 0; row < {macro}_SELF_TEST_ROWS; row++) {{",
        f"        {layout.score_type} scores[{macro}_CARDS];",
        "        test_row test;",
        "#ifdef __AVR__",
        "        memcpy_P(&test, &rows[row], sizeof test);",
        "#else",
        "        test = rows[row];",
        "#endif",
        f"        {scores.format(name)}",
        f"        for (int card = 0; card < {macro}_CARDS; card++) {{",
        "            if (scores[card] != test.scores[card]) return row + 1;",
        "        }",
        f"        if ({name}_predict(&test.in) != test.prediction) return row + 1;",
        "    }",
        "    return 0;",
        "}",
        "#endif",
        "",
        f"#ifdef {macro}_SELF_TEST_MAIN",
        f"int main(void) {{ return {name}_self_test(); }}",
        "#endif",
    ]


def _telling_rows(layout: Layout, table: Table) -> Ints:
    """Rows at each term's ends and on both sides of each cut, then rows spread through the table."""
    chosen: list[int] = []
    for term in (term for card in layout.model.cards for term in card.terms):
        points = card_scores(Card((term,), 0), table).whole
        chosen += [int(points.argmin()), int(points.argmax())]
    for field in layout.fields.values():
        column = table[field.column.name]
        chosen += np.flatnonzero(column.missing)[:1].tolist()
        if isinstance(column, NumberColumn):
            for cut in field.column.cuts:
                chosen += np.flatnonzero(compare(column, "==", cut))[:1].tolist()
                chosen.append(int(np.where(compare(column, ">", cut), column.values, np.inf).argmin()))
                chosen.append(int(np.where(compare(column, "<", cut), column.values, -np.inf).argmax()))
    chosen += np.linspace(0, table.rows - 1, MOST_ROWS).astype(np.int64).tolist()
    return np.sort(np.array(list(dict.fromkeys(chosen))[:MOST_ROWS], dtype=np.int64))


def _initialisers(layout: Layout, table: Table, rows: Ints) -> list[str]:
    part = table.take(rows)
    scores = model_scores(layout.model, part)
    classes = decide(layout.model, scores)
    columns = [(field, part[name]) for name, field in layout.fields.items()]
    lines = []
    for index, row in enumerate(rows.tolist()):
        cells = ", ".join(_cell(field, column, index, row + 1) for field, column in columns) or "0"
        wanted = ", ".join(str(Fraction(score.decimal(index)) * 10**layout.whole.digits) for score in scores)
        lines.append(f"{{{{{cells}}}, {{{wanted}}}, {layout.class_macros[classes[index]]}}}")
    return lines


def _cell(field: Field, column: Column, index: int, row: int) -> str:
    if column.missing[index]:
        return field.missing_code if isinstance(field, LevelField) else "0, true"
    if isinstance(column, NumberColumn):
        assert isinstance(field, NumberField)
        return f"{integer(_fixed_point(field, column, index, row))}, false"
    level = column.levels[column.codes[index]]
    if isinstance(field, YesNoField):
        return f"{int(level == 'yes')}, false"
    assert isinstance(field, LevelField)
    return field.levels.get(field.column.level_key(level), field.other_code)


def _fixed_point(field: NumberField, column: NumberColumn, index: int, row: int) -> int:
    """The cell as the header tells a caller to pass it."""
    grid, value = field.grid, column.decimal(index)
    scaled = Fraction(EXACT.scaleb(value, grid.decimals))
    where = f"Row {row} of the self-test has {plain(value)} for {column.name!r}"
    if scaled.denominator > 1 and field.rounding is None:
        raise DataError(
            f"{where}, which needs more than {grid.decimals} decimals. Raise the option "
            f"{mention('decimals')}."
        )
    below, above = math.floor(scaled), math.ceil(scaled)
    whole = below if field.rounding == "down" or (field.rounding == "odd" and below % 2) else above
    if whole in field.codes:
        return whole
    if field.column.is_multiplied and not grid.low <= whole <= grid.high:
        raise DataError(f"{where}, which is outside the valid range. Widen the option {mention('ranges')}.")
    return min(max(whole, grid.low), grid.high)
