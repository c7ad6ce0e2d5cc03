"""What all parts share. Needs numpy only, and runs on Python 3.10."""
