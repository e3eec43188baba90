"""The sections that every header has, with the self-test by which it checks itself on its target."""

import zlib
from collections.abc import Iterable, Sequence
from fractions import Fraction

from pactron.base.errors import DataError
from pactron.base.events import warn
from pactron.core.columns import Table
from pactron.core.scoring import decide, model_scores
from pactron.export.c.outline import Outline
from pactron.export.c.syntax import Lines, block_comment, comment, define, function, string
from pactron.export.preface import preface, wrapped

MOST_TEST_ROWS = 100


def guarded(layout: Outline, remarks: Lines, sections: Iterable[Lines]) -> str:
    """The whole header: the model's claims and the `remarks` as a comment, and then the code."""
    includes = ["#include <stdbool.h>", "#include <stdint.h>"]
    code = "\n\n".join("\n".join(section) for section in (includes, *sections) if section)
    # A guard of its own makes two models of one name clash, where a shared one would hide the second.
    guard = f"{layout.macro}_PACTRON_{zlib.crc32(code.encode()):08X}_H"
    opening = block_comment([*preface(layout.model), *remarks])
    return "\n".join([*opening, "", f"#ifndef {guard}", f"#define {guard}", "", code, "", "#endif", ""])


def caveat(shortfall: str) -> Lines:
    message = f"{shortfall}. The model's claims do not cover what that changes."
    warn(message)
    return ["", *wrapped(f"WARNING: {message}")]


def class_constants(layout: Outline) -> Lines:
    classes, numbers = layout.model.target.classes, layout.label_numbers
    meaning = "the label itself" if numbers else f"a class number, which {layout.name}_label() spells out"
    return [
        comment(f"{layout.name}_predict() returns {meaning}."),
        *map(define, layout.class_macros, numbers or range(len(classes)), map(str, classes)),
        "",
        comment(f"Scores are returned times {layout.macro}_SCORE_SCALE, so that they are whole."),
        define(f"{layout.macro}_SCORE_SCALE", 10**layout.whole.digits),
        define(f"{layout.macro}_CARDS", len(layout.whole.cards)),
    ]


def label_function(layout: Outline) -> Lines:
    pairs = zip(layout.class_macros, layout.model.target.classes, strict=True)
    return function(
        "A class as UTF-8 text.",
        f"const char *{layout.name}_label({layout.class_type} prediction)",
        [
            *(f"if (prediction == {macro}) return {string(str(label))};" for macro, label in pairs),
            'return "";',
        ],
    )


def check_test_rows(table: Table) -> None:
    if not table.rows:
        raise DataError("The table for the self-test has no rows.")


def self_test(layout: Outline, rows: Table, cells: Sequence[str], member: str, argument: str) -> Lines:
    """Rows of a table with the library's answers, and the function that compares its own with them.

    Each row's `cells` fill the `member` of a struct `test`, which a function takes as `argument`.
    """
    name, macro = layout.name, layout.macro
    scores = f"scores[0] = {name}_score({argument});"
    if len(layout.whole.cards) > 1:
        scores = f"{name}_scores({argument}, scores);"
    usage = (
        f"Define {macro}_SELF_TEST to get {name}_self_test(), which returns 0 if all of the rows below get "
        "the score and class that pactron gave them, and otherwise the place of the first that does not, "
        f"from 1. Define {macro}_SELF_TEST_MAIN to get a main() that runs it as well. On an AVR the "
        "rows stay in flash, and only one at a time takes RAM."
    )
    return [
        *block_comment(wrapped(usage)),
        f"#if defined({macro}_SELF_TEST) || defined({macro}_SELF_TEST_MAIN)",
        f"#define {macro}_SELF_TEST_ROWS {rows.rows}",
        "#ifdef __AVR__",
        "#include <avr/pgmspace.h>",
        "#endif",
        f"static inline int {name}_self_test(void)",
        "{",
        "    typedef struct {",
        f"        {member};",
        f"        {layout.score_type} scores[{macro}_CARDS];",
        f"        {layout.class_type} prediction;",
        "    } test_row;",
        f"    static const test_row rows[{macro}_SELF_TEST_ROWS]",
        "#ifdef __AVR__",
        "    PROGMEM",
        "#endif",
        "    = {",
        *(f"        {line}," for line in _initialisers(layout, rows, cells)),
        "    };",
        f"    for (int row = 0; row < {macro}_SELF_TEST_ROWS; row++) {{",
        f"        {layout.score_type} scores[{macro}_CARDS];",
        "        test_row test;",
        "#ifdef __AVR__",
        "        memcpy_P(&test, &rows[row], sizeof test);",
        "#else",
        "        test = rows[row];",
        "#endif",
        f"        {scores}",
        f"        for (int card = 0; card < {macro}_CARDS; card++) {{",
        "            if (scores[card] != test.scores[card]) return row + 1;",
        "        }",
        f"        if ({name}_predict({argument}) != test.prediction) return row + 1;",
        "    }",
        "    return 0;",
        "}",
        "#endif",
        "",
        f"#ifdef {macro}_SELF_TEST_MAIN",
        f"int main(void) {{ return {name}_self_test(); }}",
        "#endif",
    ]


def _initialisers(layout: Outline, rows: Table, cells: Sequence[str]) -> list[str]:
    scores = model_scores(layout.model, rows)
    classes = decide(layout.model, scores)
    lines = []
    for index, own in enumerate(cells):
        wanted = ", ".join(str(Fraction(score.decimal(index)) * 10**layout.whole.digits) for score in scores)
        lines.append(f"{{{{{own}}}, {{{wanted}}}, {layout.class_macros[classes[index]]}}}")
    return lines
