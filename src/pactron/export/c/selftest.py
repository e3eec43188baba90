"""Rows of a table with the library's answers, for the header to check itself on its target."""

import math
from fractions import Fraction

import numpy as np

from pactron.core.arrays import Ints
from pactron.core.columns import Column, NumberColumn, Table
from pactron.core.decimals import plain
from pactron.core.errors import DataError
from pactron.core.scoring import decide, model_scores, term_values
from pactron.export.c.layout import Field, Layout, LevelField, NumberField, YesNoField
from pactron.export.c.syntax import block_comment
from pactron.export.preface import wrapped

MOST_ROWS = 100


def self_test(layout: Layout, table: Table) -> list[str]:
    if not table.rows:
        raise DataError("The table for the self-test has no rows.")
    name, macro = layout.name, layout.macro
    rows = _telling_rows(layout, table)
    scores = (
        "scores[0] = {}_score(&rows[row].in);"
        if len(layout.whole.cards) == 1
        else "{}_scores(&rows[row].in, scores);"
    )
    usage = (
        f"Define {macro}_SELF_TEST to get {name}_self_test(), which returns 0 if all of the rows below get "
        "the score and class that pactron gave them, and otherwise the place of the first that does not, "
        f"from 1. Define {macro}_SELF_TEST_MAIN to get a main() that runs it as well."
    )
    return [
        *block_comment(wrapped(usage)),
        f"#if defined({macro}_SELF_TEST) || defined({macro}_SELF_TEST_MAIN)",
        f"#define {macro}_SELF_TEST_ROWS {len(rows)}",
        f"static inline int {name}_self_test(void)",
        "{",
        "    static const struct {",
        f"        {name}_input in;",
        f"        {layout.score_type} scores[{macro}_CARDS];",
        f"        {layout.class_type} prediction;",
        f"    }} rows[{macro}_SELF_TEST_ROWS] = {{",
        *(f"        {line}," for line in _initialisers(layout, table, rows)),
        "    };",
        f"    for (int row = 0; row < {macro}_SELF_TEST_ROWS; row++) {{",
        f"        {layout.score_type} scores[{macro}_CARDS];",
        f"        {scores.format(name)}",
        f"        for (int card = 0; card < {macro}_CARDS; card++) {{",
        "            if (scores[card] != rows[row].scores[card]) return row + 1;",
        "        }",
        f"        if ({name}_predict(&rows[row].in) != rows[row].prediction) return row + 1;",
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
    for field in layout.fields.values():
        column = table[field.column.name]
        chosen += np.flatnonzero(column.missing)[:1].tolist()
        for term in field.column.terms:
            values = term_values(term, column).whole
            chosen += [int(values.argmin()), int(values.argmax())]
        if isinstance(column, NumberColumn):
            for cut in field.column.cuts:
                above = column.above(cut)
                chosen.append(int(np.where(above, column.values, np.inf).argmin()))
                chosen.append(int(np.where(above | column.missing, -np.inf, column.values).argmax()))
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
        return f"{_fixed_point(field, column, index, row)}, false"
    level = column.levels[column.codes[index]]
    if isinstance(field, YesNoField):
        return f"{int(level == 'yes')}, false"
    assert isinstance(field, LevelField)
    return field.levels.get(field.column.level_key(level), field.other_code)


def _fixed_point(field: NumberField, column: NumberColumn, index: int, row: int) -> int:
    """The cell as the header tells a caller to pass it."""
    grid, value = field.grid, column.decimal(index)
    scaled = Fraction(value) * 10**grid.decimals
    where = f"Row {row} of the self-test has {plain(value)} for {column.name!r}"
    if scaled.denominator > 1 and field.rounding is None:
        raise DataError(
            f"{where}, which needs more than {grid.decimals} decimals. Raise the option decimals."
        )
    whole = math.floor(scaled) if field.rounding == "down" else math.ceil(scaled)
    if field.column.is_multiplied and not grid.low <= whole <= grid.high:
        raise DataError(f"{where}, which is outside the valid range. Widen the option ranges.")
    return min(max(whole, grid.low), grid.high)
