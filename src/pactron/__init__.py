"""Risk scores and scorecards with small whole points: proven optimal, validated and certified."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, so that predicting never waits for Numba or scikit-learn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
