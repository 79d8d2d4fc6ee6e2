"""The mission: where to go, what to look at and where to spray."""
