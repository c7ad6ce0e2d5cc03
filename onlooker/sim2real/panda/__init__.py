"""The Panda under ROS 2: its policy and supervisor nodes, and its simulated twin."""
