"""Each format's bytes as named columns of untyped cells."""
