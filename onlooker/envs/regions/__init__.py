"""MAGICAL's MatchRegions, batched: a robot brings blocks to the region of their colour."""
