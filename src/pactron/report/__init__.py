"""A model for readers: the card as HTML, and the plots of `Model.report`."""

import lazy_loader

# The names in __init__.pyi load on first use, so that a card in a notebook never waits for Matplotlib.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
