from . import paper, slides
from .binomial import binomial_error_upper
from .classes import IntegerWeights, RealWeights, ScoreCards, StatedCost
from .counting import coprime_tuples, count_hyperplanes, list_hyperplanes, threshold_functions
from .formulas import FORMULAS, formula
from .halfspaces import halfspace_error_upper
from .perceptron import compression_certificate, mistake_bound, update_certificate
from .planning import Plan, plan_certificate, plan_excess_error
from .rule_out import RuleOutPlan, plan_rule_out
from .shattering import Labelling, Shattering, shatter
from .sieve import mobius
from .standing import FormulaValue, SampleSize
from .study import StudyPlan, plan_risk_study, plan_study, risk_model_rows
from .support import (
    best_error_lower,
    supported_bits,
    supported_certificate,
    supported_excess_error,
    supported_terms,
)
from .testing import RatesPlan, plan_rates, plan_test_set
from .typical import typical_card_cost

__all__ = [
    "FORMULAS",
    "FormulaValue",
    "IntegerWeights",
    "Labelling",
    "Plan",
    "RatesPlan",
    "RealWeights",
    "RuleOutPlan",
    "SampleSize",
    "ScoreCards",
    "Shattering",
    "StatedCost",
    "StudyPlan",
    "best_error_lower",
    "binomial_error_upper",
    "compression_certificate",
    "coprime_tuples",
    "count_hyperplanes",
    "formula",
    "halfspace_error_upper",
    "list_hyperplanes",
    "mistake_bound",
    "mobius",
    "paper",
    "plan_certificate",
    "plan_excess_error",
    "plan_rates",
    "plan_risk_study",
    "plan_rule_out",
    "plan_study",
    "plan_test_set",
    "risk_model_rows",
    "shatter",
    "slides",
    "supported_bits",
    "supported_certificate",
    "supported_excess_error",
    "supported_terms",
    "threshold_functions",
    "typical_card_cost",
    "update_certificate",
]
