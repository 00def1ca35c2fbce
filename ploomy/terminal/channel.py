"""A terminal as a channel. Its "issue" is a file, so that a run can be resumed."""

import re
import textwrap
from dataclasses import replace
from datetime import timedelta
from itertools import count
from pathlib import Path
from typing import Protocol

from ploomy.agents.prompting import Background, background_of
from ploomy.checkouts import Remote
from ploomy.clock import Clock
from ploomy.files import write_whole
from ploomy.model import writes
from ploomy.model.answers import Question
from ploomy.model.jobs import Job, Run
from ploomy.model.plan import Origin, Plan
from ploomy.model.results import Delivered
from ploomy.model.steps import Gather, PlanFile, Read, Snapshot
from ploomy.model.thread import Comment, Labelling, Reply, Role, Thread
from ploomy.model.values import digest
from ploomy.model.work import Materials, Published
from ploomy.model.writes import Write
from ploomy.rules.conversation import hear
from ploomy.settings import Settings
from ploomy.store.files import PlanFiles
from ploomy.store.reader import issue_named
from ploomy.store.store import Store
from ploomy.terminal.asked import asked_in
from ploomy.terminal.place import Place
from ploomy.text.filter import Filter
from ploomy.text.replies.read import read_reply

USER = "user"
MAX_TITLE_CHARS = 300
REVIEWER_PATIENCE = timedelta(minutes=1)
# On code that has changed meanwhile. It outlasts Claude's weekly limit.
RESUMED_WITHIN = timedelta(days=8)


class Person(Protocol):
    def show(self, runs: tuple[Run, ...]) -> None: ...

    def show_activity(self, activity: str) -> None: ...

    def tell(self, news: str) -> None: ...

    async def answer(self, questions: dict[int, Question]) -> str | None:
        """Their words, or None where they take every recommendation. EOFError: nobody is there."""


def terminal_folder(settings: Settings, key: str) -> Path:
    """Under the work root, which Plancia knows as ours, and apart from the daemon's checkouts."""
    return settings.work_dir / ".terminal" / key


def title_of(request: str) -> str:
    """A heading, a line that stands alone, or else the first sentence, however it is wrapped."""
    opening = request.partition("\n" if request.startswith("#") else "\n\n")[0].lstrip("# ")
    opening = re.split(r"\n\s*(?:[-*] |\d+\. |```)", opening)[0]
    sentence = re.split(r"(?<!e\.g)(?<!i\.e)(?:\.|(?<=[?!]))\s+(?![a-z])", opening)[0]
    return textwrap.shorten(sentence.rstrip(".:"), MAX_TITLE_CHARS, placeholder="…")


def terminal_key(store: Store, place: Place, request: str | Thread) -> str:
    """That of this request's unfinished plan, or a new one. A delivered plan keeps its own."""

    def is_over(plan: Plan | None) -> bool:
        if plan is None:
            return False
        is_old = store.clock.now() - plan.since > RESUMED_WITHIN
        return bool(plan.delivery) or (is_old and plan.work.commit != place.source.commit)

    if isinstance(request, Thread):  # a plan that goes on would not hear what was said since
        said = (each.body for each in request.comments if each.role is not Role.BOT)
        request = "\n".join((request.url, request.title, request.body, *said))
    asked = (str(place.folder), place.subfolder, place.ref, place.source.branch, request)
    with_tests = ["tests"] * place.run_tests
    keys = ("terminal-" + digest(repr((*asked, *with_tests, number)))[:8] for number in count())
    return next(key for key in keys if not is_over(store.plan(key)))


def copy_of(key: str) -> str:
    return f".terminal/{key}.plan.md"


