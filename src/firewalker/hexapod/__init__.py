"""The robot: its description, leg kinematics and gaits."""
