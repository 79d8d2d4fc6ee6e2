"""The node `gait_controller`."""
