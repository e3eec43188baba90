"""The exact search as a scikit-learn classifier."""

import os
import warnings
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import fields, replace
from typing import Any, ClassVar, Literal, Self, assert_never

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from pactron.cluster import executors_for
from pactron.core.arrays import Array, Floats, Ints
from pactron.core.cards import Term
from pactron.core.columns import Table, fold
from pactron.core.conditions import AllOf, AnyOf, Comparison, InLevels, IsMissing, Scaled, meaning
from pactron.core.errors import PactronWarning, UsageError
from pactron.core.files import PathLike
from pactron.core.hypothesis import NumericMode
from pactron.core.labels import Labels
from pactron.core.progress import showing_progress
from pactron.estimators.conventions import (
    Classifier,
    UnfinishedWarning,
    checked_rows,
    read_labels,
    read_seed,
    training_table,
)
from pactron.model import Model, as_model
from pactron.search.problem import SearchSettings
from pactron.search.runtime.checkpoint import Checkpoint
from pactron.tables.memory.classes import with_positive
from pactron.tables.memory.samples import as_sample
from pactron.tables.words import YES_NO_CODES
from pactron.training.options import SIDED_OPTIONS, Options, search_settings
from pactron.training.workflow import Fit, train

_CUT_SHORT = {
    "time_limit": "The search reached its time limit, so the model is not proven optimal. Its certificate "
    "holds all the same. Raise time_limit or lower max_terms for a proof.",
    "interrupted": "The fit was interrupted; the model is the best found so far, and its certificate holds.",
    "aborted": "The search was aborted; the model is the best found so far, and its certificate holds.",
}


