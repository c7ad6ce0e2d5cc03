"""The commands for the G1's errands."""
