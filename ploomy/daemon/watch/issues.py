"""Looks at GitHub, and wakes each plan whose issue has changed. It never waits for an agent."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

from ploomy.clock import Clock
from ploomy.daemon.scheduler import Urgency
from ploomy.daemon.watch.announced import (
    Announcements,
    shows_comment,
    shows_issue,
    shows_withdrawal,
)
from ploomy.daemon.watch.schedule import Target
from ploomy.github.client import PAGE_SIZE, Cache
from ploomy.github.lists import LATEST, Listed, ListedComment, Lists
from ploomy.github.repos import Repo
from ploomy.model.plan import Plan, issue_key, issue_of
from ploomy.model.states import AWAITING, UNDER_WAY
from ploomy.model.thread import Thread
from ploomy.store.store import Store

CORRECTION = timedelta(hours=1)
CLOCK_MARGIN = timedelta(hours=6)
# A person changes an issue or two at a time. Any more in one look are a backlog.
FEW = 3


@dataclass
class Watch:
    """An issue that waits for an answer, a tick on its summary, or a command to be corrected."""

    since: datetime  # fixed, so that its address keeps its ETag
    active_at: datetime
    until: datetime | None = None  # None: until its questions are answered
    comments: list[ListedComment] | None = None
    cache: Cache = field(default_factory=Cache)
    resting: Plan | None = None  # as it was stored, where it has not been read since the start


@dataclass
class _RepoView:
    labelled: dict[int, str]  # stamps
    comments: dict[int, int] = field(default_factory=dict)  # how many we know of, ours included
    strays: set[int] = field(default_factory=set)  # open plans whose issues lack the label
    latest: list[Listed] | None = None
    is_astir: bool = True  # the last look found a change, which other lists may show only now


class Watcher:
    def __init__(
        self,
        store: Store,
        lists: Lists,
        clock: Clock,
        wake: Callable[[str, Urgency], None],
        announced: Announcements,
        plan_of_pull: Callable[[Repo, int], Awaitable[str | None]],
    ) -> None:
        self._plan_of_pull = plan_of_pull
        self.conversations: dict[Target, Watch] = {}
        self._store = store
        self._lists = lists
        self._clock = clock
        self._wake = wake
        self._announced = announced
        self._views: dict[int, _RepoView] = {}
        self._comments: dict[int, list[ListedComment]] = {}
        self._last_awake = (store.last_entry_at() or clock.now()) - CLOCK_MARGIN

    def cost(self, repo_id: int) -> int:
        """The requests that one look at a repository takes."""
        view = self._views.get(repo_id)
        is_long = view and view.is_astir and len(view.latest or ()) >= LATEST
        return 1 + (len(view.labelled) // PAGE_SIZE + 1 if view and is_long else 0)

    def note_read(self, plan: Plan, thread: Thread) -> None:
        """Learn from a plan's latest reading what else there is to watch."""
        target = Target(*issue_of(plan.key))
        if talk := self._conversation(plan, thread):
            known = self.conversations.get(target)
            if not known or known.since != talk.since:
                self.conversations[target] = talk
        if (view := self._views.get(target.repo_id)) and plan.origin.number:
            view.comments[plan.origin.number] = len(thread.comments)
            if not thread.labelled and thread.open and (plan.followed or plan.state in UNDER_WAY):
                view.strays.add(plan.origin.number)
            else:
                view.strays.discard(plan.origin.number)

    def take_up(self, plan: Plan) -> None:
        """After a start, one request shows whether anybody has answered its questions."""
        talk = Watch(plan.since - CLOCK_MARGIN, plan.since, resting=plan)
        self.conversations[Target(*issue_of(plan.key))] = talk

    async def look_at_repo(self, repo: Repo) -> None:
        """While nothing happens this takes one address, which shows any change to any issue."""
        latest, view = await self._lists.latest(repo), self._views.get(repo.id)
        if view and latest == view.latest and not view.is_astir:
            return
        labelled = await self._labelled(repo, latest)
        if view is None:
            tracked = self._store.tracked(repo.id)
            known = {n: each.stamp for n, each in tracked.items() if each.is_open or n in labelled}
            view = self._views[repo.id] = _RepoView(known)
        self._wake_changed(repo, view, labelled)
        view.labelled = {number: each.stamp for number, each in labelled.items()}
        view.comments = {n: max(it.comments, view.comments.get(n, 0)) for n, it in labelled.items()}
        before = {each.number: each for each in view.latest or ()}
        fresh = {each.number: each for each in latest if before.get(each.number) != each}
        if view.latest is not None:
            self._wake_strays(repo, view, fresh)
        # A command where there is no label shows only in the list of comments.
        spoken = (it for n, it in fresh.items() if it.comments and n not in labelled)
        missed_some = len(fresh) >= LATEST and latest[-1].updated_at >= self._last_awake
        if missed_some or any(each.updated_at >= self._last_awake for each in spoken):
            await self.look_at_comments(repo)
        view.latest, view.is_astir = latest, bool(fresh)

    async def look_at_comments(self, repo: Repo) -> None:
        """One address a repository shows a tick or a command on any issue or pull request."""
        before = self._comments.get(repo.id, [])
        since = before[0].updated_at if before else self._last_awake
        now = await self._lists.latest_comments(repo, since)
        for comment in sorted(set(now) - set(before), key=lambda each: each.updated_at):
            if comment.updated_at < since or not (comment.may_be_ticked or comment.may_command):
                continue
            is_on_pull = "/pull/" in comment.url
            if not (key := await self._plan_of_pull(repo, comment.issue) if is_on_pull else None):
                self._expect_comment(repo, comment)
            self._wake(key or issue_key(repo.id, comment.issue), Urgency.BY_HAND)
        self._comments[repo.id] = now

    async def _labelled(self, repo: Repo, latest: list[Listed]) -> dict[int, Listed]:
        """The latest change first. A short `latest` is all that there is."""
        listed = await self._lists.labelled(repo) if len(latest) >= LATEST else {}
        # Either list can lag behind the other.
        for each in latest:
            if each.number in listed and listed[each.number].updated_at >= each.updated_at:
                continue
            if self._lists.is_labelled(each):
                listed[each.number] = each
            else:
                listed.pop(each.number, None)
        return dict(sorted(listed.items(), key=lambda each: each[1].updated_at, reverse=True))

    async def look_at_conversation(self, repo: Repo, target: Target) -> None:
        if not (target.number and (talk := self.conversations.get(target))):
            return
        if talk.until and talk.until < self._clock.now():
            del self.conversations[target]
            return
        comments = await self._lists.comments(repo, target.number, talk.since, talk.cache)
        if talk.comments is None and talk.resting and _is_unanswered(talk.resting, comments):
            talk.comments = comments
        if comments != talk.comments:
            if talk.comments is not None:
                talk.active_at = self._clock.now()
            for comment in set(comments) - set(talk.comments or ()):
                self._expect_comment(repo, comment)
            talk.comments = comments
            self._wake(issue_key(repo.id, target.number), Urgency.NOW)

    def _wake_strays(self, repo: Repo, view: _RepoView, fresh: dict[int, Listed]) -> None:
        """Maintainers often remove the label from a finished plan, and it must still hear them."""
        missed_some = len(fresh) >= LATEST
        for number in view.strays if missed_some else view.strays & fresh.keys():
            key = issue_key(repo.id, number)
            if number in fresh:
                self._announced.expect(key, "issue", partial(shows_issue, fresh[number]))
            self._wake(key, Urgency.BY_HAND if number in fresh else Urgency.ROUTINE)

    def _expect_comment(self, repo: Repo, comment: ListedComment) -> None:
        key = issue_key(repo.id, comment.issue)
        self._announced.expect(key, comment.id, partial(shows_comment, comment))

    def _conversation(self, plan: Plan, thread: Thread) -> Watch | None:
        margin = timedelta(seconds=1)
        if plan.state in AWAITING and plan.open_round:
            asked = thread.comment(plan.outbox.sent[plan.open_round.key].id)
            return Watch((asked.created_at if asked else thread.updated_at) - margin, plan.since)
        # An edit shows in no list of issues. People edit after our reply, and tick in a summary.
        replies = [
            each
            for each in thread.comments
            if each.ours.is_reply or each.ours.key == plan.summary_key
        ]
        at = replies[-1].created_at if replies and thread.open else None
        if at and self._clock.now() < at + CORRECTION:
            return Watch(at - margin, at, until=at + CORRECTION)
        return None

    def note(self, plan: Plan) -> None:
        """The plan has changed."""
        repo_id, number = issue_of(plan.key)
        target = Target(repo_id, number)
        talk = self.conversations.get(target)
        if talk and (plan.origin.closed or (talk.until is None and plan.state not in AWAITING)):
            del self.conversations[target]
        if plan.origin.closed and (view := self._views.get(repo_id)):
            view.strays.discard(number)

    def _wake_changed(self, repo: Repo, before: _RepoView, after: dict[int, Listed]) -> None:
        changed = [n for n, each in after.items() if each.stamp != before.labelled.get(n)]
        changed += sorted(before.labelled.keys() - after.keys())
        # GitHub lists the latest change first, and the scheduler takes the last to be woken first.
        for place, number in reversed(list(enumerate(changed))):
            key, listed = issue_key(repo.id, number), after.get(number)
            shows = partial(shows_issue, listed) if listed else shows_withdrawal
            self._announced.expect(key, "issue", shows)
            is_known = number in before.labelled
            if listed and listed.comments > before.comments.get(number, listed.comments):
                self._wake(key, Urgency.NOW)
            elif place < FEW:
                self._wake(key, Urgency.SOON if is_known else Urgency.BY_HAND)
            else:
                self._wake(key, Urgency.ROUTINE if is_known else Urgency.BACKLOG)


def _is_unanswered(plan: Plan, comments: list[ListedComment]) -> bool:
    sent = plan.outbox.sent
    questions = sent[plan.open_round.key].id if plan.open_round else None
    asked = next((each for each in comments if each.id == questions), None)
    ours = {each.id for each in sent.values()}
    return bool(asked and not asked.ticks) and not any(
        asked and each.id not in ours and each.updated_at >= asked.updated_at for each in comments
    )