class DiscretePerceptron(Classifier):
    """A point score with small integer weights: proven the best of its kind, with a certified error.

    It takes arrays, sparse matrices and pandas or Polars frames, with text and missing cells. The columns
    of an array are called `x0`, `x1` and so on. More than two classes get a list of cards, of which the
    first with a score above 0 decides.

    Parameters
    ----------
    max_terms : int, None or "auto", default=5
        The most terms on a card; None is no limit. "auto" takes the size with the lowest certified bound.
    max_weight : int, default=5
        Points are whole numbers of at most this size.
    max_intercept : int, optional
        The same for the intercept, which may otherwise be any whole number.
    numeric : {"cuts", "steps", "raw"}, default="cuts"
        A number earns points by passing a round cut, for each full step, or for each unit.
    confidence : float, default=0.95
        The chance, over independent rows, that the certificate holds.
    prespecified : bool, default=False
        The class of cards was fixed before anyone saw these rows, which earns a tighter certificate.
    time_limit : float or None, default=30
        Seconds for all of the fit's searches together.
    n_jobs : int, optional
        Threads: None is one, and -1 is one for each core.
    positive : label, optional
        Of two classes, the one that the card scores and that sensitivity is about; else `classes_[1]`.
    points : dict, optional
        For a column, "+" or "-" for the way that it may move the score, or a range `(low, high)`.
    required, forbidden : list of str, optional
        Columns that must, or must not, be on the card.
    max_terms_per_column : int, optional
    term_limits : dict, optional
        The most terms from a column, or from a tuple of columns together.
    cuts, levels : dict, optional
        For a column, the only cuts or levels to try.
    steps : dict, optional
        For a column, the step in which it is counted: a fixed-point input. In `cuts` and `steps`, the key
        "*" stands for every other column of numbers.
    min_weight_fraction_leaf : float, default=0
        As for a tree: the least share of the rows' weight on each side of a condition.
    min_sensitivity, min_specificity : float, optional
        The least share of the positive, or negative, training rows to get right.
    certified_minimums : bool, default=False
        The two minimums bind the certified rates, and not the training rates.
    class_weight : dict or "balanced", optional
        The cost of an error on a row of each class.
    false_negative_cost, false_positive_cost : float, optional
        The same for two classes; one that is not given is 1.
    term_price : float, default=0
        What each term adds to the cost, in errors.
    prevalence : float, optional
        The share of positives at which to certify predictive values and expected cost.
    holdout : float, optional
        The share of rows to keep from the search and to certify on.
    random_state : int, RandomState or None, default=0
        For the holdout, and for the row drawn from each group.
    size_path, weight_path : bool, default=False
        Also find the best model under each smaller `max_terms`, or `max_weight`.
    alternatives : int, default=0
        Also find this many models that each do without a column of the best.
    checkpoint : path, optional
        A file in which the search is saved as it goes, and from which it goes on.
    scheduler : str or distributed.Client, optional
        Search on a Dask cluster. A pickle keeps a client's address in its place.
    verbose : bool, default=False
        Show the progress of long searches on standard error.

    Attributes
    ----------
    model_ : Model
        The classifier with all of its claims, paths and alternatives, to print, save or export.
    classes_ : ndarray of shape (n_classes,)
        Sorted. Of two, the second is the positive one, unless `positive` names the first.
    train_errors_ : int
        The training rows that `predict` gets wrong, whatever their weights.
    objective_ : int or float
        What the search minimised: the errors, or their cost and the price of the terms.
    status_ : str
        "optimal", "time_limit", "interrupted" or "aborted"; or "optimal_per_card" for a list whose cards
        are each proven the best after those before them.
    lower_bound_ : int or float
        No model of the class has a lower objective. For a list of cards nothing above 0 is proven.
    certificate_ : Certificate
        `error_upper` bounds the true error. It does not cover earlier steps fitted on the same rows.
    terms_ : tuple of Term
        The lines of the card, with two classes.
    intercept_ : ndarray of shape (n_cards,)
    coef_ : ndarray of shape (1, n_features)
        The points of each feature, where `numeric="raw"` gave a card that is linear in `X`.
    search_seconds_ : float
    notes_ : tuple of str
        Advice on this fit, such as that a holdout would certify more.
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> clf = DiscretePerceptron().fit([[x] for x in range(100)], [x >= 95 for x in range(100)])
    >>> len(clf.terms_), clf.train_errors_, clf.status_
    (1, 0, 'optimal')
    """

    # Under metadata routing, groups that reach a splitter must reach the certificate too.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}

    def __init__(
        self,
        max_terms: int | Literal["auto"] | None = 5,
        *,
        max_weight: int = 5,
        max_intercept: int | None = None,
        numeric: NumericMode = "cuts",
        confidence: float = 0.95,
        prespecified: bool = False,
        time_limit: float | None = 30,
        n_jobs: int | None = None,
        positive: Any = None,
        points: Mapping[str, Any] | None = None,
        required: Iterable[str] | None = None,
        forbidden: Iterable[str] | None = None,
        max_terms_per_column: int | None = None,
        term_limits: Mapping[Any, int] | None = None,
        cuts: Mapping[str, Any] | None = None,
        levels: Mapping[str, Any] | None = None,
        steps: Mapping[str, Any] | None = None,
        min_weight_fraction_leaf: float = 0.0,
        min_sensitivity: float | None = None,
        min_specificity: float | None = None,
        certified_minimums: bool = False,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        false_negative_cost: float | None = None,
        false_positive_cost: float | None = None,
        term_price: float = 0.0,
        prevalence: float | None = None,
        holdout: float | None = None,
        random_state: Any = 0,
        size_path: bool = False,
        weight_path: bool = False,
        alternatives: int = 0,
        checkpoint: PathLike | None = None,
        scheduler: Any = None,
        verbose: bool = False,
    ) -> None:
        self.max_terms = max_terms
        self.max_weight = max_weight
        self.max_intercept = max_intercept
        self.numeric = numeric
        self.confidence = confidence
        self.prespecified = prespecified
        self.time_limit = time_limit
        self.n_jobs = n_jobs
        self.positive = positive
        self.points = points
        self.required = required
        self.forbidden = forbidden
        self.max_terms_per_column = max_terms_per_column
        self.term_limits = term_limits
        self.cuts = cuts
        self.levels = levels
        self.steps = steps
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.min_sensitivity = min_sensitivity
        self.min_specificity = min_specificity
        self.certified_minimums = certified_minimums
        self.class_weight = class_weight
        self.false_negative_cost = false_negative_cost
        self.false_positive_cost = false_positive_cost
        self.term_price = term_price
        self.prevalence = prevalence
        self.holdout = holdout
        self.random_state = random_state
        self.size_path = size_path
        self.weight_path = weight_path
        self.alternatives = alternatives
        self.checkpoint = checkpoint
        self.scheduler = scheduler
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, counts: Any = None, groups: Any = None
    ) -> Self:
        """Search and certify. After Ctrl-C or the time limit, keep the best model found and warn.

        `sample_weight` steers the search, while the certificate counts rows. `counts` says how many
        independent rows each one stands for. `groups` marks rows that are not independent of each other;
        with scikit-learn's metadata routing on, it comes through `GridSearchCV` and `cross_validate`.
        Constraints that no card meets raise `InfeasibleError`, whose `status` says if that is proven.
        """
        self.__dict__.pop("model_", None)
        given = {
            option.name: getattr(self, option.name)
            for option in fields(Options)
            if hasattr(self, option.name)
        }
        options = Options(**given, seed=read_seed(self.random_state))
        settings = self._effort()
        table = training_table(self, X)
        sample = as_sample(table, self._labels(y, table), sample_weight, counts, groups)
        with executors_for(self.scheduler) as make_executor, showing_progress(bool(self.verbose)):
            fit = train(sample, options, replace(settings, make_executor=make_executor))
        self._keep(fit, np.asarray(y).dtype)
        if message := _CUT_SHORT.get(fit.stopped or str(self.status_)):
            warnings.warn(message, UnfinishedWarning, stacklevel=2)
        return self

    def _labels(self, y: Any, table: Table) -> Labels:
        labels = read_labels(y, table.rows)
        classes = labels.target.classes
        if labels.target.column in table.columns:
            message = f"X has a column {labels.target.column!r}, as y is named. If it is the label, drop it."
            warnings.warn(message, PactronWarning, stacklevel=3)
        if self.positive is not None:
            return with_positive(labels, self.positive)
        sided = any(getattr(self, name) is not None for name in SIDED_OPTIONS)
        if sided and len(classes) == 2 and [YES_NO_CODES.get(fold(str(name))) for name in classes] != [0, 1]:
            message = f"The positive label is {classes[1]!r}, as it sorts last; set positive to be sure."
            warnings.warn(message, PactronWarning, stacklevel=3)
        return labels

    def _effort(self) -> SearchSettings:
        settings = search_settings(self.time_limit, self.n_jobs)
        if self.checkpoint is None:
            return settings
        if not isinstance(self.checkpoint, str | os.PathLike):
            raise UsageError(f"checkpoint must be the path of a file, not {self.checkpoint!r}.")
        return replace(settings, checkpoint=Checkpoint(self.checkpoint))

    def _keep(self, fit: Fit, label_type: np.dtype[Any]) -> None:
        model = self.model_ = as_model(fit.model)
        assert model.training is not None
        self.classes_ = np.array(sorted(model.target.classes), dtype=label_type)
        self.train_errors_ = model.training.errors
        self.objective_ = sum(proof.objective.value for proof in model.proofs)
        self.status_ = model.status
        self.lower_bound_ = model.proofs[0].lower_bound if len(model.proofs) == 1 else 0
        self.certificate_ = model.certificate
        self.intercept_ = np.array([card.intercept for card in model.cards])
        self.search_seconds_ = fit.search_seconds
        self.notes_ = fit.notes

    def predict(self, X: Any) -> Array:
        """Each row's label, exactly as the printed card and its exports give it."""
        labels = self._model().predict(checked_rows(self, X))
        return np.asarray(labels, dtype=self.classes_.dtype)

    def decision_function(self, X: Any) -> Floats:
        """With two classes, each row's score. With more, a column for each, above 0 for the predicted one.

        That column holds the least margin by which the cards before the class's own decline the row, and
        its own claims it. Where `positive` is `classes_[0]` the score is negated, as scikit-learn expects;
        `model_.decision_function` gives the card's own.
        """
        model = self._model()
        scores = model.decision_function(checked_rows(self, X))
        if len(model.cards) == 1 and not self._reversed:
            return scores
        scores[scores == 0] = -np.finfo(np.float64).tiny  # A score of 0 declines the row.
        if len(model.cards) == 1:
            return -scores
        margins = np.empty((len(scores), len(self.classes_)))
        declined = np.full(len(scores), np.inf)
        for card, score in zip(model.cards, scores.T, strict=True):
            margins[:, card.label] = np.minimum(declined, score)
            declined = np.minimum(declined, -score)
        margins[:, model.default_label] = declined
        return margins

    def predict_proba(self, X: Any) -> Floats:
        """The chance of each class, from the risk table. It is an estimate, and is not certified."""
        chances = self._model().predict_proba(checked_rows(self, X))
        return chances[:, ::-1] if self._reversed else chances

    @property
    def _reversed(self) -> bool:
        return bool(self.classes_[0] != self.model_.classes[0])

    @property
    def terms_(self) -> tuple[Term, ...]:
        return self._model().terms

    @property
    def coef_(self) -> Ints:
        model = self._model()
        truths = {spec.name for spec in model.columns if spec.kind == "yesno"}
        linear = all(_is_linear(term, truths) for term in model.terms)
        if not linear or model.hypothesis is None or model.hypothesis.numeric != "raw":
            raise AttributeError("coef_ needs numeric='raw' and a card that is linear in X; see terms_.")
        points = {term.column: term.points for term in model.terms}
        return np.array([[points.get(name, 0) for name in model.features]], dtype=np.int64)

    def _model(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def __getstate__(self) -> dict[str, Any]:
        """An open client can be neither pickled nor copied."""
        state = dict(super().__getstate__())
        if address := getattr(getattr(self.scheduler, "scheduler", None), "address", None):
            state["scheduler"] = address
        return state

    def __sklearn_clone__(self) -> Any:
        twin = BaseEstimator.__sklearn_clone__(copy(self))
        twin.scheduler = self.scheduler
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")


def _is_linear(term: Term, truths: set[str]) -> bool:
    """Whether the term's value is its cell. `truths` names the columns of yes and no."""
    match found := meaning(term):
        case Scaled():
            return found.step is None and not found.excluding
        case InLevels():
            return found.column in truths and found.levels == ("yes",)
        case Comparison() | IsMissing() | AllOf() | AnyOf():
            return False
        case _:
            assert_never(found)
