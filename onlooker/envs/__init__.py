"""Batched physics, the Panda and the tasks."""
