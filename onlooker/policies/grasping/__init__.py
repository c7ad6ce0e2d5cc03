"""Taking any mug by its handle, seen and done in the mug's own frame."""
