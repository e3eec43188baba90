"""The versions of the code that `theory/code.py` applies, and their parts."""
