"""One small interface, one planner a file, the registry and the path check."""
