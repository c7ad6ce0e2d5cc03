"""From a human motion to one that the G1 can do."""
