"""A model as C, SQL, PMML, ONNX, Markdown or a workbook. `formats.export_model` is the way in.

`scored_files.py` writes scored rows, not a model.
"""
