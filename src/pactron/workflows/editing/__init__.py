"""Editing a card bin by bin, with the effect of each change on the training rows."""
