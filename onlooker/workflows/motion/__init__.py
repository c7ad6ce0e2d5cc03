"""The commands for G1 motions and `track`."""
