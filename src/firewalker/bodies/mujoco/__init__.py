"""The robot in MuJoCo."""
