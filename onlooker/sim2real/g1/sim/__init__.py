"""A MuJoCo G1 on the real one's topics, with an operator and a judge."""
