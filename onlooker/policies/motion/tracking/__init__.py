"""One policy that makes the G1 follow any motion, in the world frame."""
