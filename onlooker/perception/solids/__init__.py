"""3-D scene graphs of objects that nobody has described, from RGB-D demonstrations."""
