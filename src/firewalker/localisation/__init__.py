"""Where the robot is: leg odometry, and the estimate of its pose on a map."""
