"""From a planning question, and perhaps a pilot table, to its answer."""
