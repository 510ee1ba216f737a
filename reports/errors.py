"""The exception that `reports` raises for bad input."""


class ReportError(ValueError):
    """A file or request that cannot be used. The message names the cause and the fix."""
