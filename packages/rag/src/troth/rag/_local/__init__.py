"""Models that run in this process, on ONNX Runtime."""
