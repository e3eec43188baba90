"""Counting classifiers, bounding their true error, and planning how many rows a study needs.

Name a class, then ask about it:

>>> from pactron.theory import IntegerWeights, paper, plan_excess_error
>>> model_class = IntegerWeights(features=2, max_weight=4)
>>> model_class.classifiers
578
>>> plan_excess_error(model_class, 0.05, best_error=0.1).rows
1515
>>> paper.equation_6(model_class, 0.05, best_error=0.1).standing
'comparison only'

The modules `paper` and `slides` hold the published formulas, and an `EstimatedPlan` is an estimate.
Everything else here is a guarantee.
"""

import lazy_loader

# The names in __init__.pyi load on first use, so that a fit imports only the part that certifies it.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
