import random
import re
import warnings
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import pactron
from benchmarks.code_size import CHIPS, build
from pactron.base.errors import DataError, ExportError, PactronWarning, UsageError
from pactron.core.cards import Term
from pactron.core.scales import Logistic
from pactron.core.scoring import predict_codes
from pactron.core.specs import unanswered_rows
from tests.export.dense_models import answer, dense_of, random_dense, unit_of
from tests.export.engines import STRICT, call, program, run_c, run_on_avr
from tests.export.models import exported_as, number, table_of

SEEDS = range(42)
CLEAN = (*STRICT[1:], "-Wconversion", "-Wsign-conversion", "-Wshadow")


def header_of(seed, **options):
    """Two in three are given their range."""
    model, (low, high) = random_dense(seed)
    ranges = {term.column: (low * unit_of(term), high * unit_of(term)) for term in model.dense.inputs}
    return exported_as(model, "c", name=f"m{seed}", ranges=ranges if seed % 3 else None, **options)


def constant(header, word):
    value, less = re.search(rf"#define \w+_{word} \(?(-?\d+)( - 1)?", header).groups()
    return int(value) - bool(less)


def count_type(header):
    return re.search(r"typedef (\w+)_t \w+_count;", header)[1]


def probing_counts(model, seed, low, high, rows=30):
    """Those that drive each card furthest up and down, and others at random."""
    draw, inputs = random.Random(seed), model.dense.inputs
    counts = [[draw.randint(low, high) for _ in inputs] for _ in range(rows)]
    for card in model.cards:
        rising = {term.column for term in card.terms if term.points > 0}
        counts += [
            [a if term.column in rising else b for term in inputs] for a, b in ((low, high), (high, low))
        ]
    return counts


def cells_of(model, counts):
    inputs = enumerate(model.dense.inputs)
    return {term.column: [row[place] * unit_of(term) for row in counts] for place, term in inputs}


def printing(name, model, counts):
    """C that prints each row's scores, label and whether it has an answer."""
    rows = ", ".join("{" + ", ".join(map(str, row)) + "}" for row in counts)
    kind = "__typeof__(" + f"{name}_sum(rows[0], 0))"
    fill = f"s[0] = {name}_score(rows[r])" if len(model.cards) == 1 else f"{name}_scores(rows[r], s)"
    return f"""{{
        static const {name}_count rows[][{len(counts[0])}] = {{{rows}}};
        for (int r = 0; r < {len(counts)}; r++) {{
            {kind} s[{len(model.cards)}];
            {fill};
            for (int c = 0; c < {len(model.cards)}; c++) printf("%lld|", (long long)s[c]);
            printf("%s|%d\\n", {name}_label({name}_predict(rows[r])), {name}_can_score(rows[r]));
        }}
    }}"""


def printed(folder, headers, blocks):
    source = f"#include <stdio.h>\n{''.join(headers)}int main(void) {{ {''.join(blocks)} return 0; }}\n"
    return [line.split("|") for line in run_c(folder, source).splitlines()]


def test_every_content_of_the_array_gets_the_models_answer_or_is_flagged(tmp_path):
    headers, blocks, wanted, clamped = [], [], [], 0
    for seed in SEEDS:
        (model, span), header = random_dense(seed), header_of(seed)
        kind, low, high = np.iinfo(count_type(header)), constant(header, "MIN"), constant(header, "MAX")
        assert low <= span[0] and span[1] <= high
        counts = probing_counts(model, seed, *span)
        counts += probing_counts(model, seed, max(kind.min, 1 - 2**63), kind.max, 5)
        headers.append(header)
        blocks.append(printing(f"m{seed}", model, counts))
        kept = [[min(max(count, low), high) for count in row] for row in counts]
        clamped += kept != counts
        cells = cells_of(model, kept)
        table = table_of(model, cells, len(counts))
        codes, unanswered = predict_codes(model, table), unanswered_rows(model, table)
        least, most = span if seed % 3 else (low, high)
        for place, row in enumerate(counts):
            scores, label = answer(model, {name: column[place] for name, column in cells.items()})
            assert label == codes[place]
            checked = (
                count
                for count, term in zip(row, model.dense.inputs, strict=True)
                if seed % 3 or term.column in table.names
            )
            has_answer = all(least <= count <= most for count in checked) and not unanswered[place]
            wanted.append([*map(str, scores), str(model.target.classes[label]), str(int(has_answer))])
    assert printed(tmp_path, headers, blocks) == wanted
    assert 0 < clamped < len(SEEDS)


