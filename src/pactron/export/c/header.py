"""The text of the header."""

import warnings
import zlib
from decimal import Decimal

from pactron.core.cards import Term, signed_bits
from pactron.core.columns import Table
from pactron.core.decimals import plain, unshifted
from pactron.core.errors import PactronWarning
from pactron.explain import term_text
from pactron.export.c.layout import Field, Layout, LevelField, NumberField, YesNoField
from pactron.export.c.selftest import self_test
from pactron.export.c.syntax import block_comment, comment, string
from pactron.export.fixed import Addend, WholeCard
from pactron.export.inputs import UNITS
from pactron.export.preface import preface, wrapped

Lines = list[str]


def header(layout: Layout, test_rows: Table | None) -> str:
    sections = [
        ["#include <stdbool.h>", "#include <stdint.h>"],
        _class_constants(layout),
        *map(_field_constants, layout.fields.values()),
        _input_type(layout),
        _division(layout),
        *_score_functions(layout),
        _predict(layout),
        _label(layout),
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
            warnings.warn(message, PactronWarning, stacklevel=2)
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
        on_card = (str(term.value) for term in field.column.terms if term.op == "=")
        return (
            next((field.levels[field.column.level_key(level)] for level in on_card), field.missing_code) + ";"
        )
    column, grid = field.column, field.grid
    whole = field.whole_cut([*column.cuts, column.spec.high or Decimal(0)][0])
    whole = min(max(whole, grid.low), grid.high)
    if column.kind in UNITS:
        return f"{whole};  // {UNITS[column.kind]}"
    return f"{whole};  // for {plain(unshifted(whole, grid.decimals))}" if grid.decimals else f"{whole};"


def _define(macro: str, value: int, remark: str | None = None) -> str:
    line = f"#define {macro} {value}" if value >= 0 else f"#define {macro} ({value})"
    return line if remark is None else f"{line} {comment(remark)}"


def _class_constants(layout: Layout) -> Lines:
    classes, numbers = layout.model.target.classes, layout.label_numbers
    meaning = "the label itself" if numbers else f"a class number, which {layout.name}_label() spells out"
    return [
        comment(f"{layout.name}_predict() returns {meaning}."),
        *map(_define, layout.class_macros, numbers or range(len(classes)), map(str, classes)),
        "",
        comment(f"Scores are returned times {layout.macro}_SCORE_SCALE, so that they are whole."),
        _define(f"{layout.macro}_SCORE_SCALE", 10**layout.whole.digits),
        _define(f"{layout.macro}_CARDS", len(layout.whole.cards)),
    ]


def _field_constants(field: Field) -> Lines:
    if isinstance(field, NumberField):
        values = (10**field.grid.decimals, field.grid.low, field.grid.high)
        return [
            comment(f"The scale and valid range of in.{field.name}."),
            *map(_define, field.macros, values),
        ]
    if isinstance(field, YesNoField):
        return []
    spellings = field.column.levels
    return [
        comment(f"The values of in.{field.name}."),
        _define(field.missing_code, 0),
        _define(field.other_code, 1, "a level that is not listed here"),
        *(_define(macro, code, spellings[key]) for code, (key, macro) in enumerate(field.levels.items(), 2)),
    ]


def _input_type(layout: Layout) -> Lines:
    lines = ["typedef struct {"]
    for field in layout.fields.values():
        lines += block_comment(wrapped(f'Column "{field.column.name}"{_meaning(field)}'), "    ")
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
            "down": "Round a finer value DOWN (towards -infinity), and every step still agrees.",
            None: "Rounding a finer value can change the score: export with more decimals instead.",
        }[field.rounding]
    if not column.is_multiplied:
        return f"{text} For a value beyond the range, pass the nearer end: the score is the same."
    if (grid.low, grid.high) != (field.type.low, field.type.high):
        return f"{text} A value beyond the range is scored as the nearer end, which is not the model's score."
    return text


def _function(remark: str, signature: str, body: Lines) -> Lines:
    indented = (f"    {line}" for line in body)
    return [*block_comment(wrapped(remark)), f"static inline {signature}", "{", *indented, "}"]


def _parameter(layout: Layout) -> str:
    return f"const {layout.name}_input *in"


