"""Version 2 of the code: its shares, summed through the cost function that certificates use."""

import math
from decimal import Decimal
from itertools import combinations, permutations, product

import pytest
from msgspec.structs import replace

from pactron.base.errors import UsageError
from pactron.core.cards import Card, Term
from pactron.core.changes import changes_between
from pactron.core.columns import Spelling
from pactron.core.hypothesis import Constraints, HypothesisClass, Near
from pactron.core.record import Sampling
from pactron.theory import names
from pactron.theory.code import code_of_earlier_releases, model_cost
from pactron.theory.codes.setting import ColumnType, Setting
from pactron.theory.codes.version_2 import TermNamer

NUMBER, YES_NO, TEXT = ColumnType("number"), ColumnType("yesno"), ColumnType("text")
TYPES = {"a": NUMBER, "b": NUMBER, "job": TEXT, "ill": YES_NO}
LEVELS = [f"the level of row {row}" for row in range(9)]
HELD = frozenset(("job", level) for level in LEVELS)
RELATIONS = (">", ">=", "<", "<=", "==")


def mass(costs):
    return math.fsum(math.exp(-nats) for nats in costs)


def setting_of(**given):
    return Setting(**{"columns": 4, "rows": 9, "types": TYPES, "held": HELD, **given})


def nats(terms, intercept=0, version=2, **given):
    return model_cost([Card(tuple(terms), intercept)], setting_of(**given), version).nats


def naming(*terms, **given):
    namer = TermNamer(setting_of(**given))
    return sum(namer.cost(term).nats for term in terms)


def rules(terms):
    """One intercept for each way to decide the scores that these conditions could add up to."""
    sums = {sum(chosen) for chosen in product(*((0, term.points) for term in terms))}
    return [1 - min(sums), *(-score for score in sums)]


def test_the_kinds_of_term_share_a_mass_of_one():
    """Each term stands for all of its kind, so the share of its value is divided out."""
    total = []
    for kind, value in (("number", "0"), ("date", "2020-01-01"), ("datetime", "2020-01-01 00:00:00")):
        terms = [Term("a", "missing"), *(Term("a", op, value) for op in RELATIONS)]
        terms += [Term("a", "times"), Term("a", "per", "1")] * (kind == "number")
        spellings = [Spelling(decimal_mark=mark) for mark in ".,"]
        if kind != "number":
            spellings = [
                Spelling(date_format=form) for form in (None, "day-first", "month-first", "year-first")
            ]
        total += [(term, ColumnType(kind, spelling)) for term in terms for spelling in spellings]
    for kind, levels in ((YES_NO, ("yes", "no")), (TEXT, ("p", "q"))):
        total += [(term, kind) for term in (Term("a", "missing"), Term("a", "in", levels=levels))]
        total += [(Term("a", "=", level), kind) for level in levels[: 2 if kind == YES_NO else 1]]

    def kind_nats(term, kind):
        one = {"columns": 1, "types": {"a": kind}}
        return naming(term, **one) - TermNamer(setting_of(**one)).value_cost(term).nats

    joined = 2 * 0.02
    assert 0.99 < mass(kind_nats(*each) for each in total) + joined <= 1


def test_all_sets_of_levels_stay_within_their_share():
    """Every draw of rows that holds no level twice names a set, and the sum is that of those draws."""
    sizes = (0.30, 0.20, 0.12, 0.08, 0.06, *(5 * 0.24 / (rank * (rank + 1)) for rank in range(5, 8)))
    for size, share in enumerate(sizes, 2):
        total = mass(
            naming(Term("job", "in", levels=levels), columns=1) for levels in combinations(LEVELS, size)
        )
        assert total == pytest.approx(0.12 * share * math.perm(9, size) * 0.1**size)


def test_special_codes_stay_within_their_share():
    codes = [str(code) for code in range(-9, 10)]
    each = [math.exp(-names.cut_cost(Decimal(code))) for code in codes]
    plain = naming(Term("a", ">", "0"))
    for size, share in enumerate((0.40, 0.25, 0.20), 1):
        total = mass(
            naming(Term("a", ">", "0", excluding=some)) - plain for some in combinations(codes, size)
        )
        distinct = math.fsum(map(math.prod, permutations(each, size)))
        assert 0.8 * total == pytest.approx(0.2 * share * distinct)


def test_joined_conditions_save_their_order_once():
    declared = HypothesisClass(constraints=Constraints(levels={"job": tuple(map(str, range(40)))}))
    parts = [Term("job", "=", level) for level in declared.constraints.levels["job"]]
    total = mass(
        naming(Term("job", "any", parts=two), columns=1, declared=declared) for two in combinations(parts, 2)
    )
    kinds = 0.02 * (2 * 0.11 / 3) * ((2 * 0.11 + 1) / 4)
    assert total == pytest.approx(kinds * 0.6 * 39 / 40)


def test_columns_that_recur_are_cheaper_and_share_a_mass_of_one():
    types = dict.fromkeys("abcd", NUMBER)

    def cost(columns, count):
        return naming(*(Term(name, "missing") for name in columns), types=types, columns=count)

    assert mass(cost(columns, 4) - cost("aaaa", 1) for columns in product("abcd", repeat=4)) == pytest.approx(
        1
    )
    assert cost("aabb", 4) < cost("abcd", 4)


