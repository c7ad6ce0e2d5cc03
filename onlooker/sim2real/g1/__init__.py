"""The Unitree G1 under low-level control."""
