"""Reads recordings, and describes message types for writing them."""
