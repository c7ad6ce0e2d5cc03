"""Learners, policies, their evaluation and export."""
