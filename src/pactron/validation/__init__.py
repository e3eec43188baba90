"""A card on rows that it never saw: its measures, its zones, drift and cross-validation."""
