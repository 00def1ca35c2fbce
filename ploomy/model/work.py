"""One version of a plan: who ordered it, what the agents were given, and what they wrote."""

from datetime import datetime
from typing import Literal

from ploomy.model.answers import Draft, Finding, Replacement, Verdict
from ploomy.model.citations import Check, Problem
from ploomy.model.evidence import Evidence, Trial
from ploomy.model.jobs import Request
from ploomy.model.roles import AgentName
from ploomy.model.usage import Usage, price
from ploomy.model.values import Value, digest


class Order(Value):
    by: str = ""
    at: datetime | None = None  # by GitHub's clock
    needs_label: bool = True
    insists: bool = False  # on a plan, where the planner thought that none was needed
    changes: tuple[Request, ...] = ()  # not empty in a revision
    from_terminal: bool = False  # `ploomy publish` brought it finished, so no agent works on it


class LinkedIssue(Value):
    title: str
    body: str
    open: bool
    frozen: bool = False  # an outsider's, so it is not read again for a revision


class Materials(Value):
    """What the conversation points to. None marks what could not be read."""

    issues: dict[int, LinkedIssue | None] = {}
    images: dict[str, str | None] = {}  # URL to file name
    files: dict[str, str | None] = {}  # URL to text
    recent: dict[int, str] | None = None  # the titles of other issues
    absent: tuple[str, ...] | None = None  # what the checkout lacks

    def plus(self, more: "Materials") -> "Materials":
        return Materials(
            issues=self.issues | more.issues,
            images=self.images | more.images,
            files=self.files | more.files,
            recent=self.recent if more.recent is None else more.recent,
            absent=self.absent if more.absent is None else more.absent,
        )

    def frozen(self) -> "Materials":
        """What outlasts a version."""
        return Materials(
            issues={n: each for n, each in self.issues.items() if each and each.frozen}
        )


class Given(Value):
    materials: Materials = Materials()
    previous: str | None = None  # the plan that the planner starts from; None until it is read
    tests: str = ""  # the patch that stood beside it
    heard: frozenset[str] = frozenset()  # marks of all that the planner's last prompt held
    left_out: tuple[str, ...] = ()


class Session(Value):
    """An agent's conversation, and the commit that it has read."""

    id: str
    commit: str
    agent: AgentName = "claude"  # as it always was in earlier releases


class Written(Value):
    """A draft or final plan, and the check of its citations."""

    text: str = ""  # as the planner edits it; see text/manuscript.py. Earlier releases stored none.
    base: str = ""  # in a revision, the text that the edits started from
    draft: Draft  # what `text` says
    check: Check | None = None
    repaired: bool = False
    # Citation problems already shown to the planner; they start no second repair.
    told: tuple[Problem, ...] = ()
    unapplied: tuple[Replacement, ...] = ()
    resent: bool = False  # those edits have been sent back once


class Reviewed(Value):
    version: int = 1
    findings: tuple[Finding, ...]
    by: AgentName
    planner: AgentName = "claude"  # as it always was in earlier releases
    stand_in_reason: str = ""  # why the planner reviewed, where another agent was to
    unverified: tuple[str, ...] = ()
    read_code: bool = True
    verdicts: dict[str, Verdict] = {}
    not_seen: tuple[str, ...] = ()  # by the planner; filled in on delivery

    def withheld(self, why: str) -> "Reviewed":
        """Without any of the models' words, which may hold a secret."""
        return self.but(
            findings=tuple(
                each.but(problem=why, evidence="", suggestion="") for each in self.findings
            ),
            unverified=(why,) if self.unverified else (),
            verdicts={name: each.but(reason="") for name, each in self.verdicts.items()},
        )

    @property
    def taken(self) -> int:
        verdicts = (self.verdicts.get(finding.id) for finding in self.findings)
        return sum(bool(each and each.decision != "reject") for each in verdicts)


class Published(Value):
    """Where a version went: to a commit on the plan branch or, if that was refused, to comments."""

    url: str | None = None
    commit: str | None = None
    refusal: str | None = None
    remedy: str = "let the App write to `ploomy/*`"  # for the refusal, as the end of a sentence
    parts: tuple[str, ...] = ()
    at: datetime | None = None


class ReviewerTrouble(Value):
    """What has kept the reviewer from reviewing this version."""

    agent: AgentName = "codex"  # as it always was in earlier releases
    cause: str
    since: datetime
    lasting: bool


class Spent(Value):
    runs: int = 0
    checks: int = 0  # among those runs; they have a cap of their own
    cost: float = 0
    seconds: float = 0
    models: tuple[str, ...] = ()
    unpriced: dict[AgentName, Usage] = {}  # of the agents that report no cost

    @property
    def price(self) -> str:
        return price(self.cost, self.unpriced) or "no cost reported"


class Tries(Value):
    """What has been repeated, which the rules put a bound to."""

    failures: int = 0  # in a row
    reruns: int = 0  # of a phase, for an outsider's news
    replies: int = 0  # to maintainers' commands
    replies_to_author: int = 0
    secrets: tuple[str, ...] = ()  # what push protection found, each time
    reviewer: ReviewerTrouble | None = None
    forgiven: Spent = Spent()  # what had been spent when a maintainer last lifted the cap


class Work(Value):
    version: int = 1
    order: Order = Order()
    branch: str | None = None
    commit: str | None = None
    beneath: str | None = None  # as in `Source`
    given: Given = Given()
    sessions: dict[str, Session] = {}  # by conversation
    questions: Literal["any", "after review", "none"] = "any"  # which may still be asked
    reply: str | None = None  # in place of a plan
    cases: tuple[str, ...] | None = None
    evidence: Evidence | None = None
    draft: Written | None = None
    changes: tuple[str, ...] = ()  # the planner's account of a revision
    replies: dict[int, str] = {}  # to line comments, by their place in the order's changes, from 1
    review: Reviewed | None = None
    edited_since_review: bool = False  # by hand, in the terminal that it came from
    final: Written | None = None
    document: str = ""  # the file, stored before it is sent so that a repeat sends the same
    published: Published | None = None
    spent: Spent = Spent()
    tries: Tries = Tries()

    @property
    def trial(self) -> Trial | None:
        """The tests that go with the final text."""
        it, final = self.evidence, self.final
        return it.trial if it and final and it.aligned_with == digest(final.text) else None

    @property
    def heard(self) -> frozenset[str]:
        """Anything else is news. While the fault is in doubt, that is for the tests' writer."""
        doubt = self.evidence.doubt if self.evidence else None
        return doubt.heard if doubt else self.given.heard

    @property
    def problems(self) -> tuple[Problem, ...]:
        """Those of the latest text."""
        written = self.final or self.draft
        return written.check.problems if written and written.check else ()
