"""The G1's scenes: rooms with things to walk round, kick, sit on and carry."""
