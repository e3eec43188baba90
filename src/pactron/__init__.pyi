from . import report, reproduce, theory
from .assessment.evaluation import Evaluation
from .core.cards import Card, Term
from .core.certificate import Certificate, Rates
from .core.control import Control
from .core.errors import (
    CancelledError,
    DataError,
    ExportError,
    InfeasibleError,
    ModelFileError,
    PactronError,
    PactronWarning,
    UsageError,
)
from .estimators.conventions import UnfinishedWarning
from .estimators.discrete import DiscretePerceptron
from .estimators.risk_score import RiskScore
from .estimators.rosenblatt import Perceptron
from .model import Model, load, parse
from .validation.drift import Drift
from .validation.zones import Thresholds
from .verification.result import Verification

__version__: str
__all__ = [
    "CancelledError",
    "Card",
    "Certificate",
    "Control",
    "DataError",
    "DiscretePerceptron",
    "Drift",
    "Evaluation",
    "ExportError",
    "InfeasibleError",
    "Model",
    "ModelFileError",
    "PactronError",
    "PactronWarning",
    "Perceptron",
    "Rates",
    "RiskScore",
    "Term",
    "Thresholds",
    "UnfinishedWarning",
    "UsageError",
    "Verification",
    "load",
    "parse",
    "report",
    "reproduce",
    "theory",
]
