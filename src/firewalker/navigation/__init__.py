"""The navigator, following a path with moves, and obstacles from scans."""
