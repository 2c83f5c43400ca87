"""The occupancy paper's planner, and the reproduction of its results."""
