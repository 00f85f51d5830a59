"""Answering for new files. Nothing here knows a workspace or loads torch, so an ONNX file answers at once."""
