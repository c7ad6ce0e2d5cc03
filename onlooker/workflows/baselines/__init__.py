"""Teaching by the methods that ours is compared with, and the table of them all."""
