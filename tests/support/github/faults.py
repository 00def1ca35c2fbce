"""Scripted failures, and the rate limits."""

import re
from dataclasses import dataclass

from .wire import Dropped, Refusal, Response

SECONDARY = (
    "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."
)


@dataclass
class Fault:
    method: str
    path_regex: str
    status: int | None
    times: float
    applied: bool
    headers: dict | None
    message: str | None
    foreign: Response | None = None

    def matches(self, request):
        wanted = self.times > 0 and self.method.upper() in (request.method, "*")
        return wanted and re.search(self.path_regex, request.path)

    def response(self):
        if self.status is None:
            raise Dropped
        refusal = Refusal(self.status, self.message or "Server Error", self.headers)
        return self.foreign or refusal.response


@dataclass
class Limit:
    kind: str
    until: int
    retry_after: bool


@dataclass
class Window:
    reset: int
    used: int = 0


class RateLimits:
    """Each installation's hourly quota, and the limits that a test imposes. Times are epochs."""

    def __init__(self):
        self.imposed = []
        self._windows = {}

    def check(self, installation, now):
        limit = self._imposed_at(now)
        if not limit and self._window(installation, now).used < _quota(installation):
            return
        message = f"API rate limit exceeded for installation ID {installation.id}."
        if not limit:
            raise Refusal(403, message)
        headers = {"retry-after": limit.until - now} if limit.retry_after else {}
        raise Refusal(403, SECONDARY if limit.kind == "secondary" else message, headers)

    def charge(self, installation, now):
        self._window(installation, now).used += 1

    def headers(self, installation, now):
        quota, window = _quota(installation), self._window(installation, now)
        limit = self._imposed_at(now)
        if limit and limit.kind == "primary":
            window = Window(limit.until, quota)
        return {
            "x-ratelimit-limit": str(quota),
            "x-ratelimit-remaining": str(max(0, quota - window.used)),
            "x-ratelimit-reset": str(window.reset),
            "x-ratelimit-used": str(window.used),
            "x-ratelimit-resource": "core",
        }

    def _imposed_at(self, now):
        return next((limit for limit in self.imposed if now < limit.until), None)

    def _window(self, installation, now):
        if installation not in self._windows or self._windows[installation].reset <= now:
            self._windows[installation] = Window(now + 3600)
        return self._windows[installation]


def _quota(installation):
    repos = len(installation.repos)
    return min(12_500, 5000 + 50 * repos) if repos > 20 else 5000
