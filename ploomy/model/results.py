"""Everything that can happen to a plan. rules/apply.py says what each does to it."""

from datetime import datetime
from typing import NamedTuple

from ploomy.model.answers import Draft
from ploomy.model.citations import Check
from ploomy.model.delivery import Delivery
from ploomy.model.jobs import Checkup, Request, Run
from ploomy.model.outcomes import Failed, Report
from ploomy.model.pauses import Hold
from ploomy.model.roles import AgentName
from ploomy.model.steps import Update
from ploomy.model.thread import Comment
from ploomy.model.work import Materials, Published
from ploomy.model.writes import Write


class Sending(NamedTuple):
    """From now on the write may have landed."""

    write: Write


class SendFailed(NamedTuple):
    write: Write
    retry_at: datetime
    hold: Hold | None


class UnseenText(NamedTuple):
    """Nothing was committed: the file holds text that the planner has not seen."""

    text: str
    tests: str = ""


class SecretFound(NamedTuple):
    """Nothing was committed: push protection found secrets of these kinds."""

    kinds: str
    in_tests: bool = False


FileOutcome = Published | UnseenText | SecretFound


class Refused(NamedTuple):
    """GitHub will not take this write, however often it is sent."""

    reason: str


# A comment as it now stands on the issue, or the number of a new issue or pull request, or 0.
Delivered = Comment | int | FileOutcome | Refused


class Receipt(NamedTuple):
    write: Write
    outcome: Delivered


class Rendered(NamedTuple):
    text: str


class AgentUnusable(NamedTuple):
    agent: AgentName


class CommitLost(NamedTuple):
    commit: str


class Gathered(NamedTuple):
    materials: Materials


class Checked(NamedTuple):
    draft: Draft
    check: Check


class RunStarted(NamedTuple):
    run: Run


class RunEnded(NamedTuple):
    run: Run
    report: Report
    seconds: float


class Retry(NamedTuple):
    """`ploomy retry` or, with `resume`, the same `ploomy plan` again."""

    resume: bool = False


class Cancel(NamedTuple):
    because: str


class Revise(NamedTuple):
    request: Request


class Edited(NamedTuple):
    """A person has written the next version themselves."""

    text: str
    check: Check | None = None  # of its citations, where a checkout was at hand


class GoAhead(NamedTuple):
    """The person takes the recommended answers."""


class ActedOn(NamedTuple):
    """In a terminal, this version was handed off, or work was checked against it."""

    version: int
    check: Checkup | None = None


class Swept(NamedTuple):
    """Failures are tried again after a number of sweeps."""

    sweeps: int = 1


class Followed(NamedTuple):
    """What a look at the code and the pull requests has found."""

    before: Delivery
    after: Delivery

    @property
    def is_news(self) -> bool:
        """A file that was compared and made no difference is no reason to read the issue."""
        return self.before.but(compared=self.after.compared) != self.after


class IssueGone(NamedTuple):
    because: str


class Blocked(NamedTuple):
    """A step could not be taken, and will be tried again."""

    hold: Hold


class Broke(NamedTuple):
    """A step went wrong in a way that waiting may not mend."""

    fault: Failed
    repeatedly: bool


OfWrite = Sending | SendFailed | Receipt
OfStep = Update | Rendered | AgentUnusable | CommitLost | Gathered | Checked
Typed = Retry | Cancel | Revise | Edited | GoAhead | ActedOn
FromOutside = Typed | Swept | Followed | IssueGone | Blocked | Broke
Result = OfWrite | OfStep | RunStarted | RunEnded | FromOutside
