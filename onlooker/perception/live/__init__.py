"""3-D boxes of known objects, followed through RGB-D images as they arrive. It needs no torch."""
