"""Building a map while walking: lidar odometry, the pose graph, loop closure and the grids."""
