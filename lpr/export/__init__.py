"""Checkpoints to a bundle of checked ONNX graphs. Needs the `export` extra."""
