"""Every group of the reference values, which were computed apart from this code."""

import json
import math
from fractions import Fraction
from types import SimpleNamespace

from pytest import approx, mark

from pactron import theory
from pactron.theory import IntegerWeights, paper, slides
from pactron.theory.binomial import error_upper
from pactron.theory.counting import ln_rounded_up
from pactron.theory.goals import Separation, SplitTest, pair_rows


def hyperplanes(x):
    counted = IntegerWeights(x.d, x.k)
    if not counted.is_countable:
        return {"ln_M": counted.ln_classifiers, "ln_N": counted.ln_classifiers - math.log(2)}
    planes, rules = counted.hyperplanes, counted.classifiers
    return {"N": planes, "M": rules, "ln_N": math.log(planes), "ln_M": ln_rounded_up(rules)}


def sparse_class(x):
    counted = IntegerWeights(x.d, x.k, max_terms=x.s, max_intercept=x.B)
    exact = {"M": counted.classifiers} if counted.is_countable else {}
    return exact | {"ln_M": counted.ln_classifiers, "ln_raw": counted.ln_vectors}


def box(x):
    counted = IntegerWeights(len(x.limits), 9, max_terms=x.s, ranges=x.limits, intercept_range=(x.blo, x.bhi))
    return {"M": counted.classifiers}


def size(found):
    return {"value": found.value, "n": found.rows}


def pair_of(found, corrected, printed):
    return {corrected: found.value, printed: found.printed}


def b_bit(x):
    rows = paper.b_bit_rows(x.d, x.k, x.eps, confidence=x.confidence)
    return pair_of(paper.weight_bits(x.k), "b_ceil", "b_floor") | pair_of(rows, "value_ceil", "value_floor")


def slide_bounds(x):
    return pair_of(
        slides.lower_bound(x.v, x.eps, confidence=x.confidence), "lower_book_proof", "lower_printed"
    ) | {
        "upper": slides.upper_bound(x.v, x.eps, confidence=x.confidence).value,
        "upper_log2_typo": slides.example_upper_bound(x.v - 1).printed,
        "lower_anthony_bartlett": slides.anthony_bartlett_lower_bound(x.v, x.eps).value,
    }


def certificates(x):
    def ln_size(features):
        return IntegerWeights(features, x.k, max_terms=x.s, max_intercept=x.B).ln_classifiers

    limits = math.log((x.s + 1) * (x.s + 2) * x.k * (x.k + 1) * (x.B + 1) * (x.B + 2))
    ways = {
        "fixed": (ln_size(x.d), x.n),
        "occam": (ln_size(x.d) + limits, x.n),
        "cuts": (ln_size(x.d * x.n) + limits, x.n - x.s),
    }
    bounds = {name: error_upper(x.errors, trials, cost + x.nats) for name, (cost, trials) in ways.items()}
    return bounds | {f"cost_{name}": cost for name, (cost, _) in ways.items()}


def planner(x):
    model_class, ln_rivals = IntegerWeights(x.d, x.k), math.log(x.M - 1)
    split = SplitTest(Separation(x.R, x.R + x.eps, Fraction(str(x.gamma))), ln_rivals, x.nats)
    stable = split.size().rows
    return {
        "n": theory.plan_excess_error(
            model_class, x.eps, best_error=x.R, search_gap=x.gamma, confidence=x.confidence
        ).rows,
        "n_first": next(rows for rows in range(max(1, stable - 300), stable + 1) if split.passes(rows)),
        "n_stable": stable,
        "t": split.best_threshold(stable, stable),
        "fail": math.exp(split.ln_failure(stable, stable)),
        "n_chernoff": split.chernoff_rows(),
        "n_pair": pair_rows(x.R, x.eps, x.gamma, ln_rivals, x.nats),
    }


def class_conditional(x):
    nats = x.cost + x.nats + math.log(2)
    return {"fnr_upper": error_upper(x.fn, x.n_pos, nats), "fpr_upper": error_upper(x.fp, x.n_neg, nats)}


GROUPS = {
    "N_d_k": hyperplanes,
    "class_count": sparse_class,
    "class_count_box": box,
    "eq1": lambda x: {"value": paper.equation_1(x.C, x.n, x.eps).value},
    "eq4": lambda x: {"value": paper.equation_4(x.C, x.n, x.eps, x.R).value},
    "eq5": lambda x: {"value": paper.equation_5(x.C, x.n, x.eps, x.R).value},
    "eq6": lambda x: size(paper.equation_6(IntegerWeights(x.d, x.k), x.eps, x.R, confidence=x.confidence)),
    "eq7_corrected": lambda x: size(
        paper.equation_7(IntegerWeights(x.d, x.k), x.eps, x.R, confidence=x.confidence)
    ),
    "eq8": lambda x: size(paper.equation_8(IntegerWeights(x.d, x.k), x.eps, confidence=x.confidence)),
    "b_bit": b_bit,
    "eq10_inverse": lambda x: pair_of(
        paper.equation_10_rows(x.h, x.eps, x.R, confidence=x.confidence), "n_corrected", "n_printed"
    ),
    "eq10": lambda x: pair_of(
        paper.equation_10(x.n, x.h, x.R, confidence=x.confidence), "corrected", "printed"
    ),
    "slides": slide_bounds,
    "a_binomial_inversion": lambda x: {"upper": error_upper(x.errors, x.n, x.cost + x.nats)},
    "a_certificate": certificates,
    "b_planner": planner,
    "c_class_conditional": class_conditional,
    "e_perceptron_compression": lambda x: {
        "upper": theory.compression_certificate(x.n, x.kappa, confidence=x.confidence).error_upper
    },
    "f_vc_hypergeometric": lambda x: {
        "upper": theory.halfspace_error_upper(x.errors, x.n, x.d, confidence=x.confidence)
    },
}


def arguments(inputs):
    values = {name: float(value) if isinstance(value, str) else value for name, value in inputs.items()}
    if "delta" in inputs:
        values |= {"confidence": float(1 - Fraction(inputs["delta"])), "nats": -math.log(values["delta"])}
    return SimpleNamespace(**values)


def read_groups(shared):
    return json.loads((shared / "theory_values.json").read_text())["groups"]


def test_no_group_is_left_out(shared):
    assert set(read_groups(shared)) == set(GROUPS)


@mark.parametrize("group", GROUPS)
def test_group(shared, group):
    for entry in read_groups(shared)[group]["entries"]:
        inputs = entry.pop("inputs")
        found = GROUPS[group](arguments(inputs))
        for key, value in entry.items():
            whole = isinstance(found[key], int)
            assert found[key] == (int(value) if whole else approx(float(value), rel=1e-11, abs=0)), (
                inputs,
                key,
            )
