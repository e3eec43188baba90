"""From columns to the candidate terms that a search is offered."""
