"""The ward paper's predictor, and the reproduction of its results."""
