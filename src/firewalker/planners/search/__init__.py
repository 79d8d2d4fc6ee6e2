"""The point-to-point search behind `q_sweep` and `astar`."""
