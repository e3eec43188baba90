"""Cells of text as typed columns."""
