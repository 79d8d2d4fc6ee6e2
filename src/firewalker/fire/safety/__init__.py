"""Whether the robot may go, and by when it must have left."""
