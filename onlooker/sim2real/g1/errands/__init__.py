"""From the G1's camera and an instruction to a plan, which runs once a person confirms it."""
