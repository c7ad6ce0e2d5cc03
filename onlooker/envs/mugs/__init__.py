"""Mugs: generated or loaded shapes, and their bodies in the simulation."""
