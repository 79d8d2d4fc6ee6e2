"""Training the learned gait in MuJoCo."""