@pytest.mark.parametrize(("size", "functions"), [(1, 4), (2, 14), (3, 104), (4, 1882), (5, 94572)])
def test_the_points_of_conditions_stay_within_their_share(size, functions):
    terms = [Term("a", "==", str(code)) for code in range(size)]
    named = naming(*terms) - math.lgamma(size + 1) - math.log((0.08, 0.10, 0.14, 0.14, 0.30)[size - 1] / 2)
    by_function = math.log(functions / 0.6)
    by_points = 0.0
    for points in product((-2, -1, 1, 2), repeat=size):
        card = [replace(term, points=each) for term, each in zip(terms, points, strict=True)]
        cost = nats(card) - named
        assert cost <= by_function + 1e-9
        by_points += (cost < by_function - 1e-9) * len(rules(card)) * math.exp(-cost)
    assert (0.02 if size > 3 else 0) <= by_points <= 0.4 * (0.20 + 0.15) + 1e-9


def test_decimal_intercepts_share_a_mass_of_one():
    values = (Decimal(whole) / 100 for whole in range(-20_000, 20_001))
    assert 0.45 < mass(map(names.decimal_cost, values)) <= 1
    term = [Term("a", "times", points=1, excluding=("9",))]
    assert nats(term, Decimal("-2.5")) - nats(term, 3) == pytest.approx(
        names.cut_cost(Decimal("-2.5")) - names.integer_cost(3)
    )


CONDITIONS = [
    *(Term("a", op, "0") for op in RELATIONS),
    Term("a", ">", "1"),
    Term("a", "missing"),
    Term("ill", "=", "yes"),
    Term("job", "=", LEVELS[0]),
    Term("job", "in", levels=tuple(LEVELS[:2])),
]


def small_cards(most):
    for size in range(most + 1):
        for tests, points in product(combinations(CONDITIONS, size), product((-1, 1, 2), repeat=size)):
            yield [replace(test, points=each) for test, each in zip(tests, points, strict=True)]


def test_all_cards_of_a_small_table_have_a_mass_of_at_most_one():
    """Cards that decide alike are counted apart, which can only raise the sum."""
    total = mass(nats(terms, intercept, columns=3) for terms in small_cards(2) for intercept in rules(terms))
    assert 0.02 < total <= 1


def test_the_cards_near_a_start_stay_within_the_share_of_their_number_of_changes():
    start = Card((Term("a", ">", "1", 1), Term("ill", "=", "yes", 2)), 0)
    totals = [0.0] * 6
    for terms in small_cards(3):
        changes = len(changes_between(start, Card(tuple(terms), 0)))
        if changes < 3:
            totals[changes] += len(rules(terms)) * mass([nats(terms, start=start, positive_fixed=True)])
    assert totals[0] == pytest.approx(0.25)
    assert 0.2 < totals[1] / 0.25 <= 1 and 0.02 < totals[2] / 0.20 <= 1


def test_each_kind_of_change_takes_just_its_share():
    age, ill = Term("a", ">", "1", 3), Term("ill", "=", "yes", 2)
    start = Card((age, ill), 0)

    def share(cards):
        return (
            sum(len(rules(terms)) * mass([nats(terms, start=start, positive_fixed=True)]) for terms in cards)
            / 0.25
        )

    assert share([[age], [ill]]) == pytest.approx(0.15)
    others = [points for points in range(-60, 60) if points not in (0, 2, 3, -2, -3)]
    rescored = [[replace(age, points=each), ill] for each in others] + [
        [age, replace(ill, points=each)] for each in others
    ]
    assert 0.6 < share(rescored) / 0.25 <= 1
    assert share([replace(age, op=op, value="0"), ill] for op in (">", ">=")) == pytest.approx(
        0.25 / 2 * 0.15 * 0.8
    )
    added = [[age, ill, Term("ill", "=", "no", each)] for each in range(-60, 60) if each]
    assert 0.85 < share(added) / (0.35 * 0.025 / 4) <= 1


OLD_STYLE = [
    [],
    [
        Term("a", ">", "63", 5),
        Term("a", ">", "7", 2),
        Term("job", "=", LEVELS[0], -1),
        Term("ill", "=", "no", 3),
    ],
    [Term("a", "times", None, 2), Term("b", "per", "5", 1)],
    [Term("a", ">", str(cut), 1 + cut % 3) for cut in range(20)],
]


@pytest.mark.parametrize("terms", OLD_STYLE)
def test_a_card_that_version_1_can_name_costs_at_most_ln_2_more(terms):
    assert nats(terms, -3) <= nats(terms, -3, version=1) + math.log(2) + 1e-9


