"""The network behind `terrain_q`, and the experience that it learns from."""
