import re
import subprocess
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import pactron
from benchmarks.code_size import CHIPS, build, card_program
from pactron.base.errors import DataError, ExportError, PactronWarning, UsageError
from pactron.core.cards import Term
from pactron.core.scales import Logistic
from tests.export.engines import STRICT, Header, c_answers, call, program, run_c, run_on_avr
from tests.export.models import (
    assert_agrees,
    by_horizon,
    exported_as,
    model_of,
    number,
    probing_cells,
    random_model,
    table_of,
    text,
)

CLINIC = model_of(
    [
        Term("Age (years)", ">", "60", 2),
        Term("temperature", "<=", "36.5", -1),
        Term("blood group", "=", "A+", 3),
        Term("blood group", "=", "A-", 1),
        Term("temperature", "missing", None, 1),
    ],
    -2,
    columns=[
        number("Age (years)", "18", "95", had_missing=False),
        number("temperature", "35", "41.2", 1),
        text("blood group", "A+", "A-", "O"),
    ],
    classes=("well", "ill"),
)


def members(model, **options):
    return {name: kind for kind, name in Header(model, "card", **options).members}


def test_a_caller_writes_what_the_comments_suggest(tmp_path):
    (tmp_path / "card.h").write_text(exported_as(CLINIC, "c"))
    printed = run_c(
        tmp_path,
        """#include <stdio.h>
        #include "card.h"
        #include "card.h"
        int main(void) {
            card_input in = {.age_years = 61, .temperature = 366, .blood_group = CARD_BLOOD_GROUP_A_MINUS};
            printf("%d %s %d\\n", card_score(&in), card_label(card_predict(&in)), card_unfamiliar(&in));
            in.age_years_missing = true;
            printf("%d %d ", card_score(&in), card_predict(&in) == CARD_CLASS_WELL);
            printf("%d\\n", card_unfamiliar(&in));
            return CARD_TEMPERATURE_SCALE - 10;
        }\n""",
    )
    assert printed == "1 ill 0\n-1 1 1\n"


@pytest.mark.parametrize("classes", [(0, 1), (1, 2), (1, 0), ("2", "4"), (-1.0, 1.0), (False, True)])
def test_whole_labels_come_back_as_themselves(tmp_path, classes):
    header = exported_as(model_of([Term("x", "times", None, 2)], Decimal("-2.5"), classes=classes), "c")
    printed = run_c(
        tmp_path,
        f"""#include <stdio.h>\n{header}
        int main(void) {{
            card_input one = {{.x = 1}}, two = {{.x = 2}};
            printf("%d %d", card_predict(&one), card_predict(&two));
            return 0;
        }}\n""",
    )
    assert printed.split() == [str(int(label)) for label in classes]


@pytest.mark.parametrize(
    ("span", "kind"),
    [
        ((0, 100), "int8_t"),
        ((0, 255), "uint8_t"),
        ((-1, 255), "int16_t"),
        ((0, 65535), "uint16_t"),
        ((0, 2**32), "int64_t"),
    ],
)
def test_a_range_chooses_the_narrowest_member(span, kind):
    assert members(CLINIC, ranges={"Age (years)": span})["age_years"] == kind


@pytest.mark.parametrize(
    ("high", "kind"), [(25, "int8_t"), (26, "int16_t"), (6553, "int16_t"), (6554, "int32_t")]
)
def test_the_score_has_the_narrowest_type_that_cannot_overflow(high, kind):
    model = model_of([Term("x", "times", None, 5)], 2)
    assert f"static inline {kind} card_score(" in exported_as(model, "c", ranges={"x": (0, high)})


def test_ranges_and_decimals_keep_the_scores(tmp_path):
    model = model_of(
        [
            Term("x", "per", "0.75", -3),
            Term("x", ">", "2.5", 1),
            Term("y", "times", None, 2),
            Term("y", "<=", "-4", 1),
        ],
        columns=[number("x", decimals=2), number("y")],
    )
    cells = {"x": [Decimal(n) for n in range(256)], "y": [Decimal(n * 257) / 1000 for n in range(256)]}
    header = Header(model, "card", decimals={"x": 0, "y": 3}, ranges={"x": (0, 255), "y": (0, "65.535")})
    assert ("uint8_t", "x") in header.members
    assert_agrees(model, cells, c_answers(tmp_path, [(header, header.rows(cells))])[0])


