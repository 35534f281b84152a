"""What sweepq raises."""


class Error(Exception):
    """Bad input or set-up. The message says where, what is wrong and what to do."""

    __module__ = "sweepq"
