"""A terminal as a channel. Its "issue" is a file, so that a run can be resumed."""

import re
import textwrap
from datetime import timedelta
from pathlib import Path
from typing import Protocol

from ploomy.checkouts import Remote
from ploomy.checkouts.local import LocalCheckout
from ploomy.clock import Clock
from ploomy.model.answers import Question
from ploomy.model.outbox import Write
from ploomy.model.plan import Origin, Plan
from ploomy.model.repo_config import RepoConfig
from ploomy.model.results import FileOutcome
from ploomy.model.steps import Gather, PlanFile, Snapshot
from ploomy.model.thread import Command, Comment, Labelling, Reply, Role, Source, Thread
from ploomy.model.values import digest
from ploomy.model.work import Materials, Published
from ploomy.settings import Settings
from ploomy.store.files import PlanFiles
from ploomy.text.filter import Filter
from ploomy.text.replies.read import read_reply

USER = "user"
MAX_TITLE_CHARS = 300


class Person(Protocol):
    def show(self, plan: Plan) -> None: ...

    def show_activity(self, activity: str) -> None: ...

    def tell(self, news: str) -> None: ...

    async def answer(self, questions: tuple[Question, ...], clean: Filter) -> str: ...


def terminal_folder(settings: Settings, key: str) -> Path:
    """Under the work root, which Plancia knows as ours, and apart from the daemon's checkouts."""
    return settings.work_dir / ".terminal" / key


def title_of(request: str) -> str:
    """A heading, a line that stands alone, or else the first sentence, however it is wrapped."""
    opening = request.partition("\n" if request.startswith("#") else "\n\n")[0].lstrip("# ")
    opening = re.split(r"\n\s*(?:[-*] |\d+\. |```)", opening)[0]
    sentence = re.split(r"(?<!e\.g)(?<!i\.e)(?:\.|(?<=[?!]))\s+(?![a-z])", opening)[0]
    return textwrap.shorten(sentence.rstrip(".:"), MAX_TITLE_CHARS, placeholder="…")


def terminal_key(checkout: LocalCheckout, request: str) -> str:
    return "terminal-" + digest(f"{checkout.root}\n{checkout.commit}\n{request}")[:8]


class TerminalChannel:
    clone_id = 0  # in a folder of its own
    codex_patience = timedelta(minutes=1)
    always_plans = True

    def __init__(
        self,
        settings: Settings,
        clock: Clock,
        key: str,
        checkout: LocalCheckout,
        config: RepoConfig,
        person: Person,
    ) -> None:
        self.key = key
        self.folder = terminal_folder(settings, key)
        self.copy = settings.plans_dir / ".terminal" / f"{key}.plan.md"
        self._files = PlanFiles(settings.plans_dir)
        self._file = self.folder / "thread.json"
        self._clock = clock
        self._checkout = checkout
        self._source = Source(branch=checkout.branch, commit=checkout.commit, config=config)
        self._person = person

    @property
    def is_begun(self) -> bool:
        return self._file.exists()

    def begin(self, request: str) -> None:
        now = self._clock.now()
        thread = Thread(
            id=0,
            repo=self._checkout.origin or self._checkout.root.name,
            repo_url="",
            url="",
            title=title_of(request),
            body=request,
            author=USER,
            author_role=Role.MAINTAINER,
            author_can_write=True,
            updated_at=now,
            labelling=Labelling(id=0, by=USER, role=Role.MAINTAINER, at=now),
        )
        self._write(thread)

    def origin(self) -> Origin:
        return Origin(folder=str(self._checkout.root))

    async def read(self, plan: Plan) -> Snapshot:
        thread = self._thread()
        comments = tuple(each.but(reply=_typed(each.body)) for each in thread.comments)
        return Snapshot(thread.but(comments=comments), self._source, self._clock.now())

    async def remote(self) -> Remote:
        return Remote(str(self._checkout.root), None)

    async def gather(self, wanted: Gather, images: Path) -> Materials:
        return Materials(
            issues=dict.fromkeys(wanted.issues),
            images=dict.fromkeys(wanted.images),
            files=dict.fromkeys(wanted.files),
        )

    async def read_file(self, plan: Plan) -> PlanFile:
        return PlanFile()

    async def send(
        self, write: Write, plan: Plan, thread: Thread, clean: Filter
    ) -> int | FileOutcome:
        if write.kind == "file":
            self._files.keep_copy(f".terminal/{self.copy.name}", write.text)
            return Published()
        return 0 if write.kind == "reaction" else self._append(Role.PLOOMY, "")

    async def show(self, plan: Plan, thread: Thread, clean: Filter) -> None:
        self._person.show(plan)

    def say(self, words: str) -> None:
        self._append(Role.MAINTAINER, words)

    def _append(self, role: Role, body: str) -> int:
        thread = self._thread()
        number, now = len(thread.comments) + 1, self._clock.now()
        comment = Comment(
            id=number, author=USER, role=role, body=body, created_at=now, updated_at=now
        )
        self._write(thread.but(comments=(*thread.comments, comment), updated_at=now))
        return number

    def _write(self, thread: Thread) -> None:
        draft = self._file.with_suffix(".tmp")
        draft.write_text(thread.model_dump_json(), encoding="utf-8")
        draft.replace(self._file)

    def _thread(self) -> Thread:
        return Thread.model_validate_json(self._file.read_bytes())


def _typed(words: str) -> Reply:
    """What is typed at a keyboard is no Markdown and no mail, so it is heard whole."""
    first, _, rest = words.partition("\n")
    if first.startswith("/ploomy "):
        return Reply("", False, (Command(first.removeprefix("/ploomy "), rest),))
    return Reply(words, bool(words), (), read_reply(words).choices)
