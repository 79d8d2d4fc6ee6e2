"""Gathers walking experience, and trains the network of `terrain_q` on it."""
