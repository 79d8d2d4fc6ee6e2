"""Our values as ROS messages."""
