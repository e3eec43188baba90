"""The exact search. `find.find_best_card` is the way in; describing a `problem` needs no Numba."""
