"""The parts of the search that are for the fewest errors alone."""
