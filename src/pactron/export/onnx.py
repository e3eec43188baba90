"""A model as an ONNX graph: one input for each column, and sums in int64."""

import json
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from pactron import __version__
from pactron.base.errors import ExportError
from pactron.base.numbers import shifted
from pactron.core.answers import Outputs
from pactron.core.columns import fold
from pactron.core.conditions import Comparison, Meaning, Relation, Scaled
from pactron.core.printed import total_scale
from pactron.core.record import ModelRecord
from pactron.core.scales import LEAST_RISK, Cox, Curve
from pactron.core.zones import zone_limits
from pactron.export.fixed_point import (
    DOUBLE,
    INT64_MAX,
    SINGLE,
    WholeCard,
    Width,
    float_grids,
    grid_text,
    threshold,
)
from pactron.export.inputs import UNITS, Input, gap_values, gap_words, model_inputs
from pactron.export.levels import level_forms
from pactron.export.names import Names, check_clash, typed_labels
from pactron.export.preface import preface, wrapped
from pactron.export.terms import ConditionWriter

# Opset and IR version. The opset fixes every default of an operator. RegexFullMatch came with opset 20.
_VERSIONS = {"numbers": (17, 8), "strings": (19, 9), "patterns": (20, 9)}
_SPACE = r"[\t-\r\x1c-\x1f\x85\p{Z}]"  # What `fold` takes for one.
_TEXTS_IN_PATTERN = 100  # RE2 limits the size of a pattern.
# An empty string, and what onnxruntime makes of None, NaN and pandas' NA in an array of objects.
_NO_STRING = ("", "None", "nan", "<NA>")
_OPERATORS = {">": "Greater", ">=": "GreaterOrEqual", "<": "Less", "<=": "LessOrEqual", "==": "Equal"}


class Nodes:
    """A growing list of nodes. A value is known by its name; an array given as an operand is a constant."""

    def __init__(self, taken: list[str]) -> None:
        self.names = Names(taken)
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, value: Any) -> str:
        name = self.names.claim(f"constant_{len(self.constants)}")
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def __call__(self, op: str, *operands: Any, output: str = "", title: str = "", **attributes: Any) -> str:
        sources = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        output = output or self.names.claim(f"{op.lower()}_{len(self.nodes)}")
        self.nodes.append(helper.make_node(op, sources, [output], title or output, **attributes))
        return output

    def cast(self, value: str, kind: type) -> str:
        return self("Cast", value, to=_tensor_type(kind))

    def among(self, value: str, choices: Any) -> str:
        axes = np.array([1], np.int64)
        matches = self("Equal", self("Unsqueeze", value, axes), choices)
        return self.cast(self("ReduceSum", self.cast(matches, np.int32), axes, keepdims=0), np.bool_)

    def like(self, value: str, texts: list[str]) -> str:
        """Where the string is one of `texts`, but for letter case and stray spaces."""
        choices = "|".join(f"{_SPACE}+".join(map(re.escape, text.split())) for text in texts)
        return self("RegexFullMatch", value, pattern=f"(?i){_SPACE}*(?:{choices}){_SPACE}*")


def _tensor_type(kind: Any) -> Any:
    return helper.np_dtype_to_tensor_dtype(np.dtype(kind))


