"""The robot in Gazebo."""
