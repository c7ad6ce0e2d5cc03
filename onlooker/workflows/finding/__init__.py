"""How `detect` comes by graphs: from depth, names, what is pointed at, or what moves."""
