"""The one exception that users are meant to see."""


class InputError(ValueError):
    """Bad input or usage. The message names the place, what was found and what to do."""
