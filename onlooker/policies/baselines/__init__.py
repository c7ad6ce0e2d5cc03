"""The policies and pay of the methods that ours is compared with."""
