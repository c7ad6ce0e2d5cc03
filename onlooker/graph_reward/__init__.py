"""From scene graphs to stages and a dense reward."""
