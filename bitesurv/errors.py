"""The failures that a user is told about in words, and not with a traceback."""


class InputError(Exception):
    """A wrong call or unreadable input. The message names the cause. Exit status 2."""


class IncompleteError(Exception):
    """Work that was begun could not be finished. The message says what is left. Exit status 1."""
