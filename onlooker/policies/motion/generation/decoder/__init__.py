"""The small generator of motion tokens."""
