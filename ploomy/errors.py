"""The one kind of error that ends a command with a message instead of a traceback."""


class PloomyError(Exception):
    """Something the user can put right: what is wrong, and what to do about it."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy
