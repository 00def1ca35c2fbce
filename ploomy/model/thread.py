"""An issue as it was just read, with every comment already parsed."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from pydantic import Field

from ploomy.model.answers import Question
from ploomy.model.jobs import Exchange
from ploomy.model.repo_config import RepoConfig
from ploomy.model.values import Value

STATUS_KEY = "status"
DELETED_USER = "ghost"
UNNUMBERED = 0  # in place of a question's number, for a letter that was typed alone
READY_LABEL, APPROVED_LABEL = "plan-ready", "plan-approved"
# An issue's time of update follows a comment by a second or two.
UPDATE_LAG = timedelta(seconds=5)


class Role(StrEnum):
    MAINTAINER = "maintainer"
    VISITOR = "visitor"
    BOT = "bot"
    PLOOMY = "ploomy"


@dataclass(frozen=True)
class Command:
    verb: str
    """Casefolded, known or not, and empty for a bare /ploomy."""
    text: str
    """All up to the next command. For revise and ask, the quote just above comes first."""


@dataclass(frozen=True)
class Reply:
    text: str
    """What they wrote before any command, with the quotes that they answer."""
    has_words: bool
    """Whether `text` holds anything of their own."""
    commands: tuple[Command, ...]
    choices: dict[int, int] | None = None
    """Each question's chosen option, both from 1, if their own words are nothing but choices."""
    meant: str | None = None
    """The verb, empty if unclear, if the comment is only an attempt at a command."""


class Ours(Value):
    """What one of Ploomy's own comments says of itself. Empty for anyone else's."""

    key: str | None = None
    state: str | None = None
    version: int = 1
    is_part: bool = False  # of a plan that went to comments
    is_reply: bool = False  # to a command
    gave_up: bool = False  # it tells of a failure, or of the plan's cap
    cancelled_version: int | None = None
    commit: str | None = None  # of the version that it announces
    approved_commit: str | None = None
    approved_by: str | None = None
    approval_key: str | None = None
    rejected: dict[int, str] = {}  # the version that was turned down, and who did that
    request_changed: bool = False  # since the plan was written
    plan_link: tuple[str, str, str] | None = None  # the repository, ref and path of its file
    numbers: tuple[int, ...] = ()  # of the options that it offers
    last_number: int = 0  # of any question or choice of its own, shown or not
    questions: tuple[Question, ...] = ()
    ticks: tuple[tuple[int, int], ...] = ()  # (question, option), both from 1
    choices: dict[int, str] = {}  # under To confirm
    alternatives: dict[int, str] = {}


class Tick(Value):
    by: str
    at: datetime
    option: int = 0  # from 1, of a question or a choice


class Comment(Value):
    id: int
    author: str
    role: Role
    body: str
    created_at: datetime
    updated_at: datetime
    reply: Reply = Field(default=Reply("", False, ()), exclude=True)
    ours: Ours = Field(default=Ours(), exclude=True)
    can_write: bool = False
    ticked_by: dict[int, Tick] = {}  # by question or choice, the last tick that a maintainer made
    approve_tick: Tick | None = None  # in a version's comment, by someone with write access
    on_pull: bool = False  # a command on the plan's own pull request
    plan_text: str = ""  # of a version in the repository that the issue was transferred from
    hidden: bool = False  # as spam or the like; its `reply` is then empty


class Labelling(Value):
    """The event that put our label on the issue."""

    id: int
    by: str
    role: Role
    at: datetime


class Edit(Value):
    """A change to an issue's body or, with `old_title`, to its title."""

    role: Role
    at: datetime
    old_title: str | None = None


class Thread(Value):
    id: int
    repo: str
    repo_url: str
    url: str
    title: str
    body: str
    author: str
    author_role: Role
    author_can_write: bool
    updated_at: datetime
    comments: tuple[Comment, ...] = ()
    exchanges: tuple[Exchange, ...] = ()  # a terminal's; on an issue they are comments
    edits: tuple[Edit, ...] = ()  # oldest first
    lacks_edits: bool = False  # GitHub did not say who edited the body
    lacks_comments: bool = False  # the issue counts more than GitHub listed
    marks: frozenset[str] = frozenset()  # which of the two labels that we set it has
    approved_at: datetime | None = None  # when we last set the second
    approval_unlabelled: int | None = None  # the event since then, if a non-writer took it off
    writers: frozenset[str] = frozenset()  # those who have acted here, and have write access
    labelled: bool = True
    labelling: Labelling | None = None  # GitHub can show a label before its event
    open: bool = True
    not_planned: bool = False  # it is closed as not planned, or as a duplicate
    closed_by_writer: bool = False
    withdrawn_at: datetime | None = None  # when it was last closed, or lost our label
    is_pull: bool = False
    served: bool = True
    parent: int | None = None  # of a sub-issue, if it is in the same repository
    stamp: str = ""  # what the issue list would show for this reading of the issue

    @property
    def status(self) -> Comment | None:
        return next((each for each in reversed(self.comments) if each.ours.key == STATUS_KEY), None)

    def comment(self, comment_id: int | None) -> Comment | None:
        return next((comment for comment in self.comments if comment.id == comment_id), None)

    def with_comment(self, written: Comment) -> "Thread":
        """As it stands after we have posted or edited this comment."""
        others = (each for each in self.comments if each.id != written.id)
        return self.but(comments=tuple(sorted((*others, written), key=lambda each: each.id)))

    def changed_by_outsider(self, since: datetime) -> bool:
        """An edit in that very second counts. So does any change that GitHub does not explain."""
        if self.author_role is Role.MAINTAINER:
            return False
        unexplained = self.lacks_edits and self.updated_at > since + UPDATE_LAG
        return unexplained or any(e.role is Role.VISITOR and e.at >= since for e in self.edits)

    def labeller(self) -> str | None:
        """The maintainer whose wish the label expresses, if there is one."""
        if not self.labelled or self.labelling is None:
            return None
        if self.labelling.role is Role.MAINTAINER:
            return self.labelling.by
        if self.labelling.role is Role.BOT and self.author_role is Role.MAINTAINER:
            return self.author
        return None


class Source(Value):
    """The code that a new plan would be written against."""

    branch: str | None
    commit: str
    beneath: str | None = None  # HEAD, where `commit` is ours and holds uncommitted changes
    config: RepoConfig
