"""Whole jobs for any front end: files and options go in, and typed results come out."""
