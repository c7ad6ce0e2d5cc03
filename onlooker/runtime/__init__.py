"""Runs exported policies and rewards with numpy and ONNX Runtime."""
