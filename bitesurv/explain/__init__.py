"""This package draws maps of which parts of a photo made a model choose a label.

The methods are Grad-CAM, saliency, LIME and KernelSHAP.
"""