@pytest.mark.parametrize("language", ["c99", "c++11"])
@pytest.mark.parametrize(
    "compiler", [("gcc",), *((f"{tools}-gcc", *flags) for tools, *flags in CHIPS.values())]
)
def test_headers_compile_without_a_warning_of_any_conversion(tmp_path, compiler, language):
    source = ""
    for seed in range(21):
        model, span = random_dense(seed)
        rows = table_of(model, cells_of(model, probing_counts(model, seed, *span)[:2]), 2)
        source += f"#define M{seed}_SELF_TEST\n{header_of(seed, self_test=rows)}"
    curved = replace(random_dense(0)[0], logistic=Logistic(0.01, 0.0))
    (tmp_path / "all.c").write_text(source + exported_as(curved, "c"))
    options = ("-x", language[:-2], f"-std={language}", *CLEAN, "-fsyntax-only")
    call(program(compiler[0]), *compiler[1:], *options, tmp_path / "all.c")


def line_of(weights, intercept=0, bits=4, high=16, step=None):
    inputs = [Term(f"x{place}", "per" if step else "times", step) for place in range(len(weights))]
    specs = [number(term.column, 0, high, had_missing=False) for term in inputs]
    return dense_of(inputs, [weights], [intercept], specs, bits, (0, 1))


@pytest.mark.parametrize(
    ("weights", "intercept", "span", "count", "score", "clamps"),
    [
        ([7], 15, (0, 16), "uint8", "int8", True),
        ([7], 16, (0, 16), "uint8", "int16", False),
        (
            [7],
            -100,
            (0, 30),
            "uint8",
            "int16",
            False,
        ),  # The total, which leaves out the intercept, reaches 210.
        ([7, -7], 0, (0, 18), "uint8", "int8", True),
        ([7] * 18, 637, (0, 255), "uint8", "int16", False),
        ([7] * 18, 638, (0, 255), "uint8", "int32", False),
        ([7] * 4, 0, (-1, 1023), "int16", "int16", True),
        ([7] * 64, 0, None, "int8", "int32", False),
    ],
)
def test_the_types_are_the_narrowest_that_cannot_overflow(weights, intercept, span, count, score, clamps):
    header = exported_as(line_of(weights, intercept), "c", ranges=span)
    assert count_type(header) == count
    assert f"static inline {score}_t card_score(" in header
    assert ("count = CARD_MAX" in header) == clamps


def test_a_column_may_have_a_range_of_its_own_and_a_code_has_no_answer(tmp_path):
    model = line_of([1, 2, 3])
    header = exported_as(model, "c", ranges={"*": (0, 1023), "x1": (0, 20)})
    counts = [[1023, 20, 0], [1024, 0, 0], [0, 21, 0], [0, 0, 1024], [0, 0, 999], [0, 0, 700]]
    lines = printed(tmp_path, [header], [printing("card", model, counts)])
    coded = unanswered_rows(model, table_of(model, cells_of(model, counts), 6))[4]
    assert [line[-1] for line in lines] == ["1", "0", "0", "0", str(int(not coded)), "1"]


@pytest.mark.parametrize("bits", range(2, 9))
def test_the_header_states_its_bytes_and_they_stay_in_flash(bits):
    program("avr-gcc")
    model = random_dense(bits - 2, 784, tuple(range(10)))[0]
    header = exported_as(model, "c")
    stated, least = constant(header, "BYTES"), 7840 * bits // 8
    assert least < stated <= least + 40 + 784
    assert f"take {stated:,} bytes of flash" in " ".join(header.replace("*", "").split())
    assert "on a tie" in header and header.count("x783") == 1
    built = build(f"{header}int classify(const card_count *in) {{ return card_predict(in); }}\n", "AVR")
    assert 0 < built.size - stated < 1200 and not built.ram and not built.float_calls


def test_a_column_with_decimals_is_passed_in_whole_steps():
    spec = number("volts", "0", "5", 4, had_missing=False)
    header = exported_as(
        dense_of([Term("volts", "per", "0.03125")], [[3]], [-9], [spec], 3, (0, 1)), "c", ranges=(0, 5)
    )
    assert '[0] "volts" in whole steps of 0.03125' in header
    assert count_type(header) == "uint8" and "in[0] > 160" in header


