"""The errors that reach users."""


class InputError(ValueError):
    """Input that cannot be analyzed. The message is one sentence that names the cause."""


class NotAnimatedError(InputError):
    """The file is valid but holds no animated armature. A project may allow such files."""


class CannotFix(InputError):  # noqa: N818 - a refusal, with its reason as the message
    """The fix does not apply here. Nothing was changed."""