def _division(layout: Layout) -> Lines:
    if not any(addend.step > 1 for card in layout.whole.cards for addend in card.addends):
        return []
    kind = layout.quotient_type
    return _function(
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


def _score_functions(layout: Layout) -> list[Lines]:
    name, kind, cards = layout.name, layout.score_type, layout.whole.cards
    safe = "No input can make it overflow."
    if len(cards) == 1:
        signature = f"{kind} {name}_score({_parameter(layout)})"
        return [_function(f"The score. {safe}", signature, _score_body(layout, cards[0]))]
    each = [
        _function(
            f"The score of card {number}. {safe}",
            f"{kind} {name}_score_{number}({_parameter(layout)})",
            _score_body(layout, card),
        )
        for number, card in enumerate(cards, 1)
    ]
    together = _function(
        "The score of each card, in order.",
        f"void {name}_scores({_parameter(layout)}, {kind} scores[{layout.macro}_CARDS])",
        [f"scores[{index}] = {name}_score_{index + 1}(in);" for index in range(len(cards))],
    )
    return [*each, together]


def _score_body(layout: Layout, card: WholeCard) -> Lines:
    lines = [f"{layout.score_type} score = {card.intercept};"]
    for addend in card.addends:
        field = layout.fields[addend.term.column]
        change = f"score {'+=' if addend.factor > 0 else '-='} {abs(addend.factor)}"
        lines.append(comment(term_text(addend.term)))
        if isinstance(field, NumberField) and not addend.term.is_condition:
            lines += _numeric_term(layout, field, addend, change)
        else:
            lines.append(f"if ({_condition(field, addend.term)}) {change};")
    return [*lines, *([] if card.addends else ["(void)in;"]), "return score;"]


def _is_missing(field: Field) -> str:
    return (
        f"in->{field.name} == {field.missing_code}"
        if isinstance(field, LevelField)
        else f"in->{field.missing}"
    )


def _condition(field: Field, term: Term) -> str:
    if term.op == "missing":
        return _is_missing(field)
    if isinstance(field, LevelField):
        return f"in->{field.name} == {field.levels[field.column.level_key(str(term.value))]}"
    if isinstance(field, YesNoField):
        return f"!in->{field.missing} && {'' if term.value == 'yes' else '!'}in->{field.name}"
    return f"!in->{field.missing} && in->{field.name} {term.op} {field.whole_cut(term.number)}"


def _limits(field: NumberField) -> list[tuple[str, str]]:
    """The comparisons and macros of those ends of the range that the field's type can pass."""
    _, low, high = field.macros
    # The lowest int64_t is outside the range of our widest type, yet a caller can pass it.
    passes_low = field.grid.low > field.type.low or (
        field.type.name == "int64_t" and field.column.is_multiplied
    )
    return [("<", low)] * passes_low + [(">", high)] * (field.grid.high < field.type.high)


def _numeric_term(layout: Layout, field: NumberField, addend: Addend, change: str) -> Lines:
    value, wide = "value", layout.quotient_type
    if addend.stretch > 1:
        value = f"(({wide})value * {addend.stretch})"
    if addend.step > 1:
        value = f"{layout.name}_steps(({wide}){value}, {addend.step})"
    return [
        f"if (!in->{field.missing}) {{",
        f"    {field.type.name} value = in->{field.name};",
        *(f"    if (value {beyond} {end}) value = {end};" for beyond, end in _limits(field)),
        f"    {change} * ({layout.score_type}){value};",
        "}",
    ]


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
    signature = f"{layout.class_type} {name}_predict({_parameter(layout)})"
    return _function(f"The class: one of the constants {layout.macro}_CLASS_...", signature, body)


def _label(layout: Layout) -> Lines:
    pairs = zip(layout.class_macros, layout.model.target.classes, strict=True)
    return _function(
        "A class as UTF-8 text.",
        f"const char *{layout.name}_label({layout.class_type} prediction)",
        [
            *(f"if (prediction == {macro}) return {string(str(label))};" for macro, label in pairs),
            'return "";',
        ],
    )


def _unfamiliar(layout: Layout) -> Lines:
    tests = []
    for field in layout.fields.values():
        spec = field.column.spec
        if not spec.had_missing:
            tests.append(_is_missing(field))
        if isinstance(field, LevelField):
            tests.append(f"in->{field.name} == {field.other_code}")
            if len(spec.levels) + 1 < field.type.high:
                tests.append(f"in->{field.name} > {len(spec.levels) + 1}")
        elif isinstance(field, NumberField):
            tests += [
                f"!in->{field.missing} && in->{field.name} {side} {end}" for side, end in _limits(field)
            ]
    return _function(
        "Whether to distrust the answer: a level that training never saw or a missing value where training "
        "had none (pactron predict refuses such rows), or a value beyond its valid range.",
        f"bool {layout.name}_unfamiliar({_parameter(layout)})",
        [*([f"if ({test}) return true;" for test in tests] or ["(void)in;"]), "return false;"],
    )
