"""From a picture and a sentence to a human motion."""
