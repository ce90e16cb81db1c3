"""Maps of what in a photo speaks for a label: Grad-CAM, saliency, LIME and KernelSHAP."""
