"""Show a robot a task, and it learns it."""
