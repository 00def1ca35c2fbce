"""A version that has been published, and what has become of it since."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal, Self

from ploomy.model.answers import Draft
from ploomy.model.decisions import Decision
from ploomy.model.jobs import Checkup
from ploomy.model.last_check import LastCheck
from ploomy.model.values import Value
from ploomy.model.work import Published, Reviewed


class PlannedFile(Value):
    path: str
    action: str
    blob: str | None


class Drift(Value):
    path: str
    change: Literal["changed", "symbol gone", "renamed or deleted", "created"]
    symbol: str | None = None
    line: int | None = None  # at the plan's commit, where the cited code has no name

    def described(self, code: Callable[[str], str] = str) -> str:
        """Which file, and what has become of it. `code` sets off a name."""
        what: str = self.change
        if self.symbol:
            what = f"{code(self.symbol)} {'changed' if what == 'changed' else 'is gone'}"
        elif self.line:
            what = f"the code at line {self.line} changed"
        return f"{code(' '.join(self.path[-200:].split()))} ({what})"


class Pull(Value):
    """A pull request that names the issue, or one of its steps."""

    number: int
    url: str
    head: str
    merged: bool
    files: tuple[str, ...] | None  # of a merged one, where GitHub will list them
    updated_at: datetime | None = None


class PlanPull(Value):
    """The pull request of the plan's own branch."""

    number: int
    open: bool = True
    updated_at: datetime | None = None


class Approval(Value):
    """Of the delivered version. The key names the command, the tick or the review that gave it."""

    key: str
    by: str
    at: datetime  # by GitHub's clock
    commit: str
    text: str


class Delivery(Value):
    """The latest delivered version. One found on the issue has no commit, files or text."""

    version: int
    asked_at: datetime | None = None
    published: Published = Published()
    branch: str | None = None
    commit: str | None = None
    beneath: str | None = None
    text: str = ""
    tests: str = ""  # the patch that goes with it; see text/tests_patch.py
    evidence: str = ""  # what running them showed, in a sentence or two
    by_hand: bool = False  # a person has written this version
    earlier: dict[int, str] = {}  # the texts of other versions
    acted_on: bool = False  # handed off, or checked against
    draft: Draft | None = None
    confirmed: tuple[Decision, ...] = ()  # of its choices; a revision has them under Decided
    request: str = ""  # where a maintainer wrote it
    reviews: tuple[Reviewed, ...] = ()  # of this version and those before it
    files: tuple[PlannedFile, ...] = ()
    drift: tuple[Drift, ...] = ()
    compared: dict[str, str] = {}  # by path, the base branch's blob that was last read for `drift`
    pulls: tuple[Pull, ...] = ()  # those that say they close the issue
    checkups: dict[int, Checkup] = {}  # the latest, by pull request
    branch_head: str | None = None  # of the plan's own branch, as last seen
    unread_push: bool = False
    request_digest: str = ""  # of the issue's title and body, as the planner had them
    request_changed: bool = False
    plan_pull: PlanPull | None = None
    approval: Approval | None = None
    withdrawn: str = ""  # the key of the last approval that was taken back
    rejected: str = ""  # who turned it down
    last_check: LastCheck | None = None
    sub_issues: dict[int, Literal["open", "done", "dropped"]] = {}
    step_pulls: tuple[Pull, ...] = ()  # those that close a sub-issue
    other_pulls: tuple[Pull, ...] = ()  # those that only name either, or have been checked

    @property
    def work_pulls(self) -> tuple[Pull, ...]:
        """Those on which `/ploomy check` is heard."""
        return (*self.other_pulls, *self.step_pulls, *self.pulls)

    @property
    def stale_paths(self) -> list[str]:
        return list(dict.fromkeys(each.path for each in self.drift))

    @property
    def steps_done(self) -> tuple[int, int] | None:
        states = list(self.sub_issues.values())
        return (states.count("done"), len(states)) if states else None

    @property
    def announcement_key(self) -> str:
        return f"v{self.version}-summary"

    def is_in_merge(self, merged_at: datetime | None, head: str) -> bool:
        """Whether a merge of the plan's own branch held this version, and not an earlier one."""
        since = self.published.at or self.asked_at
        is_earlier = since and merged_at and merged_at < since.replace(microsecond=0)
        return merged_at is not None and (head == self.published.commit or not is_earlier)

    def unapproved(self) -> Self:
        return self.but(approval=None, withdrawn=self.approval.key) if self.approval else self

    @property
    def texts(self) -> dict[int, str]:
        return self.earlier | ({self.version: self.text} if self.text else {})
