"""What it means for one plan when a step could not be carried out."""

import logging
from dataclasses import dataclass
from datetime import datetime

from ploomy.checkouts import GitFailed, Unreachable
from ploomy.daemon.channel import IssueGone, RepoMissing
from ploomy.github.errors import RateLimited, Rejected, Unavailable
from ploomy.model.pauses import Hold, backoff
from ploomy.model.plan import Plan
from ploomy.model.states import QUEUED_OR_WORKING, UNDER_WAY
from ploomy.rules import lifecycle
from ploomy.rules.jobs import unexplained

QUIET_ATTEMPTS = 2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Setback:
    plan: Plan
    retry_at: datetime | None = None


def setback(plan: Plan, error: Exception, cause: str, attempts: int, now: datetime) -> Setback:
    """`cause` is the error's text, redacted. `attempts` counts the setbacks just before it."""
    later = now + backoff(attempts)
    match error:
        case IssueGone():
            return Setback(lifecycle.end(plan, cause, now).but(stamp="gone"))
        case RepoMissing():
            remedy = "Put that right on GitHub and the plan goes on, or run `ploomy cancel`."
            hold = _repository(f"Ploomy cannot use this repository: {cause}.", remedy)
            return Setback(_held(plan, hold), later)
        case Rejected():
            remedy = "Check that the issue is not locked, and run `ploomy doctor`."
            hold = _repository(f"GitHub refused a request: {cause}.", remedy)
            return Setback(_held(plan, hold) if attempts or not error.moved else plan, later)
        case RateLimited(retry_at=until):
            return Setback(_held(plan, Hold(kind="github", cause=cause, until=until)), until)
        case Unavailable(retry_at=until):
            hold = Hold(kind="github", cause=cause)
            shown = _held(plan, hold) if attempts >= QUIET_ATTEMPTS else plan
            return Setback(shown, until or later)
        case Unreachable():
            log.debug("%s: %s", plan.name, cause)
            hold = Hold(kind="github", cause="The code cannot be fetched from GitHub just now.")
            return Setback(_held(plan, hold) if attempts >= QUIET_ATTEMPTS else plan, later)
        case GitFailed():
            cause, remedy = f"git could not check out the code: {cause}", "Run `ploomy doctor`."
        case _:
            log.error("%s: unexpected error", plan.name, exc_info=error)
            cause = f"Ploomy met an unexpected error ({type(error).__name__})."
            remedy = "The details are in `ploomy service logs`."
    if plan.asks and plan.state not in QUEUED_OR_WORKING:
        if attempts < QUIET_ATTEMPTS:
            return Setback(plan, later)
        return Setback(unexplained(plan, cause, remedy), now)
    return Setback(lifecycle.fail(plan, cause, remedy, now), later)


def _repository(cause: str, remedy: str) -> Hold:
    return Hold(kind="repository", cause=cause, remedy=remedy, needs_person=True)


def _held(plan: Plan, hold: Hold) -> Plan:
    return plan.but(hold=hold) if plan.state in UNDER_WAY else plan
