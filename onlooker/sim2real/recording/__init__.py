"""Demonstrations from ROS topics, and the bag and tally that every deployment leaves."""
