"""Scans, IMU, joints and thermal images: their values, checks and noise models."""
