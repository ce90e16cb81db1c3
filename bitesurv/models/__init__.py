"""This package runs the insect detector and the classifiers, and turns their scores into labels.

None of it needs TensorFlow.
"""
