"""Readers of human motion capture."""
