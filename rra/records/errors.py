"""The one error that bad input raises."""


class RraError(Exception):
    """Bad input: the message says what and where, and `hint` what to do next."""

    def __init__(self, message: str, *, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
