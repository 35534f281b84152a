"""What sweepq raises."""


class Error(Exception):
    """Bad input or set-up. The message says where, what is wrong and what to do."""

    __module__ = "sweepq"


class CallError(Error):
    """A function neither returned nor raised anything that can be raised here.

    It was killed or stopped, or it could not start. The message says which, and ends with its log.
    """

    __module__ = "sweepq"


class RemoteTraceback(Exception):  # noqa: N818 - It is never raised.
    """The `__cause__` of an exception that a function raised elsewhere."""
