"""Errors that a user can act on. Each message is one line: the file, the cause and the remedy."""


class SresolveError(Exception):
    """The work failed, or its input cannot be used."""

    exit_code = 1


class SettingsError(SresolveError, ValueError):
    """An option or argument has a value that makes no sense."""

    exit_code = 2
