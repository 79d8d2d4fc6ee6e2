"""Settings, which nodes start, their supervisor, and the stack in one process. Imports no ROS."""
