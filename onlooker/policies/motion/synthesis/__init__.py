"""G1 motions made from nothing: footsteps and gestures, balanced and solved for joints."""
