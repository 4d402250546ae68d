"""The error that all bad input raises."""


class SpecError(ValueError):
    """A spec, file or argument is wrong. The message names the cause and, if it can, the fix."""
