"""Waiting that is nobody's failure: for a service, a cap or a person."""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Literal, Self

from ploomy.model.outcomes import Paused
from ploomy.model.values import Value

LONGEST_BACKOFF = 300
SHORTEST_USAGE_WINDOW = timedelta(hours=5)
# A pause that nobody has tested for this long says nothing about the service any more.
FORGOTTEN_AFTER = timedelta(minutes=10)

Service = Literal["claude", "codex", "github", "user", "extra-usage"]
HoldKind = Literal[
    Service, "label", "owner", "edited", "plan-cap", "daily-cap", "config", "repository"
]


class Hold(Value):
    """Why one plan is not moving."""

    kind: HoldKind
    cause: str
    remedy: str = ""
    until: datetime | None = None
    needs_person: bool = False
    public: str = ""  # what an issue is told; see model/trouble.py

    @classmethod
    def for_maintainers(cls, kind: HoldKind, cause: str, remedy: str) -> Self:
        """One that waits until it is put right from the issue or the repository."""
        public = f"{cause} {remedy}"
        return cls(kind=kind, cause=cause, remedy=remedy, needs_person=True, public=public)


class Pause(Value):
    """A service that cannot be used. It is tried again at `retry_at`."""

    hold: Hold
    since: datetime
    retry_at: datetime
    attempts: int = 0

    def holds(self, now: datetime) -> bool:
        """No backoff is longer than the longest, unless the clock has been set back."""
        left = (self.retry_at - now).total_seconds()
        return left > 0 and (self.hold.until is not None or left <= LONGEST_BACKOFF)


def after(moment: datetime, delay: timedelta, now: datetime) -> datetime:
    """When a short delay ends. It is over if the clock has since been set further back."""
    return moment + delay if moment <= now + delay else now


def backoff(attempts: int) -> timedelta:
    """1, 2, 4… seconds, up to five minutes."""
    return timedelta(seconds=min(2 ** min(attempts, 10), LONGEST_BACKOFF))


def extend(pause: Pause | None, service: Service, fault: Paused, now: datetime) -> Pause:
    reset = fault.until if fault.until and fault.until > now else None
    hold = Hold(
        kind=service,
        cause=fault.cause,
        remedy=fault.remedy,
        until=reset,
        needs_person=fault.kind in ("login", "unusable"),
        public=fault.public,
    )
    if pause is None or now > pause.retry_at + FORGOTTEN_AFTER:
        return Pause(hold=hold, since=now, retry_at=reset or now + backoff(0))
    # Runs that fail side by side are one attempt.
    attempts = pause.attempts + (now >= pause.retry_at)
    return pause.but(hold=hold, attempts=attempts, retry_at=reset or now + backoff(attempts))


def until_reset(extra_usage: Paused, now: datetime) -> Pause:
    """Never probed, since a try would be paid for."""
    known = extra_usage.until and extra_usage.until > now
    fault = extra_usage if known else replace(extra_usage, until=now + SHORTEST_USAGE_WINDOW)
    return extend(None, "extra-usage", fault, now)


def paused_by_user(now: datetime) -> Pause:
    hold = Hold(
        kind="user",
        cause="Ploomy is paused on its machine.",
        remedy="Run `ploomy resume` there to go on.",
    )
    return Pause(hold=hold, since=now, retry_at=now)
