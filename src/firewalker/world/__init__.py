"""Terrain and forests: the one description that both simulators build from."""
