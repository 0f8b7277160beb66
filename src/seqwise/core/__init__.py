"""What every model is made of: the base class, the model file, ONNX sessions, results and settings."""
