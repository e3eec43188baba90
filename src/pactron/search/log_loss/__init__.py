"""The parts of the search that are for the least log loss alone."""