def test_a_step_beyond_the_range_needs_no_shift_as_long_as_the_type(tmp_path):
    model = line_of([3], 1, high=200, step=str(2**32))
    header = exported_as(model, "c", ranges=(0, 255))
    assert printed(tmp_path, [header], [printing("card", model, [[255]])]) == [["1", "1", "1"]]


def test_self_tests_pass_on_a_simulated_avr(tmp_path):
    """There `int` has 16 bits, and the tables are read from flash."""
    for seeds in np.array_split(range(14), 3):
        source = ""
        for seed in seeds.tolist():
            model, span = random_dense(seed)
            counts = probing_counts(model, seed, *span, rows=2)
            rows = table_of(model, cells_of(model, counts), len(counts))
            source += f"#define M{seed}_SELF_TEST\n{header_of(seed, self_test=rows)}"
        assert run_on_avr(tmp_path, source, " || ".join(f"m{seed}_self_test()" for seed in seeds))[0]


def test_the_self_test_notices_a_changed_weight_and_skips_missing_cells(tmp_path):
    model = line_of([1, 2])
    rows = table_of(model, {"x0": [Decimal(3), None], "x1": [Decimal(5), Decimal(1)]}, 2)
    header = "#define CARD_SELF_TEST\n" + exported_as(model, "c", self_test=rows)
    assert constant(header, "SELF_TEST_ROWS") == 1
    main = '#include <stdio.h>\nint main(void) { printf("%d", card_self_test()); return 0; }\n'
    assert run_c(tmp_path, header + main) == "0"
    assert run_c(tmp_path, header.replace("128, 152,", "128, 153,") + main) == "1"


@pytest.mark.parametrize(("cell", "cause"), [("0.5", "whole counts"), ("1e6", "option ranges")])
def test_a_self_test_row_that_the_array_cannot_hold_is_named(cell, cause):
    model = line_of([1])
    with pytest.raises(DataError, match=f"Row 2 .*'x0'.*{cause}"):
        exported_as(model, "c", self_test=table_of(model, {"x0": [Decimal(1), Decimal(cell)]}, 2))


def test_what_the_header_cannot_do_is_said():
    model = line_of([1, 2])
    with pytest.warns(PactronWarning, match="'x0', 'x1' may run beyond"):
        assert "WARNING" in exported_as(model, "c", ranges=(0, 7))
    with pytest.raises(ExportError, match="64 bits"):
        exported_as(model, "c", ranges=(0, 2**62))
    with pytest.raises(UsageError, match="no use for the option decimals"):
        exported_as(model, "c", decimals={"x0": 1})
    with pytest.raises(UsageError, match="The range must be two numbers"):
        exported_as(model, "c", ranges=(5, 1))


@pytest.mark.filterwarnings("error")
def test_a_fitted_model_takes_its_converters_range_without_a_warning(tmp_path):
    draw = np.random.default_rng(3)
    counts = draw.integers(0, 1024, (200, 6))
    labels = (counts @ draw.normal(size=(6, 3)) + draw.normal(0, 300, (200, 3))).argmax(axis=1)
    frame = pl.DataFrame(counts, schema=[f"a{place}" for place in range(6)])
    with warnings.catch_warnings(action="ignore"):
        model = pactron.fit(frame.with_columns(y=labels), "y", bits=3)
    header = model.export("c", ranges=(0, 1023), self_test=frame)
    assert count_type(header) == "uint16" and "WARNING" not in header
    lines = printed(tmp_path, [header], [printing("card", model, counts.tolist())])
    assert [line[-2:] for line in lines] == [[str(label), "1"] for label in model.predict(frame)]


@pytest.mark.filterwarnings("ignore::pactron.PactronWarning")
def test_a_value_that_was_declared_missing_has_no_answer(tmp_path):
    draw = np.random.default_rng(4)
    counts, volts = draw.integers(0, 40, 120), draw.uniform(0, 40, 120).round(3)
    frame = pl.DataFrame({"count": counts, "volts": volts, "y": counts + volts > 40})
    model = pactron.fit(frame, "y", bits=4, missing="41")
    header = model.export("c")
    assert re.search(r'"volts" in whole steps of [\d.]+; a case with 41 has no answer', header)
    step = model.dense.inputs[1].number
    lines = printed(tmp_path, [header], [printing("card", model, [[41, 0], [40, int(41 // step)]])])
    assert [line[-1] for line in lines] == ["0", "1"]
