"""A mug's frame from depth images, with numpy and scipy only."""
