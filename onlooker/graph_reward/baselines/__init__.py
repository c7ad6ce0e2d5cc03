"""Published rewards from demonstrations, rebuilt to be run beside ours."""
