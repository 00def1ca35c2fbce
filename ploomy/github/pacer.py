"""Keeps one installation under GitHub's secondary limits, which no header reports."""

from collections import deque

WRITE_POINTS = 5
BUSY_WRITES = 20


class Window:
    """A sliding window that holds up to `limit` points."""

    def __init__(self, seconds: float, limit: int) -> None:
        self._seconds = seconds
        self._limit = limit
        self._spent: deque[float] = deque()

    def delay(self, now: float, points: int = 1, limit: int | None = None) -> float:
        while self._spent and self._spent[0] <= now - self._seconds:
            self._spent.popleft()
        while self._spent and self._spent[-1] > now + self._seconds:
            self._spent.pop()  # the clock was set back
        excess = len(self._spent) + points - (limit or self._limit)
        return self._spent[excess - 1] + self._seconds - now if excess > 0 else 0

    def spend(self, now: float, points: int = 1) -> None:
        self._spent.extend([now] * points)


class Pacer:
    def __init__(self) -> None:
        # A second of margin, since GitHub counts a request when it arrives.
        self._points = Window(61, 799)
        self._writes = Window(61, 69)
        self._hourly_writes = Window(3601, 449)

    def admit(self, now: float, *, write: bool) -> float:
        """Count a request and return 0, or return the seconds until there is room for it."""
        charges = [(self._points, WRITE_POINTS if write else 1)]
        if write:
            charges += [(self._writes, 1), (self._hourly_writes, 1)]
        delay = max(window.delay(now, points) for window, points in charges)
        if not delay:
            for window, points in charges:
                window.spend(now, points)
        return delay

    def until_quiet(self, now: float) -> float:
        """Seconds until a write that can wait, such as a status edit, crowds out no other."""
        return max(
            self._writes.delay(now, limit=BUSY_WRITES + 1),
            self._hourly_writes.delay(now, limit=350),
        )
