"""Cuts a text or a list to a limit, and says so."""

from collections.abc import Sequence

CUT = "\n[cut for length]"
MAX_NAMED = 50


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + CUT


def named(paths: Sequence[str], unlisted: int = 0) -> tuple[str, ...]:
    """The first of the files that were not read, and how many more there are."""
    more = len(paths[MAX_NAMED:]) + unlisted
    return (*paths[:MAX_NAMED], f"{more:,} more") if more else tuple(paths)


def printable(text: str) -> str:
    return "".join(each if each.isprintable() else "?" for each in text)