def test_a_value_beyond_a_multiplied_range_is_flagged(tmp_path):
    header = Header(model_of([Term("x", "times", None, 5)]), "card", ranges={"x": (-20, 20)})
    answers = c_answers(tmp_path, [(header, [[20, 0], [21, 0], [-128, 0], [127, 1]])])[0]
    assert [(a.scores[0], a.unfamiliar) for a in answers] == [
        (100, False),
        (100, True),
        (-100, True),
        (0, False),
    ]


def test_the_advice_on_rounding_fits_the_terms():
    def advice(*terms, **options):
        return Header(model_of(terms), "card", **options).described[0][0]

    cut, step = Term("x", ">", "2.5", 1), Term("x", "per", "0.5", 1)
    assert "UP" in advice(cut)
    assert "DOWN" in advice(step)
    for neither in (advice(cut, step), advice(Term("x", "times", None, 1)), advice(cut, decimals={"x": 0})):
        assert "Rounding a finer value can change" in neither


def test_cuts_on_full_doubles_need_only_their_own_decimals():
    model = model_of([Term("x", ">", "0.25", 1)], columns=[number("x", "-3.1415926535897931", "2.7", 16)])
    assert members(model)["x"] == "int16_t"


def test_random_headers_compile_as_cpp(tmp_path):
    source = "".join(exported_as(random_model(seed), "c", name=f"m{seed}") for seed in range(24))
    (tmp_path / "all.cpp").write_text(source, encoding="utf-8")
    call(program("g++"), "-std=c++20", *STRICT[1:], "-fsyntax-only", tmp_path / "all.cpp")
    assert not re.search(r"\b(float|double|malloc)\b", re.sub(r"/\*.*?\*/", "", source, flags=re.S))


@pytest.mark.parametrize("chip", CHIPS)
def test_random_headers_cross_compile_without_floating_point(chip):
    program(f"{CHIPS[chip][0]}-gcc")
    seeds = range(24)
    source = "".join(exported_as(random_model(seed), "c", name=f"m{seed}") for seed in seeds)
    uses = " ^ ".join(f"(int)m{seed}_predict(in) ^ m{seed}_unfamiliar(in)" for seed in seeds)
    assert not build(f"{source}int classify(const void *in) {{ return {uses}; }}\n", chip).float_calls
    assert build("int classify(const float *in) { return *in * 3 > 1; }\n", chip).float_calls


@pytest.mark.parametrize("high", ["250.5", "250000.5"])
@pytest.mark.parametrize(("op", "value"), [(">", "61.5"), ("per", "2.5"), ("times", None)])
def test_five_terms_take_under_300_bytes_on_a_cortex_m0(op, value, high):
    program("arm-none-eabi-gcc")
    terms = [Term(f"x{n}", op, value, points) for n, points in enumerate((5, -3, 2, -4, 1))]
    model = model_of(terms, -7, columns=[number(term.column, "0", high, 1) for term in terms])
    result = build(card_program(exported_as(model, "c")), "Cortex-M0")
    assert result.size < 300
    assert not result.calls


def test_self_tests_pass_and_notice_a_changed_card(tmp_path):
    headers = []
    for seed in range(24):
        model = random_model(seed)
        rows = table_of(model, probing_cells(model, seed, 150, steps_and_cuts=False), 150)
        headers.append(
            f"#define M{seed}_SELF_TEST\n" + exported_as(model, "c", name=f"m{seed}", self_test=rows)
        )
    calls = " | ".join(f"m{seed}_self_test()" for seed in range(24))
    run_c(tmp_path, f"{''.join(headers)}int main(void) {{ return {calls}; }}\n")

    cells = {
        "Age (years)": [Decimal(30)] * 1000,
        "temperature": [Decimal(37)] * 1000,
        "blood group": ["O"] * 1000,
    }
    cells["Age (years)"][333] = Decimal(61)
    header = "#define CARD_SELF_TEST_MAIN\n" + exported_as(
        CLINIC, "c", self_test=table_of(CLINIC, cells, 1000)
    )
    run_c(tmp_path, header)
    (tmp_path / "changed.c").write_text(header.replace("in->age_years > 60", "in->age_years > 61"))
    call(program("gcc"), tmp_path / "changed.c", "-o", tmp_path / "changed")
    assert subprocess.run([tmp_path / "changed"], check=False).returncode > 0


