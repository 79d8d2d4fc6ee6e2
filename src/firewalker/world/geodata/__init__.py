"""Real ground and trees: terrain models, point clouds and their coordinate systems."""
