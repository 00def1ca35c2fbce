"""The one kind of error that ends a command with a message instead of a traceback."""

import errno


class PloomyError(Exception):
    """Something the user can put right: what is wrong, and what to do about it."""

    def __init__(self, cause: str, remedy: str, public: str = "") -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy
        self.public = public  # what an issue is told; see model/trouble.py


class StorageTrouble(PloomyError):
    """The database is locked, or its disk is full."""


def may_pass(error: Exception) -> bool:
    full = isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)
    return full or isinstance(error, StorageTrouble)


def stops_everything(error: Exception) -> bool:
    """Whether no plan can go on, rather than just the one that met this."""
    read_only = isinstance(error, OSError) and error.errno == errno.EROFS
    return may_pass(error) or read_only or isinstance(error, PloomyError)
