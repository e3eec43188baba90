from . import report, reproduce, theory
from .base.control import Control
from .base.errors import (
    CancelledError,
    DataError,
    ExportError,
    InfeasibleError,
    ModelFileError,
    PactronError,
    PactronWarning,
    UsageError,
)
from .base.events import Note, Progress, Started
from .core.cards import Card, Term
from .core.certificate import Certificate, Rates
from .estimators.conventions import UnfinishedWarning
from .estimators.dense import DensePerceptron
from .estimators.discrete import DiscretePerceptron
from .estimators.risk_score import RiskScore
from .estimators.rosenblatt import Perceptron
from .evaluation.evaluate import Evaluation
from .evaluation.monitoring import Drift
from .evaluation.thresholds import Thresholds
from .fitting import fit
from .model import Model, load, parse
from .verification.verify import Verification
from .workflows.describe import Description, describe
from .workflows.planning.guesses import plan

__version__: str
__all__ = [
    "CancelledError",
    "Card",
    "Certificate",
    "Control",
    "DataError",
    "DensePerceptron",
    "Description",
    "DiscretePerceptron",
    "Drift",
    "Evaluation",
    "ExportError",
    "InfeasibleError",
    "Model",
    "ModelFileError",
    "Note",
    "PactronError",
    "PactronWarning",
    "Perceptron",
    "Progress",
    "Rates",
    "RiskScore",
    "Started",
    "Term",
    "Thresholds",
    "UnfinishedWarning",
    "UsageError",
    "Verification",
    "describe",
    "fit",
    "load",
    "parse",
    "plan",
    "report",
    "reproduce",
    "theory",
]
