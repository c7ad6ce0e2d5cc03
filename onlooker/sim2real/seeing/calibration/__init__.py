"""Hand-eye calibration from views of a printed board, for a fixed camera or one on the wrist."""
