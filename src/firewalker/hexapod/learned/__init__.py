"""The learned gait: a clocked tripod whose feet a small network corrects by feel."""
