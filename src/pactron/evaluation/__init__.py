"""A finished model on labelled rows: its counts, risks, measures and certificates."""
