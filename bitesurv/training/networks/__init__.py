"""The networks' definitions in Keras, and saving them for ONNX Runtime."""
