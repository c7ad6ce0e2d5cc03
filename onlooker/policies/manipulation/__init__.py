"""Staged Panda policies that learn from a graph reward."""
