"""The one error that reaches users."""


class InputError(ValueError):
    """Input that cannot be analyzed. The message is one sentence that names the cause."""
