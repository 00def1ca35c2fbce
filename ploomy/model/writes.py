"""Everything that Ploomy writes to GitHub. Each write is made once, under its key.

A comment hides its key, and is found again by it. Its words are in the template named after its
kind, in comments/.
"""

from typing import Annotated, Literal

from pydantic import Field

from ploomy.model.jobs import Checkup
from ploomy.model.thread import STATUS_KEY
from ploomy.model.values import Value

Reason = Literal[
    "help", "unknown", "maintainers-only", "writers-only", "closed", "nothing-running",
    "nothing-to-retry", "no-plan", "no-question", "under-way", "superseded", "no-branch",
    "needs-permission", "no-pull", "pull-unread", "too-large", "already-split", "no-steps",
    "holds-code", "on-pull", "pull-unknown",
    "approved", "label-taken", "turned-down", "no-option", "old-box", "followed",
]  # fmt: skip
# Comments that the planner has not seen. None stands for an edit or a tick.
Late = tuple[int | None, ...]


class _Keyed(Value):
    key: str


class PostStatus(_Keyed):
    kind: Literal["status"] = "status"
    key: str = STATUS_KEY


class EditStatus(_Keyed):
    kind: Literal["status_edit"] = "status_edit"
    # Digests of what it is to show, and of the body that it replaces.
    facts: str
    replaces: str


class Questions(_Keyed):
    kind: Literal["questions"] = "questions"


class Reminder(_Keyed):
    kind: Literal["reminder"] = "reminder"


class Part(_Keyed):
    """A piece of a plan whose branch was refused."""

    kind: Literal["part"] = "part"
    number: int
    text: str


class Summary(_Keyed):
    kind: Literal["summary"] = "summary"
    late: Late = ()


class Announcement(_Keyed):
    """Of a version that was found on the branch, such as a person's edit."""

    kind: Literal["announcement"] = "announcement"
    version: int
    commit: str
    previous: str | None  # the commit of the version before
    by_hand: bool
    only_tests: bool = False  # the plan's text is as it was
    older_tests: bool = False


class Answer(_Keyed):
    """In place of a plan."""

    kind: Literal["answer"] = "answer"
    text: str
    late: Late = ()


class Failure(_Keyed):
    kind: Literal["failure"] = "failure"
    text: str


class PauseNotice(_Keyed):
    kind: Literal["pause"] = "pause"


class SecretNotice(_Keyed):
    kind: Literal["secret"] = "secret"
    kinds: str


class Reply(_Keyed):
    kind: Literal["reply"] = "reply"
    reason: Reason
    to_outsider: bool = False  # the issue's author, who is no maintainer


class Mistyped(_Keyed):
    kind: Literal["mistyped"] = "mistyped"
    verb: str


class ReviewLink(_Keyed):
    kind: Literal["review_link"] = "review_link"
    pull: int


class WhichPull(_Keyed):
    kind: Literal["which_pull"] = "which_pull"
    pulls: tuple[int, ...]


class RefusalNotice(_Keyed):
    kind: Literal["refusal"] = "refusal"
    reason: str


class Explanation(_Keyed):
    kind: Literal["explanation"] = "explanation"
    text: str


class Unanswered(_Keyed):
    kind: Literal["unanswered"] = "unanswered"
    text: str


class SplitDone(_Keyed):
    kind: Literal["split"] = "split"
    steps: tuple[str, ...]  # the keys of its sub-issues, in order


class React(_Keyed):
    kind: Literal["reaction"] = "reaction"
    comment: int | None  # None for the issue itself


class CommitPlan(_Keyed):
    kind: Literal["file"] = "file"
    text: str
    tests: str = ""


class AddLabel(_Keyed):
    kind: Literal["label"] = "label"
    name: str


class RemoveLabel(_Keyed):
    kind: Literal["unlabel"] = "unlabel"
    name: str


class OpenPull(_Keyed):
    kind: Literal["pull"] = "pull"
    reply_key: str  # of the comment that then links it


class ClosePull(_Keyed):
    """The one that we opened for a review by line, unless it holds more than the plan."""

    kind: Literal["close_pull"] = "close_pull"


class ReplyInThread(_Keyed):
    kind: Literal["thread"] = "thread"
    thread: int
    text: str


class PostCheck(_Keyed):
    kind: Literal["checkup"] = "checkup"
    checkup: Checkup
    command: int  # the comment that asked for it


class CreateSubIssue(_Keyed):
    kind: Literal["step"] = "step"
    title: str
    text: str
    plan: str = ""  # a digest of the version that it is a step of


_Notice = PostStatus | Announcement | Reminder | Failure | PauseNotice | SecretNotice | SplitDone
_ToCommand = Reply | Mistyped | ReviewLink | WhichPull | RefusalNotice | Explanation | Unanswered
# These show the planner's work, so they are sent only after a fresh read of the issue.
Publication = Questions | Answer | CommitPlan | Part | Summary
IssueComment = _Notice | _ToCommand | Questions | Answer | Part | Summary
# Sending one of these twice leaves one.
Repeatable = EditStatus | React | CommitPlan | AddLabel | RemoveLabel | OpenPull | ClosePull
Write = IssueComment | Repeatable | ReplyInThread | PostCheck | CreateSubIssue
StoredWrite = Annotated[Write, Field(discriminator="kind")]
