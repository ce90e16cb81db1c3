"""This package defines the networks in Keras, and saves them for ONNX Runtime."""
