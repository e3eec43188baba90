"""A model in plain words, for any medium.

Our own words are ASCII. The user's names and levels pass through as they are, so escape every string for
the medium; only `model_lines` and `model_text` are ready to print.
"""
