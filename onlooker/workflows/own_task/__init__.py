"""A task that Onlooker knows only from the user's recordings."""