class TerminalChannel:
    clone_id = 0  # in a folder of its own
    reviewer_patience = REVIEWER_PATIENCE
    always_plans = True

    def __init__(
        self, settings: Settings, clock: Clock, key: str, place: Place, person: Person
    ) -> None:
        self.key = key
        self.folder = terminal_folder(settings, key)
        self._settings = settings
        self._file = self.folder / "thread.json"
        self._clock = clock
        self._place = place
        self.commit = place.source.commit
        self.runs_tests = place.run_tests or settings.runs_tests_of(place.name)
        self._person = person

    @property
    def is_begun(self) -> bool:
        return self._file.exists()

    def begin(self, request: str | Thread) -> None:
        now = self._clock.now()
        labelling = Labelling(id=0, by=USER, role=Role.MAINTAINER, at=now)
        thread = request
        if isinstance(thread, str):
            thread = Thread(
                id=0,
                repo=self._place.name,
                repo_url="",
                url="",
                title=title_of(thread),
                body=thread,
                author=USER,
                author_role=Role.MAINTAINER,
                author_can_write=True,
                updated_at=now,
            )
        # With no `repo_url`, citations are no links: the commit may be on this machine only.
        ours = thread.but(repo_url="", labelled=True, open=True, lacks_comments=False)
        self._write(ours.but(labelling=labelling))

    def origin(self) -> Origin:
        place = self._place
        return Origin(
            folder=str(place.folder),
            subfolder=place.subfolder,
            ref=place.ref,
            run_tests=place.run_tests,
        )

    async def read(self, plan: Plan) -> Snapshot:
        thread = self._thread()
        comments = tuple(
            each if each.role is Role.PLOOMY else each.but(reply=_typed(each.body))
            for each in thread.comments
        )
        thread = thread.but(comments=comments, exchanges=asked_in(self.folder))
        return Snapshot(thread, self._clock.now(), source=self._place.source)

    async def remote(self) -> Remote:
        return self._place.remote

    async def gather(self, wanted: Gather, images: Path) -> Materials:
        named = issue_named(self._thread().url)
        if named and (wanted.issues or wanted.images or wanted.files):
            from ploomy.terminal.issue import gather

            found = await gather(self._settings, *named, wanted, images)
        else:
            found = Materials(
                issues=dict.fromkeys(wanted.issues),
                images=dict.fromkeys(wanted.images),
                files=dict.fromkeys(wanted.files),
            )
        return found.but(absent=self._place.absent) if wanted.absent_from else found

    async def background(self, plan: Plan, job: Job, images: Path) -> Background:
        """For a job about the delivered plan. What the conversation links is fetched again."""
        thread = (await self.read(plan)).thread
        heard, kept = hear(plan.but(inbox__jobs=(job,)), thread), plan.work.given.materials
        asked_at = plan.work.order.at or thread.updated_at
        issues = {number: asked_at for number in heard.issues if number not in kept.issues}
        wanted = Gather(issues, heard.images, tuple(heard.files), recent=False, absent_from=None)
        return background_of(plan, heard, kept.plus(await self.gather(wanted, images)))

    async def read_more(self, plan: Plan, seen: Snapshot, wanted: Read) -> Snapshot:
        return replace(seen, file=PlanFile())

    async def send(self, write: Write, plan: Plan, thread: Thread, clean: Filter) -> Delivered:
        if isinstance(write, writes.CommitPlan):
            PlanFiles(self._settings.plans_dir).keep_copy(copy_of(self.key), write.text)
            return Published()
        return self._append(Role.PLOOMY, "") if isinstance(write, writes.IssueComment) else 0

    def rest(self, plan: Plan, thread: Thread) -> None:
        self._person.show(plan.runs)

    def say(self, words: str) -> None:
        self._append(Role.MAINTAINER, words)

    def last_said(self) -> str | None:
        said = (
            each.body for each in reversed(self._thread().comments) if each.role is Role.MAINTAINER
        )
        return next(said, None)

    def _append(self, role: Role, body: str) -> Comment:
        thread = self._thread()
        number, now = max((each.id for each in thread.comments), default=0) + 1, self._clock.now()
        comment = Comment(
            id=number, author=USER, role=role, body=body, created_at=now, updated_at=now
        )
        self._write(thread.but(comments=(*thread.comments, comment), updated_at=now))
        return comment

    def _write(self, thread: Thread) -> None:
        write_whole(self._file, thread.model_dump_json().encode())

    def _thread(self) -> Thread:
        return Thread.model_validate_json(self._file.read_bytes())


def _typed(words: str) -> Reply:
    """What is typed at a keyboard is no Markdown and no mail, so it is heard whole."""
    if words.startswith("/ploomy "):  # a command that an earlier release kept in the file
        return Reply("", False, ())
    return Reply(words, bool(words), (), read_reply(words).choices)
