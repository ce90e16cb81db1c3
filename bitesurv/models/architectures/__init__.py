"""Keras definitions of the networks. Only training, export and explanation import them.

Each takes RGB pixels from 0 to 255, and gives a feature map whose mean is the photo's features.
Layers carry the names of the published checkpoints' tensors.
"""
