"""Recorded clips: a sentence, the human motion that it describes, and a first-person image."""
