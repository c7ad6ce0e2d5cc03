"""Policies on robots, real or simulated, through ROS 2."""
