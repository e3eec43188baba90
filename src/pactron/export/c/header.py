"""The text of the header."""

import math
import zlib
from decimal import Decimal

from pactron.base.events import warn
from pactron.base.numbers import plain, unshifted
from pactron.core.cards import signed_bits
from pactron.core.columns import Table
from pactron.export.c.layout import Field, Layout, LevelField, NumberField, YesNoField
from pactron.export.c.readings import reading_sections
from pactron.export.c.scores import division, is_missing, limits, score_functions
from pactron.export.c.selftest import self_test
from pactron.export.c.syntax import Lines, block_comment, comment, define, function, integer, string
from pactron.export.inputs import UNITS
from pactron.export.preface import preface, wrapped


def header(layout: Layout, test_rows: Table | None) -> str:
    sections = [
        ["#include <stdbool.h>", "#include <stdint.h>"],
        _class_constants(layout),
        *map(_field_constants, layout.fields.values()),
        _input_type(layout),
        division(layout),
        *score_functions(layout),
        _predict(layout),
        _label(layout),
        *reading_sections(layout),
        *(_range_check(layout, field) for field in layout.fields.values()),
        _out_of_range(layout),
        _unfamiliar(layout),
        self_test(layout, test_rows) if test_rows is not None else [],
    ]
    code = "\n\n".join("\n".join(section) for section in sections if section)
    # A guard of its own makes two models of one name clash, where a shared one would hide the second.
    guard = f"{layout.macro}_PACTRON_{zlib.crc32(code.encode()):08X}_H"
    opening = block_comment([*preface(layout.model), *_caveats(layout), "", *_usage(layout)])
    return "\n".join([*opening, "", f"#ifndef {guard}", f"#define {guard}", "", code, "", "#endif", ""])


def _caveats(layout: Layout) -> Lines:
    lines = []
    for name, field in layout.fields.items():
        if isinstance(field, NumberField) and field.shortfall:
            message = f"Column {name!r} {field.shortfall}. The model's claims do not cover what that changes."
            warn(message)
            lines += ["", *wrapped(f"WARNING: {message}")]
    return lines


def _usage(layout: Layout) -> Lines:
    name = layout.name
    factor = max((abs(addend.factor) for card in layout.whole.cards for addend in card.addends), default=0)
    score_bits = signed_bits(layout.whole.reach)
    scaled = ", as scaled here," if layout.whole.digits else ""
    return [
        f"The points{scaled} need {signed_bits(factor)} bits, and the score {score_bits}.",
        "To hold several models in one program, export each under a name of its own.",
        "C99 with no floating point, heap or library call. To use it:",
        "",
        f"  {name}_input in = {{0}};",
        *(f"  in.{field.name} = {_example(field)}" for field in list(layout.fields.values())[:8]),
        *(["  ..."] if len(layout.fields) > 8 else []),
        f"  if ({name}_predict(&in) == {layout.class_macros[layout.model.cards[0].label]}) ...",
    ]


def _example(field: Field) -> str:
    if isinstance(field, YesNoField):
        return "true;"
    if isinstance(field, LevelField):
        on_card = field.column.named_levels
        return (
            next((field.levels[field.column.level_key(level)] for level in on_card), field.missing_code) + ";"
        )
    column, grid = field.column, field.grid
    whole = math.floor([*column.cuts, column.spec.high or Decimal(0)][0].scaleb(grid.decimals))
    whole = min(max(whole, grid.low), grid.high)
    if column.kind in UNITS:
        return f"{whole};  // {UNITS[column.kind]}"
    return f"{whole};  // for {plain(unshifted(whole, grid.decimals))}" if grid.decimals else f"{whole};"


def _class_constants(layout: Layout) -> Lines:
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


def _field_constants(field: Field) -> Lines:
    if isinstance(field, NumberField):
        values = (10**field.grid.decimals, field.grid.low, field.grid.high)
        return [
            comment(f"The scale and valid range of in.{field.name}."),
            *map(define, field.macros, values),
        ]
    if isinstance(field, YesNoField):
        return []
    spellings = field.column.levels
    return [
        comment(f"The values of in.{field.name}."),
        define(field.missing_code, 0),
        define(field.other_code, 1, "a level that is not listed here"),
        *(define(macro, code, spellings[key]) for code, (key, macro) in enumerate(field.levels.items(), 2)),
    ]


def _input_type(layout: Layout) -> Lines:
    lines = ["typedef struct {"]
    for field in layout.fields.values():
        column = field.column
        title = f", {column.label}," if column.label != column.name else ""
        lines += block_comment(
            wrapped(f'Column "{column.name}"{title}{_meaning(field)}'.replace(",:", ":")), "    "
        )
        lines.append(f"    {'bool' if isinstance(field, YesNoField) else field.type.name} {field.name};")
        if not isinstance(field, LevelField):
            lines.append(f"    bool {field.missing};")
    if not layout.fields:
        lines.append(f"    bool unused; {comment('The model reads no column.')}")
    return [*lines, f"}} {layout.name}_input;"]


