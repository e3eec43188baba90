"""The two publications for a classroom: their figures, the perceptron's updates, shattering and bounds.

A `plot_` function draws on the Matplotlib axis that it is given, or on a new one of pyplot's, and returns it.
A `draw_` function returns a whole figure, without pyplot.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
