"""A terminal as a channel. Its "issue" is a file, so that a run can be resumed."""

import hashlib
from datetime import timedelta
from pathlib import Path
from typing import Protocol

from ploomy.checkouts import Remote
from ploomy.checkouts.local import LocalCheckout
from ploomy.clock import Clock
from ploomy.model.answers import Question
from ploomy.model.delivery import Published
from ploomy.model.outbox import Write
from ploomy.model.plan import Origin, Plan
from ploomy.model.repo_config import RepoConfig
from ploomy.model.results import FileOutcome
from ploomy.model.steps import Gather, PlanFile, Snapshot
from ploomy.model.thread import Comment, Labelling, Reply, Role, Source, Thread
from ploomy.model.work import Materials
from ploomy.settings import Settings
from ploomy.store.files import PlanFiles
from ploomy.text.filter import Filter
from ploomy.text.replies.read import read_reply

USER = "user"
MAX_TITLE_CHARS = 80


class Person(Protocol):
    def show(self, plan: Plan) -> None: ...

    def show_activity(self, activity: str) -> None: ...

    def tell(self, news: str) -> None: ...

    async def answer(self, questions: tuple[Question, ...], clean: Filter) -> str: ...


def terminal_folder(settings: Settings, key: str) -> Path:
    """Under the work root, which Plancia knows as ours, and apart from the daemon's checkouts."""
    return settings.work_dir / ".terminal" / key


class TerminalChannel:
    clone_id = 0  # in a folder of its own
    codex_patience = timedelta(minutes=1)

    def __init__(
        self,
        settings: Settings,
        clock: Clock,
        checkout: LocalCheckout,
        config: RepoConfig,
        request: str,
        person: Person,
    ) -> None:
        same_job = f"{checkout.root}\n{checkout.commit}\n{request}".encode(errors="replace")
        self.key = f"terminal-{hashlib.sha256(same_job).hexdigest()[:8]}"
        self.folder = terminal_folder(settings, self.key)
        self.copy = settings.plans_dir / ".terminal" / f"{self.key}.plan.md"
        self._files = PlanFiles(settings.plans_dir)
        self._file = self.folder / "thread.json"
        self._clock = clock
        self._checkout = checkout
        self._source = Source(branch=checkout.branch, commit=checkout.commit, config=config)
        self._request = request
        self._person = person

    @property
    def is_begun(self) -> bool:
        return self._file.exists()

    def start_afresh(self) -> None:
        self._file.unlink(missing_ok=True)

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
        draft = self._file.with_suffix(".tmp")
        longer = thread.but(comments=(*thread.comments, comment))
        draft.write_text(longer.model_dump_json(), encoding="utf-8")
        draft.replace(self._file)
        return number

    def _thread(self) -> Thread:
        if self.is_begun:
            return Thread.model_validate_json(self._file.read_bytes())
        title, now = self._request.split("\n")[0].lstrip("# "), self._clock.now()
        return Thread(
            id=0,
            repo=self._checkout.origin or self._checkout.root.name,
            repo_url="",
            url="",
            title=title if len(title) <= MAX_TITLE_CHARS else f"{title[:MAX_TITLE_CHARS]}…",
            body=self._request,
            author=USER,
            author_role=Role.MAINTAINER,
            author_can_write=True,
            updated_at=now,
            labelling=Labelling(id=0, by=USER, role=Role.MAINTAINER, at=now),
        )


def _typed(words: str) -> Reply:
    """What is typed at a keyboard is no Markdown and no mail, so it is heard whole."""
    reply = read_reply(words)
    return reply if words == "/ploomy go" else Reply(words, bool(words), (), reply.choices)
