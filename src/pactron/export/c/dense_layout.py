"""The array, the types and the packed table of a dense perceptron's header."""

from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import accumulate

from pactron.base.arrays import Ints
from pactron.base.errors import ExportError
from pactron.base.messages import mention
from pactron.base.numbers import EXACT, places
from pactron.base.round_numbers import round_ends
from pactron.core.cards import signed_bits
from pactron.core.dense import largest_weight
from pactron.core.record import ModelRecord
from pactron.export.c.outline import Macros, Outline, Ranges
from pactron.export.c.syntax import IntType, narrowest, signed_type
from pactron.export.dense import DenseInput, dense_inputs, weight_matrix, whole_sums
from pactron.export.fixed_point import INT32_MAX, INT64_MAX, Grid
from pactron.export.inputs import gap_values

# Unless a range is given, the array holds values this many times the largest of training, of either sign.
_HEADROOM = 2


@dataclass(frozen=True)
class Element:
    """One place of the array. It holds a whole number of `grid`, which the header shifts right by `shift`."""

    source: DenseInput
    grid: Grid
    shift: int
    is_declared: bool  # Whether the user gave the range of `grid`.
    no_answer: tuple[int, ...]  # The codes, and the numbers that were declared missing.
    in_steps: bool = False  # Whether the caller divides by the step, and rounds down.

    @property
    def holds_training(self) -> bool:
        """As far as the model can tell: it keeps 0 to 255 as 0 to 300, so the range is rounded alike."""
        column, grid = self.source.column, self.grid
        if not (self.is_declared and column and column.spec.low is not None and column.spec.high is not None):
            return True
        low, high = round_ends(grid.value(grid.low), grid.value(grid.high), column.spec.decimals, "number")
        return low <= column.spec.low and column.spec.high <= high


@dataclass(frozen=True)
class DenseLayout(Outline):
    """The sums hold for every element from `low` to `high`. Any other is clamped."""

    elements: tuple[Element, ...]
    weights: Ints
    bits: int
    type: IntType
    low: int
    high: int

    @property
    def parameter(self) -> str:
        return f"const {self.name}_count in[{self.macro}_INPUTS]"

    @property
    def intercept_bytes(self) -> int:
        return (max(signed_bits(abs(card.intercept)) for card in self.whole.cards) + 7) // 8

    @property
    def table(self) -> list[bytes]:
        """For each card, its intercept from the highest byte down, and its weights from the lowest bit up.

        Each has an offset that makes it positive, as C leaves open how an unsigned number becomes negative.
        """
        size, offset = self.intercept_bytes, largest_weight(self.bits)
        return [
            (card.intercept + (1 << 8 * size - 1)).to_bytes(size, "big")
            + sum((weight + offset) << place * self.bits for place, weight in enumerate(row)).to_bytes(
                (len(row) * self.bits + 7) // 8, "little"
            )
            for card, row in zip(self.whole.cards, self.weights.tolist(), strict=True)
        ]

    @property
    def shifts(self) -> list[int]:
        """One for each element, or only one if they are all the same."""
        shifts = [element.shift for element in self.elements]
        return shifts if len(set(shifts)) > 1 else shifts[:1]

    @property
    def table_bytes(self) -> int:
        return sum(map(len, self.table)) + (len(self.shifts) if len(self.shifts) > 1 else 0)


def lay_out_array(model: ModelRecord, name: str, ranges: Ranges) -> DenseLayout:
    assert model.dense is not None
    macros, weights = Macros(model, name), weight_matrix(model)
    elements = [_element(model, source, ranges) for source in dense_inputs(model)]
    read = [element for element in elements if element.source.column] or elements
    # An element without weights is shifted the most, so that it needs no wider sum than the others.
    most = max(element.shift for element in read)
    elements = [element if element.source.column else replace(element, shift=most) for element in elements]
    low, high = min(each.grid.low for each in read), max(each.grid.high for each in read)

    def reach(low: int, high: int) -> int:
        return _reach(model, weights, [element.shift for element in elements], low, high)

    # Every element must fit, and no shift may be as long as the type.
    declared = (end for each in elements if each.is_declared for end in (each.grid.low, each.grid.high))
    held = [low, high, *declared, 1 << most]
    if max(*map(abs, held), whole_sums(model, reach(low, high)).largest) > INT64_MAX:
        raise ExportError(
            f"C cannot hold this model's inputs and scores in 64 bits. Narrow the option "
            f"{mention('ranges')}, or fit on columns in larger units."
        )
    kind = _count_type(min(held), max(held))
    # A range that was only guessed from training is no reason to keep the sums below 32 bits.
    least_room = 0 if all(element.is_declared for element in read) else INT32_MAX
    room = max(signed_type(reach(low, high)).high, least_room)
    if (widest := reach(kind.low, kind.high)) <= room and whole_sums(model, widest).fits(INT64_MAX):
        low, high = kind.low, kind.high
    whole = whole_sums(model, reach(low, high))
    return DenseLayout(
        model,
        name,
        whole,
        macros.classes,
        macros.zones,
        tuple(elements),
        weights,
        model.dense.bits,
        kind,
        low,
        high,
    )


def _count_type(low: int, high: int) -> IntType:
    """Unsigned where no count is negative, as a device's own buffer then is."""
    kind = narrowest(low, high)
    return narrowest(0, kind.high + 1) if low >= 0 > kind.low and kind.high <= INT32_MAX else kind


def _element(model: ModelRecord, source: DenseInput, ranges: Ranges) -> Element:
    term, column, step = source.term, source.column, source.step
    if term.is_condition:
        return Element(source, Grid(0, 0, 1), 0, True, ())
    is_whole = column is None or not column.spec.decimals
    if not is_whole and term.op == "times":
        raise ExportError(f"Points multiply the decimals of {term.column!r}, which whole counts cannot hold.")
    is_shift = is_whole and not places(step) and int(step).bit_count() == 1
    grid = Grid(0, 0, 0, Decimal(1) if is_shift else step)
    size = EXACT.multiply(column.training_size if column else 0, _HEADROOM)
    grid = grid.holding(*ranges.get(term.column, (size.copy_negate(), size)))
    # A declared missing value may share its step with real ones, so there the caller must look for it.
    codes = [*column.rule.codes, *(gap_values(model, column) if is_shift else ())] if column else []
    no_answer = sorted({grid.floor(code) for code in codes if not (is_shift and places(code))})
    shift = int(step).bit_length() - 1 if is_shift else 0
    return Element(source, grid, shift, term.column in ranges, tuple(no_answer), not is_shift)


def _reach(model: ModelRecord, weights: Ints, shifts: list[int], low: int, high: int) -> int:
    """The largest size of a shifted element, a product or a partial sum, in the order of the array."""
    sizes = [abs(end >> min(shifts)) for end in (low, high)]
    for card, row in zip(model.cards, weights.tolist(), strict=True):
        products = [
            (weight * (low >> shift), weight * (high >> shift))
            for weight, shift in zip(row, shifts, strict=True)
        ]
        for end in (min, max):
            ends = list(map(end, products))
            sizes.append(max(map(abs, [*ends, *accumulate(ends, initial=int(card.intercept))])))
            if len(model.cards) == 1:  # Its total is the sum without the intercept.
                sizes.append(abs(sum(ends)))
    return max(sizes)