class Graph(ConditionWriter[str]):
    def __init__(
        self, model: ModelRecord, outputs: Outputs, decimals: Mapping[str, int], float32: bool
    ) -> None:
        self.model, self.outputs = model, outputs
        self.inputs = model_inputs(model)
        self.number_width = SINGLE if float32 else DOUBLE
        self._check_names()
        self.grids, self.whole = float_grids(model, decimals, INT64_MAX, "ONNX", self._width)
        self.node = Nodes([*self.inputs, *outputs.names])
        # Something must tell a constant model how many rows there are.
        self.row_source = next(iter(self.inputs), None) or self.node.names.claim("rows")
        self.missing = {name: self._missing(column) for name, column in self.inputs.items()}
        self.values = {name: self._value(column) for name, column in self.inputs.items()}
        self.zeros = self.node("Expand", np.int64(0), self.node("Shape", self.row_source))
        self.wholes = {
            name: self._checked(column) for name, column in self.inputs.items() if column.kind != "text"
        }
        if not outputs.flag:
            for column in self.inputs.values():
                for where, fault in self._faults(column, rare_levels=False):
                    self._require(self.node("Not", where), f"{column.name} {fault}, so a row has no answer")

    def _check_names(self) -> None:
        check_clash(self.outputs, self.inputs)
        levels = (level for column in self.inputs.values() for level in column.levels.values())
        answers = (*map(str, self.model.target.classes), *(zone.name for zone in self.model.zones))
        for text in (*self.inputs, *self.outputs.names, *levels, *answers):
            if "\0" in text:
                raise ExportError(f"ONNX runtimes cannot hold the NUL character of {text!r}; rename it.")
        if "" in self.inputs:
            raise ExportError("An ONNX input needs a name, and one of the model's columns has none; name it.")
        if len(set(self.outputs.names)) < len(self.outputs.names):
            raise ExportError(
                "Two classes are spelled alike, so their scores would have one name; rename one."
            )

    def _width(self, column: Input) -> Width:
        # A float32 is too short for the seconds since 1970.
        return DOUBLE if column.kind in UNITS else self.number_width

    def _gap_strings(self, column: Input) -> list[str]:
        words = dict.fromkeys((*_NO_STRING, *gap_words(self.model, column)))
        gaps = [word for word in words if column.level_key(word) not in column.levels]
        if not gaps:
            raise ExportError(f"ONNX has no string left for a missing {column.name!r}: all are levels of it.")
        return gaps

    def _missing(self, column: Input) -> str:
        node = self.node
        if column.kind == "text":
            exact = node.among(column.name, np.array(self._gap_strings(column), object))
            words = gap_words(self.model, column) if column.spec.spelling.folded else []
            return self.any_of([exact, self._spelled_as(column, words)]) if words else exact
        kind = self._width(column).type
        cell = node("Floor", column.name) if column.kind in UNITS else column.name
        codes = (code for code in gap_values(self.model, column) if abs(code) <= float(np.finfo(kind).max))
        coded = (node("Equal", cell, kind(code)) for code in codes)
        return self.any_of([node("IsNaN", column.name), *coded])

    def _spelled_as(self, column: Input, levels: Iterable[str]) -> str:
        forms = level_forms(column, levels)
        if not column.spec.spelling.folded:
            return self.node.among(column.name, np.array(forms, object))
        forms = list(dict.fromkeys(fold(form) if form.isascii() else form for form in forms))
        starts = range(0, len(forms), _TEXTS_IN_PATTERN)
        return self.any_of([self.node.like(column.name, forms[at : at + _TEXTS_IN_PATTERN]) for at in starts])

    def _value(self, column: Input) -> str:
        """The cell, with 0 for a missing number."""
        if column.kind == "text":
            return column.name
        node = self.node
        value = node("Where", self.missing[column.name], self._width(column).type(0), column.name)
        return node("Floor", value) if column.kind in UNITS else value

    def _require(self, truth: str, rule: str) -> None:
        """Make the run fail unless `truth` holds in every row. The runtime's error quotes the node's name."""
        node = self.node
        fault = node.cast(node("Not", truth), np.int64)
        self.zeros = node("Add", self.zeros, node("Gather", np.zeros(1, np.int64), fault, title=rule))

    def _checked(self, column: Input) -> str:
        """Require what `_rule` says of the cell, and give it as a whole number if points multiply it."""
        node, value, kind = self.node, self.values[column.name], self._width(column).type
        rule = f"{column.name} must be {self._rule(column)}"
        if column.kind == "yesno":
            self._require(node("Or", node("Equal", value, kind(0)), node("Equal", value, kind(1))), rule)
            return value
        if not column.is_multiplied:
            self._require(node("Less", node("Abs", value), kind(np.inf)), rule)
            return value
        grid = self.grids[column.name]
        # A code is never multiplied, so it may be of any size.
        for code in column.unmultiplied_codes:
            value = node("Where", self._compare(column, "==", code), kind(0), value)
        unit = np.float64(10**grid.decimals)
        usable = node("LessOrEqual", node("Abs", value), kind(grid.high / unit))
        wide = node.cast(node("Where", usable, value, kind(0)), np.float64)
        whole = node("Round", node("Mul", wide, unit))
        on_grid = node.cast(node("Div", whole, unit), kind)
        if column.is_per_unit:
            self._require(node("And", usable, node("Equal", value, on_grid)), rule)
            return node.cast(whole, np.int64)
        self._require(usable, rule)
        return node("Sub", node.cast(whole, np.int64), node.cast(node("Less", value, on_grid), np.int64))

    def _rule(self, column: Input) -> str:
        if column.kind == "yesno":
            return "1 for yes, 0 for no, or NaN if missing"
        limit = grid_text(column, self.grids[column.name]) if column.is_multiplied else "finite"
        return f"{UNITS.get(column.kind, 'a number')}, {limit}, or NaN if missing"

    def _term_value(self, what: Meaning) -> str:
        """Truth values for a condition, and otherwise the cell as a whole number."""
        if not isinstance(what, Scaled):
            return self.condition(what)
        plain = self._is_plain(what.column, what.excluding)
        return self.node("Where", plain, self.wholes[what.column], np.int64(0))

    def is_missing(self, column: str) -> str:
        return self.missing[column]

    def is_among(self, column: str, levels: tuple[str, ...]) -> str:
        node, read, value = self.node, self.inputs[column], self.values[column]
        if read.kind == "text":
            return self._spelled_as(read, (read.levels[read.level_key(level)] for level in levels))
        answers = [node("Equal", value, self._width(read).type(level == "yes")) for level in levels]
        return node("And", self.any_of(answers), self._is_plain(column, ()))

    def comparison(self, test: Comparison) -> str:
        holds = self._compare(self.inputs[test.column], test.relation, test.number)
        return self.node("And", holds, self._is_plain(test.column, test.excluding))

    def all_of(self, parts: list[str]) -> str:
        return reduce(lambda left, right: self.node("And", left, right), parts)

    def any_of(self, parts: list[str]) -> str:
        return reduce(lambda left, right: self.node("Or", left, right), parts)

    def _compare(self, column: Input, relation: Relation, number: Decimal) -> str:
        width = self._width(column)
        cut = threshold(relation, number, width)
        # Nothing equals NaN.
        return self.node(
            _OPERATORS[relation], self.values[column.name], width.type(np.nan if cut is None else cut)
        )

    def _is_plain(self, name: str, codes: tuple[Decimal, ...]) -> str:
        """Where the cell is neither missing nor one of `codes`."""
        coded = (self._compare(self.inputs[name], "==", code) for code in codes)
        return self.node("Not", self.any_of([self.missing[name], *coded]))

    def _sum(self, card: WholeCard) -> str:
        node = self.node
        total = node("Add", self.zeros, np.int64(card.intercept))
        for addend in card.addends:
            value, step = node.cast(self._term_value(addend.meaning), np.int64), np.int64(addend.step)
            if step > 1:  # Div rounds towards 0, while Mod has the sign of the step.
                value = node("Div", node("Sub", value, node("Mod", value, step)), step)
            total = node("Add", total, node("Mul", value, np.int64(addend.factor)))
        return total

    def _class_numbers(self, totals: list[str]) -> str:
        node, model = self.node, self.model
        labels = [np.int64(card.label) for card in model.cards]
        if model.rule == "highest":
            best, chosen = totals[0], node("Add", self.zeros, labels[0])
            for total, label in zip(totals[1:], labels[1:], strict=True):
                better = node("Greater", total, best)
                best, chosen = node("Where", better, total, best), node("Where", better, label, chosen)
            return chosen
        chosen = node.constant(np.int64(model.default_label))
        for total, label in zip(totals[::-1], labels[::-1], strict=True):
            chosen = node("Where", node("Greater", total, np.int64(0)), label, chosen)
        return chosen

    def _faults(self, column: Input, *, rare_levels: bool) -> list[tuple[str, str]]:
        """For each way in which a cell can be unfamiliar, the rows where it is, and the words for it."""
        node, rule, missing = self.node, column.rule, self.missing[column.name]
        faults = [] if rule.scores_missing else [(missing, "is missing, and the card has no rule for that")]
        if rule.levels and (rare_levels or not rule.scores_unlisted):
            known = node("Or", missing, self._spelled_as(column, rule.levels))
            faults.append((node("Not", known), "holds a level that the model does not list"))
        if rule.codes:
            # A missing cell has the value 0, which is no code. A code that no float holds becomes NaN.
            codes = [threshold("==", code, self.number_width) for code in rule.codes]
            coded = node.among(self.values[column.name], np.array(codes, self.number_width.type))
            faults.append((coded, "holds a code, such as 999 or -9, far outside the training values"))
        return faults

    def _unfamiliar(self) -> str:
        faults = (
            fault for column in self.inputs.values() for fault in self._faults(column, rare_levels=True)
        )
        return self.any_of([self.node.cast(self.zeros, np.bool_), *(where for where, _ in faults)])

    def _score(self, total: str, name: str, meaning: str) -> Any:
        node, digits = self.node, self.whole.digits
        if digits:
            node("Div", node.cast(total, np.float64), np.float64(10**digits), output=name)
        else:
            node("Identity", total, output=name)
        return _vector(name, np.float64 if digits else np.int64, meaning)

    def _total(self, card_sum: str) -> str:
        scale = total_scale(self.model)
        origin = np.int64(shifted(scale.origin, self.whole.digits))
        return self.node("Add", origin, self.node("Mul", card_sum, np.int64(scale.factor)))

    def _risk(self, curve: Curve, score: str) -> str:
        node, one = self.node, np.float64(1)
        line = node("Add", node("Mul", score, np.float64(curve.slope)), np.float64(curve.offset))
        if isinstance(curve, Cox):
            return node("Sub", one, node("Exp", node("Neg", node("Exp", line))))
        # onnxruntime's Sigmoid loses the digits of a small risk.
        return node("Div", one, node("Add", node("Exp", node("Neg", line)), one))

    def _readings(self, total: str) -> list[Any]:
        """The risk, the credit score and the zone, for a model that has them."""
        node, model, outputs = self.node, self.model, self.outputs
        results = []
        if outputs.risk and (curve := model.curve):
            risk = self._risk(curve, node.cast(outputs.scores[0], np.float64))
            node(
                "Min",
                node("Max", risk, np.float64(LEAST_RISK)),
                np.float64(1 - LEAST_RISK),
                output=outputs.risk,
            )
            results.append(_vector(outputs.risk, np.float64, "The estimated chance of the positive class."))
        if outputs.credit_score:
            credit = self._total(total)
            results.append(self._score(credit, outputs.credit_score, "The credit score. Higher is safer."))
        if outputs.zone:
            place = self.zeros
            for limit in zone_limits(model.zones):
                above = node("Greater", total, np.int64(self.whole.limit(limit)))
                place = node("Add", place, node.cast(above, np.int64))
            node("Gather", np.array([zone.name for zone in model.zones], object), place, output=outputs.zone)
            results.append(_vector(outputs.zone, object, "The zone of the score."))
        return results

    def _results(self) -> list[Any]:
        node, outputs = self.node, self.outputs
        totals = [self._sum(card) for card in self.whole.cards]
        results = [
            self._score(total, name, f"The score for {self.model.target.classes[card.label]}.")
            for total, name, card in zip(totals, outputs.scores, self.model.cards, strict=True)
        ]
        labels = typed_labels(self.model)
        classes = np.array(labels, dtype=object if isinstance(labels[0], str) else None)
        node("Gather", classes, self._class_numbers(totals), output=outputs.prediction)
        results.append(_vector(outputs.prediction, classes.dtype, "The predicted label."))
        results += self._readings(totals[0])
        if outputs.flag:
            node("Identity", self._unfamiliar(), output=outputs.flag)
            meaning = "True for a row with an unlisted level, an unknown code or a gap that has no rule."
            results.append(_vector(outputs.flag, np.bool_, meaning))
        if outputs.total:
            results.append(
                self._score(self._total(totals[0]), outputs.total, "The sum of the printed points.")
            )
        return results

    def _input(self, column: Input) -> Any:
        title = f"{column.label}. " if column.label != column.name else ""
        if column.kind != "text":
            kind = self._width(column).type
            return _vector(column.name, kind, f"{title}{np.dtype(kind).name}: {self._rule(column)}.")
        missing = json.dumps(self._gap_strings(column)[0])
        return _vector(
            column.name, object, f"{title}string: a level as the card spells it, or {missing} if missing."
        )

    def serialised(self) -> bytes:
        results = self._results()
        inputs = [self._input(column) for column in self.inputs.values()]
        inputs = inputs or [_vector(self.row_source, self.number_width.type, "Any number for each row.")]
        manual = [*preface(self.model), "", "Each input and output is a vector with one value for each row."]
        manual += [
            line
            for item in (*inputs, *results)
            for line in wrapped(f"- {item.name}: {item.doc_string}", "  ")
        ]
        manual.append("A run with any other input fails, rather than give a score that is not exact.")
        if not self.outputs.flag:
            manual.append("So does one with a level, a code or a missing cell that the card has no rule for.")
        levels = {
            name: list(column.levels.values())
            for name, column in self.inputs.items()
            if column.kind == "text"
        }
        folds = any(self.inputs[name].spec.spelling.folded for name in levels)
        opset, ir_version = _VERSIONS["patterns" if folds else "strings" if levels else "numbers"]
        graph = helper.make_graph(self.node.nodes, "pactron", inputs, results, self.node.constants)
        proto = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid("", opset)],
            ir_version=ir_version,
            producer_name="pactron",
            producer_version=__version__,
            doc_string="\n".join(manual),
        )
        properties = {
            "inputs": {item.name: item.doc_string for item in inputs},
            "levels": levels,
            "classes": self.model.target.classes,
        }
        helper.set_model_props(proto, {key: json.dumps(value) for key, value in properties.items()})
        return bytes(proto.SerializeToString())


def _vector(name: str, kind: Any, meaning: str) -> Any:
    return helper.make_tensor_value_info(name, _tensor_type(kind), ["rows"], meaning)
