"""Real servos: one file for each bus, the body that they make, and its odometry."""