@pytest.mark.parametrize(("cell", "way_out"), [("0.5", "option decimals"), ("1e9", "option ranges")])
def test_a_self_test_row_that_the_header_cannot_take_is_named(cell, way_out):
    model = model_of([Term("x", "times", None, 5)])
    with pytest.raises(DataError, match=f"Row 2 .*'x'.*{way_out}"):
        exported_as(model, "c", self_test=table_of(model, {"x": [Decimal(1), Decimal(cell)]}, 2))


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (model_of([Term("x", ">", "1" + "0" * 19, 1)]), "'x' in 64 bits"),
        (model_of([Term("x", "times", None, 2**60)]), "scores in 64 bits"),
        (model_of([Term("x", ">", "1", Decimal("1e-19"))]), "19 decimals"),
        (model_of([], classes=("a", "b\0")), "NUL"),
    ],
)
def test_what_c_cannot_hold_is_refused(model, reason):
    with pytest.raises(ExportError, match=reason):
        exported_as(model, "c")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "my card"}, "name must be"),
        ({"decimals": {"temperatur": 1}}, "Did you mean 'temperature'"),
        ({"decimals": {"blood group": 1}}, "text column"),
        ({"decimals": {"temperature": -1}}, "from 0 to 18"),
        ({"decimals": 2}, "dictionary"),
        ({"ranges": {"temperature": (5, 1)}}, "lower first"),
        ({"ranges": {"temperature": (0, "nan")}}, "two numbers"),
        ({"table": "t"}, "is for sql"),
        ({"rangers": {}}, "Did you mean 'ranges'"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(UsageError, match=cause):
        exported_as(CLINIC, "c", **options)


def test_two_models_of_one_name_do_not_compile_together_but_one_may_be_included_twice(tmp_path):
    first, second = (exported_as(model_of([Term("x", ">", cut, 1)]), "c") for cut in "12")
    statuses = []
    for source in (first + first, first + second):
        (tmp_path / "both.c").write_text(source)
        command = [program("gcc"), "-fsyntax-only", tmp_path / "both.c"]
        statuses.append(subprocess.run(command, capture_output=True).returncode)
    assert statuses == [0, 1]


@pytest.mark.parametrize("options", [{"ranges": {"x": (0, 1)}}, {"decimals": {"x": 0}}])
def test_a_header_too_narrow_for_the_training_cells_says_so(options):
    model = model_of([Term("x", "times", None, 3)], columns=[number("x", "-500.25", "700", 2)])
    with pytest.warns(PactronWarning, match="claims do not cover"):
        assert "WARNING" in exported_as(model, "c", **options)
    assert "WARNING" not in exported_as(model, "c")
    with pytest.warns(PactronWarning, match="had 2 decimals"):
        exported_as(model, "sql", decimals={"x": 1})


def test_a_value_outside_its_declared_range_is_detected_but_a_code_is_not(tmp_path):
    model = model_of([Term("x", ">", "50", 1, excluding=("-7",))])
    printed = run_c(
        tmp_path,
        f"""#include <stdio.h>\n{exported_as(model, "c", ranges={"x": (0, 100)})}
        int main(void) {{
            const int8_t values[] = {{0, 100, 101, -1, -7}};
            for (int n = 0; n < 5; n++) {{
                card_input in = {{.x = values[n]}};
                printf("%d%d ", card_out_of_range(&in), card_unfamiliar(&in));
            }}
            printf("%d", card_x_in_range(256 + 50));
            return 0;
        }}\n""",
    )
    assert printed == "00 00 11 11 00 0"


def test_rounding_to_the_odd_neighbour_keeps_every_relation(tmp_path):
    terms = [Term("x", op, "2", 2**n) for n, op in enumerate((">", ">=", "<", "<=", "=="))]
    model = model_of(terms, columns=[number("x", decimals=9)])
    header = Header(model, "card")
    cells = {"x": [2 + Decimal(n) / 10**9 for n in (-(10**8), -1, 0, 1, 10**8)]}
    assert "ODD" in header.described[0][0]
    assert_agrees(model, cells, c_answers(tmp_path, [(header, header.rows(cells))])[0])


@pytest.mark.parametrize(
    ("slope", "is_cox"), [(0.9, 0), (0.07, 0), (0.0361, 0), (0.003, 0), (0.07, 1), (0.003, 1)]
)
def test_the_risk_is_within_its_stated_error_at_every_score(tmp_path, slope, is_cox):
    model = model_of([Term("x", "times", None, 1)], columns=[number("x", "-4000", "4000")])
    model = replace(model, logistic=Logistic(slope, -1.3))
    model = by_horizon(model) if is_cox else model
    header, cells = Header(model, "card"), {"x": list(map(Decimal, range(-4000, 4000, 3)))}
    answers = c_answers(tmp_path, [(header, header.rows(cells))])[0]
    assert header.risk_error <= 0.0005
    assert_agrees(model, cells, answers, risk_error=header.risk_error)


def test_the_self_test_passes_on_a_simulated_avr_in_little_ram(tmp_path):
    """There `int` has 16 bits and `long` has 32."""
    model = random_model(4)
    rows = table_of(model, probing_cells(model, 4, 150, steps_and_cuts=False), 150)
    header = f"#define CARD_SELF_TEST\n{exported_as(model, 'c', self_test=rows)}"
    passed, flash, ram = run_on_avr(tmp_path, header, "card_self_test()")
    assert passed and model.columns and flash < 8192 and ram < 32


def fitted_in_steps(step):
    """A card on two channels of a converter, whose one count is `step`, and its rows."""
    counts = np.random.default_rng(5).integers(0, 4096, (2, 300))
    cells = {
        name: [count * Decimal(step) for count in row]
        for name, row in zip("ab", counts.tolist(), strict=True)
    }
    frame = pl.DataFrame({name: list(map(str, column)) for name, column in cells.items()})
    frame = frame.with_columns(y=2 * counts[0] - counts[1] > 2000)
    fitted = pactron.fit(frame, "y", steps=step, max_terms=2, max_weight=2)
    return fitted, cells, counts


@pytest.mark.filterwarnings("ignore::pactron.PactronWarning")
@pytest.mark.parametrize("step", ["0.0008056640625", "0.0625", "0.5", "0.004", "3.9"])
def test_a_converters_counts_are_passed_as_they_are(tmp_path, step):
    model, cells, counts = fitted_in_steps(step)
    rows, span = table_of(model, cells, 300), (0, 4095 * Decimal(step) * 2)
    header = Header(model, "card", ranges=span, self_test=rows)
    assert header.members[::2] == [("int16_t", "a_steps"), ("int16_t", "b_steps")]
    assert "card_steps(" not in header.text and "int64_t" not in header.text
    passed = [[a, 0, b, 0] for a, b in counts.T.tolist()]
    assert_agrees(model, cells, c_answers(tmp_path, [(header, passed)])[0])
    run_c(tmp_path, f"#define CARD_SELF_TEST_MAIN\n{header.text}")

    scaled = Header(model, "card", decimals=dict.fromkeys("ab", len(step)))
    assert [name for _, name in scaled.members[::2]] == ["a", "b"]
    assert_agrees(model, cells, c_answers(tmp_path, [(scaled, scaled.rows(cells))])[0])


def test_only_a_step_that_no_scale_gives_is_passed_in_steps(tmp_path):
    terms = [
        Term(name, "per", step, 1) for name, step in zip("abcd", ("0.01", "5", "0.25", "0.375"), strict=True)
    ]
    model = model_of(terms, columns=[number(name, decimals=3) for name in "abcd"])
    header = Header(model, "card")
    assert [name for _, name in header.members[::2]] == ["a", "b", "c", "d_steps"]
    cells = {name: [Decimal(n) / 1000 for n in (-376, -375, -1, 0, 374, 375)] + [None] for name in "abcd"}
    assert_agrees(model, cells, c_answers(tmp_path, [(header, header.rows(cells))])[0])
