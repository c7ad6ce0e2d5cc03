"""A scene to practise in, rebuilt from the demonstrations' scene graphs and kept as MJCF."""
