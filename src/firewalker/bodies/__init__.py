"""One small interface and the stopping layer; Gazebo, MuJoCo and servo buses."""
