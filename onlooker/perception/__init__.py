"""From videos to stored demonstrations with scene graphs."""
