"""The simulated G1 in a furnished room, with a chest camera, an operator and a referee."""
