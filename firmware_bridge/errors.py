"""Errors that a user can act on. Each message is one line that names the cause."""


class PenproofError(Exception):
    """The base of every error that the commands report without a traceback."""


class UnusableSignature(PenproofError, ValueError):
    """A file or capture that cannot be scored. It asks for another try and is never a reject."""
