"""A model as an Excel workbook of live formulas."""
