"""Following a path, and stopping."""
