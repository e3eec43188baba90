"""The code's Kraft sum, taken through the cost function that certificates use, and its pinned values."""

import math
from datetime import date
from decimal import Decimal
from functools import cache
from itertools import combinations, combinations_with_replacement, compress, permutations, product

import numpy as np
import pytest

from pactron.base.errors import ModelFileError, UsageError
from pactron.base.numbers import ordered_text, plain
from pactron.core.cards import Card, Term
from pactron.core.columns import Spelling
from pactron.core.hypothesis import Constraints, HypothesisClass
from pactron.options.reading import DATE_ORDERS
from pactron.theory import names
from pactron.theory.code import model_cost
from pactron.theory.codes.setting import ColumnType, Setting

NUMBER, YES_NO, TEXT = ColumnType("number"), ColumnType("yesno"), ColumnType("text")


def mass(costs):
    return math.fsum(math.exp(-nats) for nats in costs)


def decimals(length, decades):
    """Every positive decimal of at most `length` significant digits in these decades."""
    mantissas = [str(whole) for whole in range(1, 10**length) if whole % 10]
    return [Decimal(f"0.{mantissa}e{decade + 1}") for mantissa in mantissas for decade in decades]


def nats(terms, intercept=0, **setting):
    setting = {"columns": 2, "rows": 10, "types": {"a": NUMBER, "b": NUMBER}, **setting}
    return model_cost([Card(tuple(terms), intercept)], Setting(**setting), 1).nats


def cells_of(tests):
    """The truth values that these conditions can take together, on any cells at all."""
    by_column = {}
    for name, op, value in tests:
        cells = by_column.setdefault(name, {None})
        cells |= (
            {value} if op == "=" else set() if value is None else {float(value) - 0.1, float(value) + 0.1}
        )
    by_column = {name: cells if len(cells) > 1 else {None, 0} for name, cells in by_column.items()}

    def true(op, value, cell):
        if cell is None or op == "missing":
            return cell is None and op == "missing"
        return cell == value if op == "=" else (cell > float(value)) == (op == ">")

    rows = (dict(zip(by_column, cells, strict=True)) for cells in product(*by_column.values()))
    return tuple(sorted({tuple(true(op, value, row[name]) for name, op, value in tests) for row in rows}))


@cache
def threshold_functions(cells, largest):
    """For each function on these cells, every (points, intercept) that computes it."""
    found = {}
    for weights in product([point for point in range(-largest, largest + 1) if point], repeat=len(cells[0])):
        scores = [sum(compress(weights, cell)) for cell in cells]
        for intercept in range(-max(scores) - 1, -min(scores) + 3):
            found.setdefault(tuple(score + intercept > 0 for score in scores), []).append(
                (weights, intercept)
            )
    return found


def mass_of_cards(conditions, size, largest, **setting):
    """The mass of all rules on `size` of the conditions, each at the cost of its cheapest card."""

    def cost(tests, weights, intercept):
        terms = [Term(*test, point) for test, point in zip(tests, weights, strict=True)]
        return nats(terms, intercept, **setting)

    return mass(
        min(cost(tests, *card) for card in cards)
        for tests in combinations(conditions, size)
        for cards in threshold_functions(cells_of(tests), largest).values()
    )


# Each sum below is bounded on both sides. The lower bound shows that the enumeration holds most of the
# mass, so that an undercharge of more than a few percent would push it past the upper one.


def test_cuts_share_a_mass_of_one():
    cuts = decimals(3, range(-8, 12))
    total = mass(map(names.cut_cost, [Decimal(0), *cuts, *(-cut for cut in cuts)]))
    assert 0.94 < total <= 1


def test_steps_share_a_mass_of_one():
    assert 0.92 < mass(map(names.step_cost, decimals(3, range(-8, 12)))) <= 1


def test_the_long_tails_of_cuts_hold_only_what_is_left():
    assert (
        0.74
        < mass(
            names.cut_cost(Decimal(f"1e{decade}")) - names.cut_cost(Decimal(1)) - math.log(0.3 * 0.75)
            for decade in range(-2000, 2000)
        )
        <= 0.75
    )
    assert 0.999 < mass(names.ranked_cost(rank, (0.5, 0.3)) for rank in range(10_000)) <= 1


def test_integers_share_a_mass_of_one():
    assert 0.86 < mass(map(names.integer_cost, range(-(2**15) + 1, 2**15))) <= 0.875 + 1e-9


