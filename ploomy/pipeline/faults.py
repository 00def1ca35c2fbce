"""What it means for one plan when a step could not be carried out."""

import logging
from datetime import datetime

from ploomy.checkouts import GitFailed, Unreachable
from ploomy.github.errors import RateLimited, Rejected, Unavailable
from ploomy.model.outcomes import Failed
from ploomy.model.pauses import Hold, backoff
from ploomy.model.plan import Plan
from ploomy.model.results import Blocked, Broke, IssueGone, Result, SendFailed
from ploomy.model.writes import Write
from ploomy.pipeline.channel import Gone, OutOfReach
from ploomy.rules.sending import SETTLE
from ploomy.text.filter import Filter

QUIET_ATTEMPTS = 2

log = logging.getLogger(__name__)


def explain(
    error: Exception, clean: Filter, attempts: int, now: datetime
) -> tuple[Result | None, datetime | None]:
    """The result, and when to try again. `attempts` counts the errors just before this one."""
    cause, later = clean.redact(str(error)), now + backoff(attempts)
    lasting = attempts >= QUIET_ATTEMPTS
    # Git's words can name the proxy, so they go to the log and not to the issue.
    unshown = isinstance(error, Unreachable | GitFailed) and attempts == QUIET_ATTEMPTS
    log.log(logging.WARNING if unshown else logging.DEBUG, "%s", cause)
    match error:
        case Gone():
            return IssueGone(cause), None
        case OutOfReach():
            remedy = "Put that right on GitHub and the plan goes on, or run `ploomy cancel`."
            return _repository(f"Ploomy cannot use this repository: {cause}.", remedy), later
        case Rejected():
            cause = f"GitHub refused a request: {cause.rstrip('.')}."
            unlock = "Check that the issue is not locked"
            refused = _repository(
                cause, f"{unlock}, and run `ploomy doctor`.", f"{cause} {unlock}."
            )
            return refused if attempts or not error.moved else None, later
        case RateLimited(retry_at=until):
            return Blocked(Hold(kind="github", cause=cause, until=until)), until
        case Unavailable(retry_at=until, remedy=remedy):
            hold = Hold(kind="github", cause=cause, remedy=remedy)
            return Blocked(hold) if lasting else None, until or later
        case Unreachable():
            hold = Hold(kind="github", cause="The code cannot be fetched from GitHub just now.")
            return Blocked(hold) if lasting else None, later
        case GitFailed():
            what = "git could not check out the code"
            fault = Failed(f"{what}: {cause}", "Run `ploomy doctor`.", public=f"{what}.")
            return Broke(fault, lasting), later
    log.error("Unexpected error", exc_info=error)
    cause = f"Ploomy met an unexpected error ({type(error).__name__})."
    return Broke(Failed(cause, "The details are in `ploomy service logs`."), lasting), later


def failed_send(
    error: Rejected | Unavailable, write: Write, plan: Plan, clean: Filter, now: datetime
) -> SendFailed:
    earlier = plan.outbox.attempts.get(write.key)
    result, retry_at = explain(error, clean, earlier.failures if earlier else 0, now)
    return SendFailed(write, retry_at or now, result.hold if isinstance(result, Blocked) else None)


def unstored_failure(error: Rejected | Unavailable, now: datetime) -> Exception:
    """A reply on an issue with no plan is looked for before it is repeated, or else given up."""
    if isinstance(error, Rejected):
        return Gone(str(error))
    return Unavailable(error.cause, max(error.retry_at or now, now + 3 * SETTLE), error.remedy)


def _repository(cause: str, remedy: str, public: str = "") -> Blocked:
    hold = Hold(kind="repository", cause=cause, remedy=remedy, needs_person=True, public=public)
    return Blocked(hold)
