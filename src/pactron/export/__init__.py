"""A model as C, SQL, ONNX or Markdown. `formats.export_model` is the way in."""
