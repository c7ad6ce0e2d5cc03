"""How `detect` comes by 2-D graphs: from names, from what is pointed at, or from what moves."""
