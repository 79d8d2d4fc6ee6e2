"""A recording as a web page or an animation."""
