"""Everything that runs on the box. It imports neither torch nor onnx."""
