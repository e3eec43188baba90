"""A model as an ONNX graph: one input for each column, and sums in int64."""

import json
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from pactron import __version__
from pactron.core.cards import Term
from pactron.core.errors import ExportError
from pactron.core.record import ModelRecord
from pactron.export.fixed import INT64_MAX, WholeCard
from pactron.export.floats import DOUBLE, SINGLE, Width, float_grids, grid_text, threshold
from pactron.export.inputs import UNITS, Input, model_inputs
from pactron.export.names import Names
from pactron.export.outputs import Outputs, typed_labels
from pactron.export.preface import preface, wrapped
from pactron.export.spellings import gap_numbers, gap_words, spellings

# Opset and IR version. Equal takes strings from opset 19 on.
_VERSIONS = {"numbers": (17, 8), "strings": (19, 9)}
# An empty string, and what onnxruntime makes of None, NaN and pandas' NA in an array of objects.
_NO_STRING = ("", "None", "nan", "<NA>")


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

    def any_of(self, truths: list[str]) -> str:
        return reduce(lambda left, right: self("Or", left, right), truths)

    def among(self, value: str, texts: list[str]) -> str:
        matches = self("Equal", self("Unsqueeze", value, np.array([1])), np.array(texts, dtype=object))
        return self.cast(self("ReduceMax", self.cast(matches, np.int32), np.array([1]), keepdims=0), np.bool_)


def _tensor_type(kind: Any) -> Any:
    return helper.np_dtype_to_tensor_dtype(np.dtype(kind))


class Graph:
    def __init__(
        self, model: ModelRecord, outputs: Outputs, decimals: Mapping[str, int], float32: bool
    ) -> None:
        self.model, self.outputs = model, outputs
        self.inputs = {column.name: column for column in model_inputs(model)}
        self.number_width = SINGLE if float32 else DOUBLE
        self._check_names()
        self.grids, self.whole = float_grids(
            model, list(self.inputs.values()), decimals, self._width, INT64_MAX, "ONNX"
        )
        self.node = Nodes([*self.inputs, *outputs.names])
        # Something must tell a constant model how many rows there are.
        self.row_source = next(iter(self.inputs), None) or self.node.names.claim("rows")
        self.missing = {name: self._missing(column) for name, column in self.inputs.items()}
        self.values = {name: self._value(column) for name, column in self.inputs.items()}
        self.zeros = self.node("Expand", np.int64(0), self.node("Shape", self.row_source))
        self.wholes = {
            name: self._checked(column) for name, column in self.inputs.items() if column.kind != "text"
        }

    def _check_names(self) -> None:
        self.outputs.check_clash(self.inputs)
        levels = (level for column in self.inputs.values() for level in column.levels.values())
        for text in (*self.inputs, *self.outputs.names, *levels, *map(str, self.model.target.classes)):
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
        words = (form for word in gap_words(self.model, column) for form in spellings(column, word))
        gaps = [
            word
            for word in dict.fromkeys((*_NO_STRING, *words))
            if column.level_key(word) not in column.levels
        ]
        if not gaps:
            raise ExportError(f"ONNX has no string left for a missing {column.name!r}: all are levels of it.")
        return gaps

    def _missing(self, column: Input) -> str:
        node = self.node
        if column.kind == "text":
            return node.among(column.name, self._gap_strings(column))
        codes = gap_numbers(self.model) if column.kind not in UNITS else []
        coded = (node("Equal", column.name, self._width(column).type(code)) for code in codes)
        return node.any_of([node("IsNaN", column.name), *coded])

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
        unit = np.float64(10**grid.decimals)
        usable = node("LessOrEqual", node("Abs", value), kind(grid.high / unit))
        wide = node.cast(node("Where", usable, value, kind(0)), np.float64)
        whole = node("Round", node("Mul", wide, unit))
        on_grid = node.cast(node("Div", whole, unit), kind)
        if column.has("times"):
            self._require(node("And", usable, node("Equal", value, on_grid)), rule)
            return node.cast(whole, np.int64)
        self._require(usable, rule)
        return node("Sub", node.cast(whole, np.int64), node.cast(node("Less", value, on_grid), np.int64))

    def _rule(self, column: Input) -> str:
        if column.kind == "yesno":
            return "1 for yes, 0 for no, or NaN if missing"
        limit = grid_text(column, self.grids[column.name]) if column.is_multiplied else "finite"
        return f"{UNITS.get(column.kind, 'a number')}, {limit}, or NaN if missing"

    def _condition(self, term: Term) -> str:
        node, column, value = self.node, self.inputs[term.column], self.values[term.column]
        if term.op == "missing":
            return self.missing[term.column]
        if column.kind == "text":
            return node.among(value, spellings(column, column.levels[column.level_key(str(term.value))]))
        width = self._width(column)
        if column.kind == "yesno":
            holds = node("Equal", value, width.type(term.value == "yes"))
        else:
            op = "Greater" if term.op == ">" else "LessOrEqual"
            holds = node(op, value, width.type(threshold(term.number, width)))
        return node("And", holds, node("Not", self.missing[term.column]))

    def _sum(self, card: WholeCard) -> str:
        node = self.node
        total = node("Add", self.zeros, np.int64(card.intercept))
        for addend in card.addends:
            term, step = addend.term, np.int64(addend.step)
            value = (
                node.cast(self._condition(term), np.int64) if term.is_condition else self.wholes[term.column]
            )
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

    def _unfamiliar(self) -> str:
        node = self.node
        tests = [node.cast(self.zeros, np.bool_)]
        for name, column in self.inputs.items():
            if not column.spec.had_missing:
                tests.append(self.missing[name])
            if column.kind == "text":
                seen = [form for level in column.spec.levels for form in spellings(column, level)]
                tests.append(node("Not", node.among(name, [*seen, *self._gap_strings(column)])))
        return node.any_of(tests)

    def _results(self) -> list[Any]:
        node, outputs, digits = self.node, self.outputs, self.whole.digits
        totals = [self._sum(card) for card in self.whole.cards]
        results = []
        for index, (name, total) in enumerate(zip(outputs.scores, totals, strict=True)):
            if digits:
                node("Div", node.cast(total, np.float64), np.float64(10**digits), output=name)
            else:
                node("Identity", total, output=name)
            label = self.model.target.classes[self.model.cards[index].label]
            results.append(_vector(name, np.float64 if digits else np.int64, f"The score for {label}."))
        labels = typed_labels(self.model)
        classes = np.array(labels, dtype=object if isinstance(labels[0], str) else None)
        node("Gather", classes, self._class_numbers(totals), output=outputs.prediction)
        results.append(_vector(outputs.prediction, classes.dtype, "The predicted label."))
        if outputs.flag:
            node("Identity", self._unfamiliar(), output=outputs.flag)
            meaning = "True for a level that training never saw, or a missing cell where training had none."
            results.append(_vector(outputs.flag, np.bool_, meaning))
        return results

    def _input(self, column: Input) -> Any:
        if column.kind != "text":
            kind = self._width(column).type
            return _vector(column.name, kind, f"{np.dtype(kind).name}: {self._rule(column)}.")
        missing = json.dumps(self._gap_strings(column)[0])
        return _vector(
            column.name, object, f"string: a level as the card spells it, or {missing} if missing."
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
        levels = {
            name: list(column.levels.values())
            for name, column in self.inputs.items()
            if column.kind == "text"
        }
        opset, ir_version = _VERSIONS["strings" if levels else "numbers"]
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
