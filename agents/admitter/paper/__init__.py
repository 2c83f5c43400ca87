"""The clinic paper's algorithm, and the reproduction of its results."""
