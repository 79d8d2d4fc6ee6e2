"""The two reproductions, comparing planners, gathering experience."""
