import framewake  # noqa: F401  (it turns ONNX Runtime's telemetry off, which a test may import before it)
