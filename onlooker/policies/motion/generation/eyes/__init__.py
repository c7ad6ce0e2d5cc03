"""From one picture and its camera's pose to the things in view."""
