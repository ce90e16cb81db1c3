"""Splits, augmentation, fitting, stacking, evaluation and export."""
