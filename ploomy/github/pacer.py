"""Keeps one installation under GitHub's secondary limits, which no header reports."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import StrEnum

WRITE_POINTS = 5
# The share of each limit that is kept for the writes that a person is waiting for.
KEPT_FOR_PEOPLE = 0.06

_kept = ContextVar("kept", default=0.0)


class Cost(StrEnum):
    """The kinds of request that GitHub's limits tell apart."""

    READ = "read"
    QUERY = "query"
    TOKEN = "token"
    WRITE = "write"
    # Only these three create content.
    CONTENT = "content"
    REVIEW_REPLY = "reply"
    SUB_ISSUE = "sub-issue"

    @property
    def is_write(self) -> bool:
        return self not in (Cost.READ, Cost.QUERY, Cost.TOKEN)

    @property
    def resource(self) -> str:
        return "graphql" if self is Cost.QUERY else "core"


_REPO = r"/repos/[^/]+/[^/]+"
_POSTS = {
    Cost.CONTENT: re.compile(rf"{_REPO}/(issues/\d+/comments|pulls)$"),
    Cost.REVIEW_REPLY: re.compile(rf"{_REPO}/pulls/\d+/comments/\d+/replies$"),
    Cost.SUB_ISSUE: re.compile(rf"{_REPO}/issues(/\d+/sub_issues)?$"),  # we open no other issues
    Cost.TOKEN: re.compile(r"/access_tokens$"),
    Cost.QUERY: re.compile(r"/graphql$"),
}


def cost_of(method: str, path: str) -> Cost:
    if method != "POST":
        return Cost.READ if method == "GET" else Cost.WRITE
    return next((cost for cost, pattern in _POSTS.items() if pattern.search(path)), Cost.WRITE)


@contextmanager
def leaving_room() -> Iterator[None]:
    """Requests made inside stop short of the limits."""
    before = _kept.set(KEPT_FOR_PEOPLE)
    try:
        yield
    finally:
        _kept.reset(before)


class Window:
    """A sliding window that holds up to `limit` points."""

    def __init__(self, seconds: float, limit: int) -> None:
        self._seconds = seconds
        self._limit = limit
        self._spent: deque[float] = deque()

    def delay(self, now: float, points: int = 1, kept: float = 0) -> float:
        self._slide(now)
        excess = len(self._spent) + points - self._limit + int(self._limit * kept)
        return self._spent[excess - 1] + self._seconds - now if excess > 0 else 0

    def load(self, now: float) -> float:
        self._slide(now)
        return min(len(self._spent) / self._limit, 1)

    def spend(self, now: float, points: int = 1) -> None:
        self._spent.extend([now] * points)

    def _slide(self, now: float) -> None:
        while self._spent and self._spent[0] <= now - self._seconds:
            self._spent.popleft()
        while self._spent and self._spent[-1] > now + self._seconds:
            self._spent.pop()  # the clock was set back


class Pacer:
    def __init__(self, on_spend: Callable[[float, Cost], None] = lambda *_: None) -> None:
        self._on_spend = on_spend
        # A second of margin, since GitHub counts a request when it arrives.
        points = Window(61, 885)  # of 900; the App's own few requests are paced apart
        self._minute, self._hour = Window(61, 79), Window(3601, 495)
        self._budgets = (points, self._minute, self._hour)
        write = [(points, WRITE_POINTS)]
        content = [*write, (self._minute, 1), (self._hour, 1)]
        self._charges = {
            Cost.READ: [(points, 1)],
            Cost.QUERY: [(points, 1)],
            Cost.TOKEN: write,
            Cost.WRITE: write,
            Cost.CONTENT: content,
            # GitHub refuses a quick run of either as abuse, so they go a second apart.
            Cost.REVIEW_REPLY: [*content, (Window(1, 1), 1)],
            Cost.SUB_ISSUE: [*content, (Window(1, 1), 1)],
        }

    def admit(self, now: float, cost: Cost) -> float:
        """Count a request and return 0, or return the seconds until there is room for it."""
        charges = self._charges[cost]
        delay = max(window.delay(now, points, _kept.get()) for window, points in charges)
        if not delay:
            self.charge(now, cost)
            self._on_spend(now, cost)
        return delay

    def charge(self, at: float, cost: Cost) -> None:
        for window, points in self._charges[cost]:
            window.spend(at, points)

    def load(self, now: float) -> float:
        """The used share of the fullest window, from 0 to 1."""
        return max(window.load(now) for window in self._budgets)
