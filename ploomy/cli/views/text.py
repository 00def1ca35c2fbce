"""Other people's text made safe for a terminal, and the words for times and amounts."""

import unicodedata
from collections.abc import Sequence
from datetime import datetime, timedelta

# Persian, Indic scripts and emoji need the two joiners.
_KEPT = "\n\t\u200c\u200d"
_UNSEEN = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def plain(text: str) -> str:
    """The text without control, bidi or invisible characters. Newlines and tabs stay.

    Square brackets stay too, so give it to Rich as `Text`, or with `markup=False`.
    """
    if text.isprintable():
        return text
    return "".join(c for c in text if c in _KEPT or unicodedata.category(c) not in _UNSEEN)


def one_line(text: str) -> str:
    return " ".join(plain(" ".join(text.split())).split())


def listed(names: Sequence[str], most: int = 3) -> str:
    if len(names) > most:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def dollars(amount: float) -> str:
    return f"${amount:,.2f}"


def span(length: timedelta) -> str:
    seconds = max(0, int(length.total_seconds()))
    for unit, size, start in (("d", 86400, 2), ("h", 3600, 2), ("m", 60, 2)):
        if seconds >= size * start:
            return f"{seconds // size}{unit}"
    return f"{seconds}s"


def moment(at: datetime, now: datetime) -> str:
    """Local time, with the year where it is not this one."""
    local = at.astimezone()
    return local.strftime("%b %d %H:%M" if local.year == now.astimezone().year else "%F %H:%M")