def _meaning(field: Field) -> str:
    if isinstance(field, YesNoField):
        return ": true for yes."
    if isinstance(field, LevelField):
        return f": {field.missing_code} or one of the constants after it."
    column, grid = field.column, field.grid
    low, high = (plain(unshifted(end, grid.decimals)) for end in (grid.low, grid.high))
    if column.kind in UNITS:
        text = f" in whole {UNITS[column.kind]}, from {low} to {high}."
    else:
        scale = f" times {10**grid.decimals}" if grid.decimals else ""
        text = f"{scale}, for values from {low} to {high}. "
        text += {
            "up": "Round a finer value UP (towards +infinity), and every cut still agrees.",
            "down": "Round a finer value DOWN (towards -infinity), and every term still agrees.",
            "odd": "Round a finer value to the ODD one of the two whole numbers beside it, and every term "
            "still agrees.",
            None: "Rounding a finer value can change the score: export with more decimals instead.",
        }[field.rounding]
    if not column.is_multiplied:
        return f"{text} For a value beyond the range, pass the nearer end: the score is the same."
    if (grid.low, grid.high) != (field.type.low, field.type.high):
        return f"{text} A value beyond the range is scored as the nearer end, which is not the model's score."
    return text


def _predict(layout: Layout) -> Lines:
    model, name, macros = layout.model, layout.name, layout.class_macros
    calls = [f"{name}_score_{number}(in)" for number in range(1, len(model.cards) + 1)]
    classes = [macros[card.label] for card in model.cards]
    if model.rule == "highest":
        body = [
            f"{layout.score_type} score, best = {calls[0]};",
            f"{layout.class_type} label = {classes[0]};",
        ]
        for call, label in zip(calls[1:], classes[1:], strict=True):
            body += [
                f"score = {call};",
                "if (score > best) {",
                "    best = score;",
                f"    label = {label};",
                "}",
            ]
        body.append("return label;")
    elif len(calls) == 1:
        body = [f"return {name}_score(in) > 0 ? {classes[0]} : {macros[model.default_label]};"]
    else:
        body = [f"if ({call} > 0) return {label};" for call, label in zip(calls, classes, strict=True)]
        body.append(f"return {macros[model.default_label]};")
    signature = f"{layout.class_type} {name}_predict({layout.parameter})"
    return function(f"The class: one of the constants {layout.macro}_CLASS_...", signature, body)


def _label(layout: Layout) -> Lines:
    pairs = zip(layout.class_macros, layout.model.target.classes, strict=True)
    return function(
        "A class as UTF-8 text.",
        f"const char *{layout.name}_label({layout.class_type} prediction)",
        [
            *(f"if (prediction == {macro}) return {string(str(label))};" for macro, label in pairs),
            'return "";',
        ],
    )


def _range_check(layout: Layout, field: Field) -> Lines:
    if not isinstance(field, NumberField) or field.declared is None:
        return []
    wide = "int64_t" if field.type.name in ("uint32_t", "int64_t") else "int32_t"
    tests = [
        f"(value >= {integer(field.declared.low)} && value <= {integer(field.declared.high)})",
        *(f"value == {integer(code)}" for code in field.codes),
    ]
    return function(
        f"Whether a value for in.{field.name} is in the range that was declared for it. Ask before storing "
        "a value that the member may be too narrow for.",
        f"bool {layout.name}_{field.name.rstrip('_')}_in_range({wide} value)",
        [f"return {' || '.join(tests)};"],
    )


def _out_of_range(layout: Layout) -> Lines:
    tests = []
    for field in layout.fields.values():
        if not isinstance(field, NumberField):
            continue
        present, value = f"!in->{field.missing}", f"in->{field.name}"
        if field.declared is not None:
            tests.append(f"{present} && !{layout.name}_{field.name.rstrip('_')}_in_range({value})")
        else:
            no_code = "".join(f" && {value} != {integer(code)}" for code in field.codes)
            tests += [f"{present} && {value} {side} {end}{no_code}" for side, end in limits(field)]
    return function(
        "Whether a number is outside the range that was declared for it, or else outside its valid range.",
        f"bool {layout.name}_out_of_range({layout.parameter})",
        [*([f"if ({test}) return true;" for test in tests] or ["(void)in;"]), "return false;"],
    )


def _unfamiliar(layout: Layout) -> Lines:
    tests = []
    for field in layout.fields.values():
        spec = field.column.spec
        if not spec.had_missing:
            tests.append(is_missing(field))
        if isinstance(field, LevelField):
            if field.column.has_closed_levels:
                tests.append(f"in->{field.name} == {field.other_code}")
            if (last := len(spec.levels or field.column.levels) + 1) < field.type.high:
                tests.append(f"in->{field.name} > {last}")
    return function(
        "Whether to distrust the answer: a level that training never saw or a missing value where training "
        "had none (pactron predict refuses such rows), or a value out of range.",
        f"bool {layout.name}_unfamiliar({layout.parameter})",
        [*(f"if ({test}) return true;" for test in tests), f"return {layout.name}_out_of_range(in);"],
    )
