"""MAGICAL's MatchRegions, batched: a wheeled robot pushes blocks into the region of their colour."""
