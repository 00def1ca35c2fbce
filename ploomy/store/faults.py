"""What to tell the user when the database cannot be used. Ploomy never repairs or replaces it."""

from pathlib import Path

from ploomy.errors import PloomyError, StorageTrouble


def unusable(path: Path, error: Exception) -> PloomyError:
    code = getattr(error, "sqlite_errorname", "")
    if code == "SQLITE_FULL" or code.startswith("SQLITE_IOERR"):
        cause = f"The database {path} cannot be written: {error}."
        return StorageTrouble(cause, "Free some disk space; nothing is lost.")
    if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return StorageTrouble(f"The database {path} is locked.", "Close the program that holds it.")
    if code.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")):
        cause = f"The database {path} cannot be opened: {error}."
        return PloomyError(cause, "Check PLANNER_DB_PATH, and the file's permissions.")
    return PloomyError(
        f"The database {path} is damaged, or is not Ploomy's.",
        "Restore it from a backup, or move it and its -wal and -shm files aside: "
        "Ploomy then takes up each issue where it stands on GitHub.",
    )
