"""Whether the scan or the tree takes the next turn of a proof. All times are guesses, in seconds."""

PRUNED = 4  # Bounds cut the scan by about this factor.

_SECONDS_WORTH_A_TREE = 0.1  # A scan that is quicker than this needs no rival,
_MOST_TERMS_SCANNED_FIRST = 5  # unless searching the points of all smaller sets could take longest.
_WITHOUT_RIDGE = 600  # The tree is then far slower, so the scan may take this many times as long.
_TREE_FIRST = 0.05  # The tree gets this share of the scan's likely time before the two are compared.


def is_short_scan(scan: float, terms: int) -> bool:
    return scan < _SECONDS_WORTH_A_TREE and terms <= _MOST_TERMS_SCANNED_FIRST


def suits_no_ridge(scan: float) -> bool:
    """Whether a scan of this length beats a tree that has no ridge to steady its bounds."""
    return scan < _WITHOUT_RIDGE * _SECONDS_WORTH_A_TREE


def is_tree_ahead(scan: float, tree_spent: float, tree_left: float | None, time_left: float) -> bool:
    """Whichever is likely to end first, or the tree if neither will, since it narrows the gap."""
    tree = tree_spent if tree_left is None else tree_left  # It needs two rounds for a guess.
    return tree_spent < _TREE_FIRST * scan or min(tree, time_left) < scan
