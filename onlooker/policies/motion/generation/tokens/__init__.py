"""Human motion as tokens: a path over the floor, and the body along it."""
