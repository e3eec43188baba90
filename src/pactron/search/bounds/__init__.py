"""Lower bounds that rule out sets of terms, and the search for one set's weights."""
