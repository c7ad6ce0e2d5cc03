"""The errors that a user can act on."""


class OnlookerError(Exception):
    """Something the user can put right. The message names the cause and the way out."""
