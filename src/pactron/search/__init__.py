"""The exact search: it finds the best card of a class and proves that none is better.

Call `find.find_best_card` with a `problem.Problem`. Importing `problem` does not load Numba.
docs/internals/search.md explains the method and has a glossary.
"""