def test_dates_and_times_share_a_mass_of_one():
    first, last = ((date(year, 1, 1) - date(1970, 1, 1)).days for year in (1950, 2050))
    assert 0.88 < mass(names.date_cost(Decimal(day)) for day in range(first, last)) <= 0.9
    outside = mass(names.date_cost(Decimal(day)) for day in range(last, last + 365))
    assert 0.09 < outside * 9999 <= 0.1
    day = names.date_cost(Decimal(1))
    assert 0.97 < mass(names.datetime_cost(Decimal(86_400 + time)) - day for time in range(86_400)) <= 0.99


def test_texts_share_a_mass_of_one():
    # Texts of each length hold the same fraction of the last length's mass, so the whole is a geometric sum.
    empty = mass([names.text_cost("")])
    growth = mass(names.text_cost(chr(code)) for code in range(0x800)) / empty
    assert 0.8 < empty / (1 - growth) <= 1
    assert names.text_cost("ab") == pytest.approx(
        names.text_cost("a") + names.text_cost("b") + math.log(empty)
    )


def test_date_formats_share_a_mass_of_one():
    assert mass(map(names.format_cost, [None, *DATE_ORDERS])) == pytest.approx(0.95)
    assert names.format_cost("%Y%m%d") == pytest.approx(names.text_cost("%Y%m%d") - math.log(0.05))


def every_single_condition():
    """(condition, reading) for one column, of every type that the data could have given it."""
    cuts = [Decimal(0), *(sign * cut for cut in decimals(2, range(-3, 6)) for sign in (1, -1))]
    edges = [
        (date(year, 1, 1) - date(1970, 1, 1)).days - back for year in range(1950, 2050) for back in (0, 1)
    ]
    for mark in (".", ","):
        reading = ColumnType("number", Spelling(decimal_mark=mark))
        yield from ((("a", op, plain(cut)), reading) for op in (">", "<=") for cut in cuts)
        yield ("a", "missing", None), reading
    for op, day in product((">", "<="), edges):
        yield ("a", op, ordered_text(day, "date")), ColumnType("date")
        yield ("a", op, ordered_text(day * 86_400, "datetime")), ColumnType("datetime")
    yield from ((("a", "=", answer), YES_NO) for answer in ("yes", "no"))
    yield from ((("a", "=", f"the level of row {row}"), TEXT) for row in range(10))
    yield from ((("a", "missing", None), ColumnType(kind)) for kind in ("yesno", "text", "date", "datetime"))


def test_conditions_of_all_types_share_the_mass_of_one_term():
    held = frozenset(("a", f"the level of row {row}") for row in range(10))
    total = mass(
        nats([Term(*test, 1)], columns=1, types={"a": reading}, held=held)
        for test, reading in every_single_condition()
    )
    assert 0.84 < total / (0.08 * 0.7 / 4) <= 1


@pytest.mark.parametrize("size", [0, 1, 2, 3])
def test_cards_of_each_size_stay_within_the_share_of_that_size(size):
    """Declared cuts leave no mass on values, and both directions and all types are summed."""
    types = {"a": NUMBER, "b": NUMBER}
    cuts = {"a": ("1", "2"), "b": ("1", "2")}
    declared = HypothesisClass(max_terms=None, constraints=Constraints(cuts=cuts))
    conditions = [(name, op, cut) for name in cuts for op in (">", "<=") for cut in cuts[name]]
    total = mass_of_cards(conditions, size, 2, types=types, declared=declared)
    # The chance that the urn gives only these two kinds, whose shares add up to 0.55 × 0.97.
    kinds = math.prod((2 * 0.55 * 0.97 + drawn) / (2 + drawn) for drawn in range(size))
    share = (0.04, 0.08, 0.10, 0.14)[size] * 0.8 * kinds
    assert (0.85, 0.4, 0.35, 0.2)[size] < total / share <= 1


FAMILIES = [
    sizes
    for length in range(1, 6)
    for sizes in combinations_with_replacement(range(5, 0, -1), length)
    if sum(sizes) <= 5
]


