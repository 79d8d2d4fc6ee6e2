"""Searching an area: what was seen, what was found, where to look next, and the files."""
