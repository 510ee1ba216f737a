"""The errors that models raise on purpose."""


class ModelError(ValueError):
    """Bad input: the message names the model, parameter or file, and the fix."""
