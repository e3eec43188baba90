"""The search for the least log loss as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pactron.base.files import PathLike
from pactron.core.hypothesis import NumericMode
from pactron.estimators.searched import SearchedCard


class RiskScore(SearchedCard):
    """A point score for a risk: of all cards of its kind, proven to have the least log loss.

    A row's risk is sigmoid(a × score + b), with a and b fitted to the card. Risks are estimates. As for any
    card, the error, sensitivity and specificity are certified. There must be two classes.

    It takes the options of `DiscretePerceptron` and has the same attributes. These differ:

    Parameters
    ----------
    max_terms : int, None, "auto" or "usual", default="usual"
        "usual" is 5, or 3 for each of `max_columns`, or no limit with `near`. "auto" takes the size at which
        the card and the labels together are shortest to describe.
    ridge : float, default=1
        Adds ridge / 2 × Σ (a × points)² to the loss, which keeps risks back from 0 and 1. It may be 0.
    level_sets : bool, default=True
    min_sensitivity, min_specificity, class_weight, false_negative_cost, false_positive_cost, max_intercept
        These choose the threshold, and change neither the points nor the risks. Without them, a row is
        predicted positive where its risk is above one half.
    term_price : float, default=0
        What each term adds to the loss, in nats.

    Attributes
    ----------
    objective_, lower_bound_ : float
        The total log loss in nats, with the ridge and the price of the terms, and what no card gets below.

    Examples
    --------
    >>> clf = RiskScore(1).fit([[x] for x in range(100)], [x >= 95 or x == 3 for x in range(100)])
    >>> clf.terms_[0].text, clf.status_
    ('x0 > 94', 'optimal')
    """

    def __init__(
        self,
        max_terms: int | Literal["auto", "usual"] | None = "usual",
        *,
        max_weight: int = 5,
        ridge: float = 1.0,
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
        max_columns: int | None = None,
        level_sets: bool = True,
        order: Mapping[str, Any] | None = None,
        special: Any = None,
        missing_terms: bool = True,
        pdo: float | None = None,
        base_score: float | None = None,
        base_odds: float | None = None,
        near: Any = None,
        max_changes: int | None = None,
        display_names: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
        cross_validate: int | bool | None = None,
        rule_out: float | None = None,
        rule_in: float | None = None,
    ) -> None:
        self.max_terms = max_terms
        self.max_weight = max_weight
        self.ridge = ridge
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
        self.max_columns = max_columns
        self.level_sets = level_sets
        self.order = order
        self.special = special
        self.missing_terms = missing_terms
        self.pdo = pdo
        self.base_score = base_score
        self.base_odds = base_odds
        self.near = near
        self.max_changes = max_changes
        self.display_names = display_names
        self.units = units
        self.cross_validate = cross_validate
        self.rule_out = rule_out
        self.rule_in = rule_in

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"objective": "log_loss"}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
