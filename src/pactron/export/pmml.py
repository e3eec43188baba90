"""A card as a PMML 4.4 Scorecard: a characteristic for each column, with an attribute for each bin."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from typing import assert_never
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from pactron import __version__
from pactron.base.errors import ExportError
from pactron.base.numbers import DAY, from_float, places, plain, shifted
from pactron.core.answers import Outputs, reason_columns, why_no_reasons
from pactron.core.conditions import Comparison, IsMissing, Relation, Scaled
from pactron.core.record import ModelRecord
from pactron.core.scales import LEAST_RISK
from pactron.core.zones import zone_limits
from pactron.export.fixed_point import ROUNDING_ROOM, float_grids, grid_rules
from pactron.export.inputs import Input, gap_numbers, gap_words, model_inputs, spellings, yes_no_words
from pactron.export.names import Names, check_clash, typed_labels
from pactron.export.preface import preface, wrapped
from pactron.export.terms import ConditionWriter, Lookup, Part, Product, parts_of

_USUAL_REASONS = 4
_OPERATORS = {">": "greaterThan", ">=": "greaterOrEqual", "<": "lessThan", "<=": "lessOrEqual", "==": "equal"}
_DATA_TYPES = {
    "number": "double",
    "text": "string",
    "yesno": "string",
    "date": "date",
    "datetime": "dateTime",
}
_LABEL_TYPES = {bool: "boolean", int: "integer", float: "double", str: "string"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def _element(tag: str, /, *children: Element, **attributes: str) -> Element:
    element = Element(tag, attributes)
    element.extend(children)
    return element


def _constant(value: object, data_type: str = "double") -> Element:
    element = _element("Constant", dataType=data_type)
    element.text = str(value).lower() if isinstance(value, bool) else str(value)
    return element


def _apply(function: str, *arguments: Element) -> Element:
    return _element("Apply", *arguments, function=function)


def _field(name: str) -> Element:
    return _element("FieldRef", field=name)


def _joined(operator: str, predicates: list[Element]) -> Element:
    return (
        predicates[0]
        if len(predicates) == 1
        else _element("CompoundPredicate", *predicates, booleanOperator=operator)
    )


def _nearest_whole(number: Element) -> Element:
    # Some evaluators give `round` and `floor` as 32-bit integers.
    return _apply("rint", number)


class Scorecard(ConditionWriter[Element]):
    def __init__(self, model: ModelRecord, outputs: Outputs, decimals: Mapping[str, int]) -> None:
        if len(model.cards) > 1:
            raise ExportError(
                f"A PMML Scorecard is one card, and this model has {len(model.cards)}. Export SQL or ONNX."
            )
        self.model = model
        self.inputs = model_inputs(model)
        self.ranked = reason_columns(model) if outputs.reasons or not why_no_reasons(model) else []
        count = len(outputs.reasons) or min(len(self.ranked), _USUAL_REASONS)
        names = Outputs.of(model, outputs.prefix, risk=False, reasons=count if self.ranked else 0, flag=False)
        self.outputs = replace(outputs, reasons=names.reasons)
        check_clash(self.outputs, self.inputs)
        self.grids, whole = float_grids(model, decimals, ROUNDING_ROOM, "PMML")
        self.digits = whole.digits
        self.names = Names([*self.inputs, *self.outputs.names])
        self.total = self.names.claim(f"{outputs.prefix}points")
        self.no_reason = self.names.claim("none")
        self.derived: list[Element] = []
        self.values = {name: self._value(column) for name, column in self.inputs.items()}

    def text(self) -> str:
        scorecard = self._scorecard()
        target = _element("DataField", name=self.total, optype="continuous", dataType="double")
        fields = [*map(self._data_field, self.inputs.values()), target]
        annotation = _element("Annotation")
        annotation.text = "\n".join(["", *preface(self.model), "", *self._conventions(), ""])
        root = _element(
            "PMML",
            _element("Header", _element("Application", name="pactron", version=__version__), annotation),
            _element("DataDictionary", *fields, numberOfFields=str(len(fields))),
            scorecard,
            xmlns="http://www.dmg.org/PMML-4_4",
            version="4.4",
        )
        ElementTree.indent(root)
        text = ElementTree.tostring(root, encoding="unicode")
        if found := _NOT_XML.search(text):
            raise ExportError(f"XML cannot hold the character {found[0]!r} of a name or level; rename it.")
        # A parser would read a bare carriage return as a line feed.
        return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'.replace("\r", "&#13;")

    def _conventions(self) -> list[str]:
        rules = grid_rules(self.inputs, self.grids, "for the sum to be exact")
        if self.ranked:
            rules.append("A reason is a column on which a row has more points than the column's best bin.")
        return [line for rule in rules for line in wrapped(rule)]

    def _data_field(self, column: Input) -> Element:
        if column.is_ordered:
            gaps = list(map(plain, gap_numbers(self.model, column))) if column.kind == "number" else []
        else:
            cases = (str, str.upper, str.title)
            words = gap_words(self.model, column)
            gaps = list(dict.fromkeys(case(word) for word in words for case in cases))
        field = _element(
            "DataField",
            *(_element("Value", value=gap, property="missing") for gap in gaps),
            name=column.name,
            optype="continuous" if column.is_ordered else "categorical",
            dataType=_DATA_TYPES[column.kind],
        )
        if column.label != column.name:
            field.set("displayName", column.label)
        return field

    def _value(self, column: Input) -> str:
        """The field that the attributes test: the column itself, or one that is derived from it."""
        cell = _field(column.name)
        days = _apply("dateDaysSinceYear", cell, _constant(1970, "integer"))
        if column.kind == "date":
            expression, ending = days, "in days since 1970"
        elif column.kind == "datetime":
            # Some evaluators give `dateSecondsSinceYear` as a 32-bit integer, which ends in 2038.
            midnight = _apply("*", days, _constant(DAY))
            expression = _apply("+", midnight, _apply("dateSecondsSinceMidnight", cell))
            ending = "in seconds since 1970"
        elif column.kind == "yesno" or (column.kind == "text" and column.spec.spelling.folded):
            expression, ending = _apply("lowercase", _apply("trimBlanks", cell)), "in lower case"
        else:
            return column.name
        name = self.names.claim(f"{column.name} {ending}")
        optype, data_type = ("continuous", "double") if column.is_ordered else ("categorical", "string")
        present = _apply("if", _apply("isNotMissing", cell), expression)  # Its functions fail on a gap.
        self.derived.append(_element("DerivedField", present, name=name, optype=optype, dataType=data_type))
        return name

    def is_missing(self, column: str) -> Element:
        return _element("SimplePredicate", field=column, operator="isMissing")

    def is_among(self, column: str, levels: tuple[str, ...]) -> Element:
        field, forms = self.values[column], self._forms(self.inputs[column], levels)
        return self.any_of(
            [_element("SimplePredicate", field=field, operator="equal", value=form) for form in forms]
        )

    def comparison(self, test: Comparison) -> Element:
        codes = (self._compare(test.column, None, code) for code in test.excluding)
        return self.all_of([self._compare(test.column, test.relation, test.number), *codes])

    def all_of(self, parts: list[Element]) -> Element:
        return _joined("and", parts)

    def any_of(self, parts: list[Element]) -> Element:
        return _joined("or", parts)

    def _forms(self, column: Input, levels: tuple[str, ...]) -> list[str]:
        if column.kind == "yesno":
            return yes_no_words(levels)
        if not column.spec.spelling.folded:
            return list(levels)
        return list(
            dict.fromkeys(form.strip().lower() for level in levels for form in spellings(column, level))
        )

    def _compare(self, column: str, relation: Relation | None, number: Decimal) -> Element:
        """With no relation, the test is for any other number."""
        if from_float(float(number)) != number:
            raise ExportError(
                f"PMML cannot hold the cut {plain(number)} of {column!r}: it has more digits than a double."
            )
        operator = "notEqual" if relation is None else _OPERATORS[relation]
        return _element("SimplePredicate", field=self.values[column], operator=operator, value=plain(number))

    def _units(self, what: Scaled) -> Element:
        cell = _field(self.values[what.column])
        if what.step is None:
            return cell
        # The nearest count of steps, less one if that passes the cell: 0.3 / 0.1 is just under 3 in doubles.
        count = _nearest_whole(_apply("/", cell, _constant(plain(what.step))))
        digits = places(what.step)
        reached = _apply(
            "/", _apply("*", count, _constant(shifted(what.step, digits))), _constant(10**digits)
        )
        return _apply(
            "-", count, _apply("if", _apply("greaterThan", reached, cell), _constant(1), _constant(0))
        )

    def _characteristic(self, part: Part) -> Element:
        match part:
            case Lookup():
                cases = list(part.cases)
                last = _element("Attribute", _element("True"), partialScore=plain(part.otherwise))
            case Product():
                name = part.value.column
                cases = [(IsMissing(name), 0)]
                cases += [(Comparison(name, "==", code), 0) for code in part.value.excluding]
                product = _apply("*", _constant(plain(part.points)), self._units(part.value))
                last = _element("Attribute", _element("True"), _element("ComplexPartialScore", product))
            case _:
                assert_never(part)
        attributes = (
            _element("Attribute", self.condition(test), partialScore=plain(points)) for test, points in cases
        )
        return _element("Characteristic", *attributes, last, name=self.names.claim(f"{part.name} points"))

    def _scorecard(self) -> Element:
        card = self.model.cards[0]
        characteristics = list(map(self._characteristic, parts_of(self.model, card)))
        for element, column in zip(characteristics, self.ranked, strict=False):
            element.attrib |= {"reasonCode": column.name, "baselineScore": plain(column.best)}
            for attribute in element:
                # An evaluator would otherwise list a column on which nothing was lost.
                if Decimal(attribute.attrib["partialScore"]) <= column.best:
                    attribute.set("reasonCode", self.no_reason)
        # A scorecard needs a characteristic, even where the card has no term.
        characteristics = characteristics or [self._characteristic(Lookup("no", "", (), 0))]
        return _element(
            "Scorecard",
            _element(
                "MiningSchema",
                *(_element("MiningField", name=name) for name in self.inputs),
                _element("MiningField", name=self.total, usageType="target"),
            ),
            _element("Output", *self._output_fields()),
            *([_element("LocalTransformations", *self.derived)] if self.derived else []),
            _element("Characteristics", *characteristics),
            functionName="regression",
            initialScore=plain(card.intercept),
            useReasonCodes="true" if self.ranked else "false",
            reasonCodeAlgorithm="pointsAbove",
        )

    def _tidied(self, number: Element) -> Element:
        """A sum of doubles as the double nearest to the exact sum."""
        if not self.digits:
            return number
        unit = _constant(10**self.digits)
        return _apply("/", _nearest_whole(_apply("*", number, unit)), unit)

    def _output_fields(self) -> list[Element]:
        model, outputs = self.model, self.outputs

        def output(name: str, expression: Element, data_type: str = "double") -> Element:
            optype = "continuous" if data_type == "double" else "categorical"
            return _element(
                "OutputField",
                expression,
                name=name,
                optype=optype,
                dataType=data_type,
                feature="transformedValue",
            )

        def above(limit: int | Decimal, then: Element, otherwise: Element) -> Element:
            return _apply("if", _apply("greaterThan", score, _constant(plain(limit))), then, otherwise)

        total, score = self.names.claim(f"{self.total} added"), _field(outputs.scores[0])
        negative, positive = typed_labels(model)
        kind = _LABEL_TYPES[type(positive)]
        fields = [
            _element(
                "OutputField",
                name=total,
                optype="continuous",
                dataType="double",
                feature="predictedValue",
                isFinalResult="false",
            ),
            output(outputs.scores[0], self._tidied(_field(total))),
            output(outputs.prediction, above(0, _constant(positive, kind), _constant(negative, kind)), kind),
        ]
        if outputs.risk and (curve := model.logistic):
            against = _apply("-", _constant(-curve.offset), _apply("*", _constant(curve.slope), score))
            odds = _apply("exp", _apply("min", against, _constant(700)))  # Any more would overflow.
            risk = _apply("/", _constant(1), _apply("+", _constant(1), odds))
            fields.append(
                output(
                    outputs.risk,
                    _apply("min", _apply("max", risk, _constant(LEAST_RISK)), _constant(1 - LEAST_RISK)),
                )
            )
        if outputs.credit_score and (scale := model.credit_scale):
            credit = _apply("-", _constant(scale.origin), _apply("*", _constant(scale.multiplier), score))
            fields.append(output(outputs.credit_score, self._tidied(credit)))
        if outputs.zone:
            zone = _constant(model.zones[0].name, "string")
            for limit, higher in zip(zone_limits(model.zones), model.zones[1:], strict=True):
                zone = above(limit, _constant(higher.name, "string"), zone)
            fields.append(output(outputs.zone, zone, "string"))
        for rank, name in enumerate(outputs.reasons, 1):
            code = self.names.claim(f"{name} code")
            text = {"optype": "categorical", "dataType": "string", "isFinalResult": "false"}
            fields.append(_element("OutputField", name=code, feature="reasonCode", rank=str(rank), **text))
            is_reason = _apply("notEqual", _field(code), _constant(self.no_reason, "string"))
            is_reason.set("mapMissingTo", "false")
            fields.append(output(name, _apply("if", is_reason, _field(code)), "string"))
        return fields
