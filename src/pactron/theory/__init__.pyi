from . import paper, slides
from .binomial import binomial_error_upper
from .counting import coprime_tuples, count_hyperplanes, list_hyperplanes, mobius, threshold_functions
from .formulas import FORMULAS, formula
from .halfspaces import Labelling, Shattering, halfspace_error_upper, shatter
from .model_classes import IntegerWeights, RealWeights, ScoreCards, StatedCost
from .perceptron import compression_certificate, mistake_bound, update_certificate
from .planning import Plan, plan_certificate, plan_excess_error
from .riley import EstimatedPlan, plan_development, plan_validation, risk_model_rows
from .standing import FormulaValue, SampleSize
from .studies import (
    RatesPlan,
    RuleOutPlan,
    StudyPlan,
    plan_rates,
    plan_risk_study,
    plan_rule_out,
    plan_study,
    plan_test_set,
    typical_card_cost,
)
from .support import (
    best_error_lower,
    supported_bits,
    supported_certificate,
    supported_excess_error,
    supported_terms,
)

__all__ = [
    "FORMULAS",
    "EstimatedPlan",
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
    "plan_development",
    "plan_excess_error",
    "plan_rates",
    "plan_risk_study",
    "plan_rule_out",
    "plan_study",
    "plan_test_set",
    "plan_validation",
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
