"""The exceptions whose messages users are meant to see."""


class InputError(ValueError):
    """Bad input or usage. The message names the place, what was found and what to do."""


class EngineError(Exception):
    """The engine is missing or failed. That is never the workbook's fault."""