def test_cards_that_decide_alike_by_their_spelling_cost_the_same():
    types = TYPES | {"job": ColumnType("text", Spelling(folded=True))}
    low, high = Term("a", ">=", "1"), Term("b", "<", "2")
    tidy = [Term("a", "all", points=3, parts=(low, high)), Term("job", "in", points=2, levels=("p", "q"))]
    untidy = [
        Term("job", "in", points=Decimal("0.5"), levels=("Q", "p", "q")),
        Term("job", ">=", "p", Decimal("0.5"), levels=("p", "q")),
        Term("b", "all", points=Decimal("1.5"), parts=(high, low, replace(low, value="1.0"))),
    ]
    assert nats(untidy, Decimal("-1.3"), types=types) == pytest.approx(nats(tidy, -2, types=types))


def test_an_order_is_free_only_where_it_was_prespecified():
    order = tuple(LEVELS[:5])
    cut, same_set = Term("job", ">=", order[2], 1, levels=order[2:]), Term("job", "in", None, 1, order[2:])
    assert nats([cut]) == nats([same_set])
    assert model_cost([Card((cut,), 0)], setting_of(), 2).named_rows == 3
    declared = HypothesisClass(2, constraints=Constraints(order={"job": order}))
    assert model_cost([Card((cut,), 0)], setting_of(declared=declared), 2).named_rows == 0
    closed = {"types": {"job": TEXT}, "declared": declared, "closed": True, "positive_fixed": True}
    assert nats([cut], **closed) == pytest.approx(math.log(2 + 8 * 4 + 28 * 14))
    with pytest.raises(UsageError, match="prespecified"):
        nats([Term("job", "in", None, 1, order[1:3])], declared=declared)


def test_a_prespecified_risk_score_pays_for_its_decimal_threshold():
    closed = {"types": {"a": NUMBER}, "declared": HypothesisClass(1, 2, None, "raw"), "closed": True}
    card, intercept = [Term("a", "times", None, 1)], Decimal("0.5")
    found = nats(card, intercept, log_loss=True, positive_fixed=True, **closed)
    assert found == pytest.approx(math.log(5) + names.decimal_cost(intercept))
    with pytest.raises(UsageError, match="prespecified"):
        nats(card, intercept, **closed)


@pytest.mark.parametrize(
    "term",
    [Term("a", ">", "1", 1, excluding=("9",)), Term("job", ">", "p", 1, ("q",)), Term("a", ">=", "1", 1)],
)
def test_version_1_refuses_the_new_terms(term):
    with pytest.raises(UsageError, match="cannot pay"):
        nats([term], version=1)


def test_a_term_that_does_not_suit_its_column_is_refused():
    with pytest.raises(UsageError, match="does not suit"):
        nats([Term("a", "in", None, 1, ("p", "q"))])


def test_the_options_alone_settled_the_version_of_earlier_releases():
    old = Constraints(required=("a",), required_by_value=True, levels={"job": ("p",)})
    assert code_of_earlier_releases(HypothesisClass(constraints=old), Sampling()) == 1
    new = [
        {"order": {"job": ("p", "q")}},
        {"special": {"a": ("9",)}},
        {"max_columns": 2},
        {"no_missing_terms": True},
    ]
    classes = [None, HypothesisClass(level_sets=True), HypothesisClass(near=Near(Card((), 0), 1))]
    classes += [HypothesisClass(constraints=Constraints(**each)) for each in new]
    assert {code_of_earlier_releases(each, Sampling()) for each in classes} == {2}
    assert code_of_earlier_releases(HypothesisClass(), Sampling(ridge=0.0)) == 2


@pytest.mark.parametrize("version", [1, 2])
def test_no_card_is_cheaper_than_a_constant(version):
    """The proof that certified minimums cannot be met rests on this. One column makes terms cheapest."""
    tests = {"a": [(">", "0"), (">", "1"), ("times", None), ("per", "1")], "ill": [("=", "yes"), ("=", "no")]}
    constant = nats([], version=version, columns=1)
    for column, size, intercept in product(tests, (1, 2, 3), (0, 1)):
        for chosen in combinations(tests[column], size):
            terms = [Term(column, op, value, 1) for op, value in chosen]
            assert nats(terms, intercept, version, columns=1) > constant


START = Card((Term("a", ">=", "65", 2), Term("b", "<", "90", 1), Term("ill", "=", "yes", 1)), 0)
NEW_STYLE = [
    [Term("job", "in", None, 2, ("Zürich", *LEVELS[:7])), Term("ill", "missing", None, -1)],
    [Term("a", op, "70", 1, excluding=("-7", "99")) for op in RELATIONS[:4]] + [Term("a", "==", "-7", 3)],
    [Term("a", "any", None, Decimal("1.5"), parts=(Term("a", "<", "90"), Term("b", "<=", "60")))],
    [Term("a", "times", None, 2), Term("b", "per", "5", 7), Term("ill", "=", "no", 1)],
    [Term("a", ">", "70", 3), Term("b", "<", "90", 1), Term("job", "=", "p", -6)],
]


def test_version_2_never_changes():
    found = [nats(terms, Decimal("-2.25")) for terms in NEW_STYLE] + [nats(NEW_STYLE[-1], start=START)]
    assert found == pytest.approx(
        [68.105503, 77.379724, 30.161887, 43.407503, 37.424209, 35.291934], abs=1e-6
    )
