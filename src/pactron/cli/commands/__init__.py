"""A module for each command. Its `run` imports the library itself, so that help starts at once."""
