class Error(Exception):
    """The job could not be done. The message names the cause."""


class BadInputError(Error, ValueError):
    """The kernel, the problem or an argument is wrong."""


class UnavailableError(Error):
    """The daemon cannot be reached, or cannot take the request now."""


class DoubtWarning(UserWarning):
    """The chosen config's results may be wrong. The message says why."""


class NotTunedWarning(UserWarning):
    """The plan runs the default config, for want of a daemon or of time."""
