"""The search for the fewest errors as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pactron.base.files import PathLike
from pactron.core.hypothesis import NumericMode
from pactron.estimators.searched import SearchedCard
from pactron.options.fit import USUAL_TERMS


class DiscretePerceptron(SearchedCard):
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
    max_columns : int, optional
        The most columns that the card may read. Each is then shown in bins. `max_terms` applies too.
    level_sets : bool, default=False
        Also try terms such as `job in {a, b, c}`.
    order : dict, optional
        For a column of text, its levels from lowest to highest, which are then cut like numbers.
    special : dict or list, optional
        Numbers that are codes, for one column or for all. Each can earn points, and no cut applies to it.
    missing_terms : bool, default=True
        Whether a missing cell may earn points.
    pdo, base_score, base_odds : float, optional
        Show the card on a credit scale, where higher is safer. `pdo` points (20) double the odds of a good
        outcome, which at `base_score` (600) are `base_odds` (50) to 1.
    near : Model or path, optional
        A card to start from. The default `max_terms` does not apply then.
    max_changes : int, optional
        With `near`: the most terms to add, drop, move or give other points. 0 only refits the threshold.
    display_names, units : dict, optional
        For a column, what to call it and what its numbers measure, wherever the card is shown.
    cross_validate : int or True, optional
        Also estimate how the whole fit does on new rows, in this many folds; True is 10.
    rule_out, rule_in : float, optional
        Certify, on the `holdout`, a rule-out score with this sensitivity and a rule-in score with this
        specificity. They become `model_.zones`.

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
    cross_validation_ : CrossValidation or None
        The estimates that `cross_validate` asked for: `error`, `auc`, `log_loss` and more.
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
        max_columns: int | None = None,
        level_sets: bool = False,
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
        options = super()._options()
        starts_near = self.near is not None and self.max_terms == USUAL_TERMS
        return options | {"max_terms": None} if starts_near else options
