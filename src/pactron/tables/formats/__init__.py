"""Each format of file, and a data frame, as named columns of untyped cells."""
