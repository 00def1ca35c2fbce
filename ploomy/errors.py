"""The one kind of error that ends a command with a message instead of a traceback."""

import errno


class PloomyError(Exception):
    """Something the user can put right: what is wrong, and what to do about it."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy


def stops_everything(error: Exception) -> bool:
    """Whether no plan can go on, rather than just the one that met this."""
    disk = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EROFS)
    return disk or isinstance(error, PloomyError)
