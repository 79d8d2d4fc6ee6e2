"""One node a file. Each only wires a plain object to topics."""