@pytest.mark.parametrize(
    ("families", "op"), [*((sizes, ">") for sizes in FAMILIES), ((2, 1), "="), ((3, 2), "=")], ids=str
)
def test_conditions_on_one_column_pay_for_every_function_that_they_can_make(families, op):
    """Points up to 5 make every threshold function of five inputs; levels need no more than cuts do."""
    tests = [(str(name), op, str(value)) for name, size in enumerate(families) for value in range(size)]
    apart = [(str(name), op, value) for name, (_, _, value) in enumerate(tests)]
    cells = np.array(cells_of(tests), dtype=np.int8)
    scores = np.array(list(product(range(-5, 6), repeat=len(tests))), dtype=np.int8) @ cells.T
    masks = np.zeros((51, len(scores), 4), dtype=np.uint8)
    for cut in range(-26, 25):
        masks[cut, :, : (len(cells) + 7) // 8] = np.packbits(scores > cut, axis=1)
    functions = len(np.unique(masks.view(np.uint32)))

    types = dict.fromkeys("01234", NUMBER if op == ">" else TEXT)
    together, unrelated = (nats([Term(*test, 5) for test in each], types=types) for each in (tests, apart))
    assert (4, 14, 104, 1882, 94572)[len(tests) - 1] * math.exp(together - unrelated) == pytest.approx(
        functions
    )


def test_the_order_of_many_conditions_is_saved_exactly_once():
    """With thousands of conditions few draws repeat, so the sets of 5 take nearly all of their share."""
    columns = 10_000
    types = dict.fromkeys("abcde", YES_NO)
    card = [Term(name, "=", "yes", points) for name, points in zip("abcde", (5, 4, 3, 2, 2), strict=True)]
    total = math.comb(columns, 5) * 94572 * mass([nats(card, -7, columns=columns, types=types)])
    kinds = math.prod((2 * 0.12 + drawn) / (2 + drawn) for drawn in range(5))
    assert 0.998 < total / (0.30 * 0.7 * kinds) <= 1


def test_points_named_one_by_one_stay_within_their_share():
    """Beyond nine terms no count of functions is known."""
    size, columns = 12, 10**6
    types = dict.fromkeys(map(str, range(size)), YES_NO)

    def cards_with(twos):
        card = [Term(str(index), "=", "yes", 2 if index < twos else 1) for index in range(size)]
        cards = math.comb(size, twos) * 2**size * (size + twos + 2)
        return cards * mass([nats(card, columns=columns, types=types)])

    kinds = math.prod((2 * 0.12 + drawn) / (2 + drawn) for drawn in range(size))
    total = math.comb(columns, size) * sum(map(cards_with, range(size + 1)))
    assert 0.999 < total / (0.2 * 6 / (12 * 13) * 0.1 * kinds * (0.20 + 0.15)) <= 1


def test_numeric_cards_stay_within_their_share():
    terms = [("times", None), *(("per", plain(step)) for step in decimals(1, range(-2, 4)))]
    one = {"columns": 1, "types": {"a": NUMBER}}
    at_zero = mass(
        nats([Term("a", *term, points)], **one) for term in terms for points in range(-9, 10) if points
    )
    intercepts = mass(nats([Term("a", "times", None, 1)], b, **one) for b in range(-511, 512))
    intercepts /= mass([nats([Term("a", "times", None, 1)], **one)])
    # Either class may be the positive one. Numeric terms have 0.7 of the kinds, and decimal points 0.97.
    assert 0.63 < 2 * at_zero * intercepts / (0.08 * 0.2 * 0.7 * 0.97) <= 1


def test_all_cards_of_a_small_table_have_a_mass_of_at_most_one():
    types = {"a": NUMBER, "b": YES_NO, "c": TEXT}
    setting = {"columns": 3, "rows": 2, "types": types, "held": frozenset({("c", "p"), ("c", "q")})}
    conditions = [("a", ">", "0"), ("a", ">", "1"), ("a", "<=", "0"), ("a", "missing", None)]
    conditions += [("b", "=", "yes"), ("b", "=", "no"), ("c", "=", "p"), ("c", "=", "q")]
    assert 0.028 < sum(mass_of_cards(conditions, size, 2, **setting) for size in range(4)) <= 1


@pytest.mark.parametrize(("terms", "weight", "intercept"), [(2, 4, 4), (1, 3, 0), (2, 2, 5)])
def test_a_prespecified_raw_class_has_a_mass_of_exactly_one(terms, weight, intercept):
    declared = HypothesisClass(terms, weight, intercept, "raw")
    rules = {}
    for *points, start in product(*[range(-weight, weight + 1)] * 2, range(-intercept, intercept + 1)):
        card = [Term(name, "times", None, point) for name, point in zip("ab", points, strict=True) if point]
        if len(card) <= terms:
            factor = math.gcd(*points, start)
            rule = tuple(value // factor for value in (*points, start)) if card else start > 0
            rules[rule] = nats(card, start, declared=declared, closed=True, positive_fixed=True)
    assert mass(rules.values()) == pytest.approx(1, abs=1e-9)


def test_a_prespecified_free_intercept_is_paid_for():
    setting = {"declared": HypothesisClass(2, 1, None, "raw"), "closed": True, "positive_fixed": True}
    total = mass(
        nats([Term("a", "times", None, a), Term("b", "times", None, b)], start, **setting)
        for a, b, start in product((-1, 0, 1), (-1, 0, 1), range(-511, 512))
    )
    assert total == pytest.approx(0.8)


def test_a_prespecified_grid_has_a_mass_of_at_most_one():
    limits = Constraints(cuts={"a": ("1", "2.5")}, levels={"b": ("p", "q")})
    setting = {"types": {"a": NUMBER, "b": TEXT}, "closed": True, "positive_fixed": True}
    setting["declared"] = HypothesisClass(3, constraints=limits)
    conditions = [("a", ">", "1"), ("a", ">", "2.5"), ("b", "=", "p"), ("b", "=", "q")]
    assert nats([], **setting) == pytest.approx(math.log(2 + 4 * 4 + 6 * 14 + 4 * 104))
    assert 0.45 < sum(mass_of_cards(conditions, size, 3, **setting) for size in range(4)) <= 1


def test_a_decision_list_pays_for_each_card_and_the_order_of_the_classes():
    first, second = Card((Term("a", ">", "3", 1),), 0, 2), Card((), 1, 0)
    setting = Setting(2, 10, {"a": NUMBER}, classes=3)
    expected = nats(first.terms) + nats([]) + math.log(6)
    assert model_cost([first, second], setting, 1).nats == pytest.approx(expected)
    with pytest.raises(UsageError, match="a card for each class but one"):
        model_cost([first], setting)


def test_repeated_conditions_save_nothing_on_their_order():
    once = [Term("a", ">", "1", 2), Term("b", ">", "0", 1)]
    split = [Term("a", ">", "1", 1), Term("a", ">", "1.0", 1), Term("b", ">", "0", 1), Term("b", ">", "7", 0)]
    assert nats(split) == nats(once)


def test_the_order_of_terms_does_not_move_the_cost():
    terms = [
        Term("a", ">", "1", 2),
        Term("b", "<=", "0", 1),
        Term("b", ">", "4", 1),
        Term("a", "times", None, 3),
    ]
    costs = [nats(order) for order in permutations(terms)]
    assert max(costs) - min(costs) < 1e-12


def test_a_level_is_spelled_out_unless_a_certified_row_names_it_for_less():
    def cost(level, rows, held):
        setting = Setting(1, rows, {"a": TEXT}, frozenset({("a", level)} if held else ()))
        return model_cost([Card((Term("a", "=", level, 1),), 0)], setting, 1)

    assert cost("married", 1000, held=True).named_rows == 1
    assert cost("married", 1000, held=False).named_rows == 0
    assert cost("married", 1000, held=False).nats > cost("married", 1000, held=True).nats + 10
    assert cost("a", 10**7, held=True) == cost("a", 10**7, held=False)


@pytest.mark.parametrize(
    "term", [Term("a", ">", "1", 6), Term("a", ">", "3", 1), Term("a", "missing", None, 1)], ids=str
)
def test_a_card_outside_its_prespecified_class_is_refused(term):
    declared = HypothesisClass(constraints=Constraints(cuts={"a": ("1",), "b": ()}))
    with pytest.raises(UsageError, match="prespecified"):
        nats([term], declared=declared, closed=True)


@pytest.mark.parametrize(
    ("terms", "reading", "pinned"),
    [
        (
            [("a", ">", "-0.0731", 3), ("a", ">", "1e9", 1), ("b", "missing", None, -2)],
            ColumnType("number", Spelling(decimal_mark=",")),
            44.132151,
        ),
        (
            [("a", ">", "2020-12-31", 1), ("b", "<=", "1931-05-17", 1)],
            ColumnType("date", Spelling(date_format="day-first")),
            44.744693,
        ),
        ([("a", ">", "2024-03-01 06:00:00", 1)], ColumnType("datetime"), 24.746347),
        ([("a", "=", "Zürich 2", 1)], ColumnType("text", Spelling(folded=True)), 56.637768),
        ([("a", "=", "no", 1), ("b", "missing", None, 1)], YES_NO, 15.137266),
        ([("a", "per", "0.25", 40), ("b", ">", "0", 1)], NUMBER, 44.196828),
        ([("a", ">", str(cut), 1 + cut % 3) for cut in range(11)], NUMBER, 71.055809),
    ],
)
def test_version_1_never_changes(terms, reading, pinned):
    found = nats([Term(*term) for term in terms], -3000, types={"a": reading, "b": reading})
    assert found == pytest.approx(pinned, abs=1e-6)


def test_fractional_points_and_unknown_versions_are_refused():
    with pytest.raises(UsageError, match="whole points"):
        nats([Term("a", "times", None, Decimal("0.5"))])
    with pytest.raises(ModelFileError, match="code version 3"):
        model_cost([Card((), 0)], Setting(1, 1, {}), version=3)
