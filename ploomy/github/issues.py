"""Reading one issue into a Thread, and writing to it."""

import asyncio
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from functools import lru_cache, partial

from cachetools import LRUCache, TTLCache

from ploomy.clock import Clock
from ploomy.github.client import Cache, reply_as
from ploomy.github.edits import BodyEdit, EditHistory
from ploomy.github.errors import Rejected
from ploomy.github.replicas import NewestReads, Revision
from ploomy.github.repos import Access, Directory, Repo
from ploomy.github.shapes import Account, Event, Issue, RawComment
from ploomy.model.answers import APPROVE, GO_AHEAD, OTHER_COURSE
from ploomy.model.states import State
from ploomy.model.thread import (
    APPROVED_LABEL,
    DELETED_USER,
    READY_LABEL,
    Comment,
    Edit,
    Labelling,
    Role,
    Thread,
    Tick,
)
from ploomy.model.work import LinkedIssue
from ploomy.text.clipping import clip
from ploomy.text.markers import read_ours, ticks_in
from ploomy.text.replies.read import mentions_ploomy, read_reply, visible

CACHE_BYTES = 8_000_000
MAX_REMEMBERED_ROLES = 5_000
MAX_LATEST_PEOPLE = 30
MAX_LINKED_CHARS = 10_000
INSIDERS = ("OWNER", "MEMBER", "COLLABORATOR")
# An issue is read many times, and most of its comments have not changed.
_read_ours = lru_cache(1024)(read_ours)
_read_reply = lru_cache(1024)(read_reply)


class Issues:
    def __init__(self, directory: Directory, label: str, clock: Clock) -> None:
        self._directory = directory
        self._label = label.casefold()
        self._cache = Cache(CACHE_BYTES)
        self._roles: LRUCache[tuple[int, str, int], Access] = LRUCache(MAX_REMEMBERED_ROLES)
        self._edits = EditHistory(directory)
        self._recent = Cache(CACHE_BYTES // 4, fresh_for=2)
        self._newest = NewestReads(clock)
        self._recent_events = TTLCache[tuple[int, int], tuple[str, list[Event]]](
            100, 5, clock.elapsed
        )

    async def glance(self, repo: Repo, number: int) -> Thread:
        """One request, for a repository that is not served."""
        issue = await self._issue(repo, number, self._cache)
        return (await self._thread(repo, issue, Access(Role.VISITOR))).but(served=False)

    async def read(
        self, repo: Repo, number: int, expected: Collection[int], maintainers: Collection[str] = ()
    ) -> Thread:
        """`expected` are comments of ours that count as deleted only if GitHub says they are."""
        issue, raw_comments, events = await self._parts(repo, number)
        revision = Revision(issue.updated_at, len(events), self._label in issue.labels)
        self._newest.admit(issue.id, revision)
        stamp = issue.stamp(comments=len(raw_comments))
        lacks_comments = len(raw_comments) < issue.comments
        unlisted = set(expected) - {raw.id for raw in raw_comments}
        raw_comments = sorted(
            [*raw_comments, *await self._each_of(repo, unlisted)], key=lambda each: each.id
        )
        labelled = self._labelled_event(events)
        access = await self._access_of_all(repo, issue, raw_comments, labelled, maintainers)
        trusted = access[issue.author].role is Role.MAINTAINER
        edits, lacks_edits = await self._history(repo, issue, events, trusted=trusted)
        approvals = (
            each.created_at
            for each in events
            if (each.kind, each.label) == ("labeled", APPROVED_LABEL)
            and each.actor.login == self._directory.identity.login
        )
        withdrawals = (
            each.created_at
            for each in events
            if each.kind == "closed" or (each.kind, each.label) == ("unlabeled", self._label)
        )
        comments = await asyncio.to_thread(list, self._comments(raw_comments, access))
        writers = {who.login for who, may in access.items() if may.can_write}
        for place, comment in enumerate(comments):
            if not comment.ours.ticks:
                continue
            ticked = await self._with_tickers(repo, issue, raw_comments[place], comment)
            comments[place] = ticked or comment
            # A tick on a question counts even while GitHub does not say who made it.
            if comment.ours.state == State.DONE:
                lacks_edits |= ticked is None
                others = (
                    it for it in comments[place].ticked_by.values() if it.option == OTHER_COURSE
                )
                for login in {each.by for each in others}:
                    if await self._can_write(repo, issue, Account(login), hash(comment.body)):
                        writers.add(login)
        return (await self._thread(repo, issue, access[issue.author])).but(
            writers=frozenset(writers),
            closed_by_writer=await self._is_closed_by_writer(repo, issue, events),
            approval_unlabelled=await self._approval_unlabelled(repo, issue, events),
            comments=tuple(comments),
            edits=edits,
            lacks_edits=lacks_edits,
            labelling=_labelling(labelled, access[labelled.actor]) if labelled else None,
            marks=issue.labels & {READY_LABEL, APPROVED_LABEL},
            approved_at=max(approvals, default=None),
            withdrawn_at=max(withdrawals, default=None),
            lacks_comments=lacks_comments,
            stamp=stamp,
        )

    async def fate(self, repo: Repo, number: int) -> str | None:
        """What became of an issue that is no longer there. Raises if its repository is not."""
        rest = self._directory.client(repo).rest
        await rest.repos.async_get(*repo.names)
        try:
            await rest.issues.async_get(*repo.names, number)
        except Rejected as error:
            if not error.moved:
                raise
            return f"the issue was {'deleted' if error.status == 410 else 'transferred'}"
        return None

    async def linked(self, repo: Repo, number: int, named_at: datetime) -> LinkedIssue | None:
        """None where it cannot be read. Blank where an outsider changed it since it was named."""
        try:
            issue = await self._issue(repo, number)
            thread = await self._thread(
                repo, issue, await self._access(repo, issue, issue.author, 0)
            )
            frozen = thread.author_role is not Role.MAINTAINER
            if frozen and issue.updated_at >= named_at:
                events = await self._events(repo, number)
                edits, lacks_edits = await self._history(repo, issue, events)
                if thread.but(edits=edits, lacks_edits=lacks_edits).changed_by_outsider(named_at):
                    return LinkedIssue(title="", body="", open=issue.open, frozen=True)
        except Rejected:
            return None
        body = clip(thread.body, MAX_LINKED_CHARS)
        return LinkedIssue(title=issue.title, body=body, open=issue.open, frozen=frozen)

    async def recent(self, repo: Repo, beside: int) -> dict[int, str]:
        """The titles of the other issues among the hundred that were opened last."""
        client = self._directory.client(repo)
        read = partial(client.rest.issues.async_list_for_repo, *repo.names, state="all")
        listed = await client.pages(read, Issue, self._recent, enough=lambda _: True)
        return {
            each.number: each.title + " (closed)" * (not each.open)
            for each in listed
            if not (each.is_pull or each.number == beside)
        }

    async def post(self, repo: Repo, number: int, body: str) -> Comment:
        issues = self._directory.client(repo).rest.issues
        posted = await issues.async_create_comment(*repo.names, number, body=body)
        return _own_comment(reply_as(RawComment, posted))

    async def edit(self, repo: Repo, comment_id: int, body: str) -> Comment:
        issues = self._directory.client(repo).rest.issues
        edited = await issues.async_update_comment(*repo.names, comment_id, body=body)
        return _own_comment(reply_as(RawComment, edited))

    async def react(self, repo: Repo, number: int, comment_id: int | None) -> None:
        """Thumbs up for a command that was carried out, and eyes for an issue in the queue."""
        reactions, names = self._directory.client(repo).rest.reactions, repo.names
        with suppress(Rejected):  # the comment is gone, or the issue is locked
            if comment_id:
                await reactions.async_create_for_issue_comment(*names, comment_id, content="+1")
            else:
                await reactions.async_create_for_issue(*names, number, content="eyes")

    async def _issue(self, repo: Repo, number: int, cache: Cache | None = None) -> Issue:
        client = self._directory.client(repo)
        read = partial(client.rest.issues.async_get, *repo.names, number)
        return await client.get(read, Issue, cache)

    async def _events(self, repo: Repo, number: int, cache: Cache | None = None) -> list[Event]:
        client = self._directory.client(repo)
        read = partial(client.rest.issues.async_list_events, *repo.names, number)
        return await client.pages(read, Event, cache)

    async def _parts(self, repo: Repo, number: int) -> tuple[Issue, list[RawComment], list[Event]]:
        """Events that were read moments ago are read again only if the issue has changed."""
        client = self._directory.client(repo)
        comments = partial(client.rest.issues.async_list_comments, *repo.names, number)
        reading = asyncio.gather(
            self._issue(repo, number, self._cache), client.pages(comments, RawComment, self._cache)
        )
        if known := self._recent_events.get((repo.id, number)):
            issue, raw_comments = await reading
            if known[0] == issue.stamp():
                return issue, raw_comments, known[1]
            events = await self._events(repo, number, self._cache)
        else:
            (issue, raw_comments), events = await asyncio.gather(
                reading, self._events(repo, number, self._cache)
            )
        if self._labelled_event(events):  # GitHub can show a label before its event
            self._recent_events[repo.id, number] = issue.stamp(), events
        return issue, raw_comments, events

    def _labelled_event(self, events: list[Event]) -> Event | None:
        ours = (event for event in events if event.label == self._label)
        latest = max(ours, key=lambda event: (event.created_at, event.id), default=None)
        return latest if latest and latest.kind == "labeled" else None

    async def _each_of(self, repo: Repo, comment_ids: Iterable[int]) -> list[RawComment]:
        client, found = self._directory.client(repo), []
        for comment_id in comment_ids:
            with suppress(Rejected):
                read = partial(client.rest.issues.async_get_comment, *repo.names, comment_id)
                found.append(await client.get(read, RawComment))
        return found

    async def _access_of_all(
        self,
        repo: Repo,
        issue: Issue,
        raw_comments: list[RawComment],
        labelled: Event | None,
        maintainers: Collection[str],
    ) -> dict[Account, Access]:
        """A person's role is looked up again whenever they have done something new."""
        deeds: dict[Account, list[object]] = {issue.author: [issue.title, issue.body]}
        matter = {issue.author, *_whose_role_matters(raw_comments, labelled)}
        if others := {each.author for each in raw_comments} - matter:
            likely = {*maintainers, *await self._directory.collaborators(repo)}
            matter |= {who for who in others if who.login in likely}
        for raw in raw_comments:
            if raw.author in matter or raw.author.is_bot:
                deeds.setdefault(raw.author, []).append((raw.id, raw.body))
        if labelled:
            deeds.setdefault(labelled.actor, []).append(labelled.id)
        lookups = (self._access(repo, issue, who, hash(tuple(what))) for who, what in deeds.items())
        crowd = dict.fromkeys((each.author for each in raw_comments), Access(Role.VISITOR))
        return crowd | dict(zip(deeds, await asyncio.gather(*lookups), strict=True))

    async def _access(self, repo: Repo, issue: Issue, who: Account, deeds: int) -> Access:
        if who.is_bot or who.login == DELETED_USER:
            return Access(Role.BOT if who.is_bot else Role.VISITOR)
        key = (issue.id, who.login, deeds)
        if not (access := self._roles.get(key)):
            access = self._roles[key] = await self._directory.access(repo, who.login)
        return access

    async def _can_write(self, repo: Repo, issue: Issue, who: Account, deeds: int) -> bool:
        return (await self._access(repo, issue, who, deeds)).can_write

    async def _is_closed_by_writer(self, repo: Repo, issue: Issue, events: list[Event]) -> bool:
        """Looked up only where it decides whether an approval stands."""
        closings = (each for each in events if each.kind == "closed")
        last = max(closings, key=lambda each: each.id, default=None)
        if issue.open or last is None or APPROVED_LABEL not in issue.labels:
            return False
        return await self._can_write(repo, issue, last.actor, last.id)

    async def _approval_unlabelled(
        self, repo: Repo, issue: Issue, events: list[Event]
    ) -> int | None:
        """The event by which a person without write access took off the label that we last set."""
        of_label = (each for each in events if each.label == APPROVED_LABEL)
        for event in sorted(of_label, key=lambda each: -each.id):
            if event.actor.is_bot:
                return None
            if event.kind == "unlabeled":
                return (
                    None if await self._can_write(repo, issue, event.actor, event.id) else event.id
                )
        return None

    async def _history(
        self, repo: Repo, issue: Issue, events: list[Event], *, trusted: bool = False
    ) -> tuple[tuple[Edit, ...], bool]:
        """The edits of the title and the body, and whether those of the body are lacking."""
        of_body = await self._edits.of_issue(repo, issue, trusted=trusted)
        changes = [
            *((each.created_at, each.actor, each.old_title) for each in events if each.old_title),
            *((each.edited_at, each.editor, None) for each in of_body or ()),
        ]
        edits = [
            Edit(
                role=(await self._access(repo, issue, who, len(changes))).role,
                at=at,
                old_title=title,
            )
            for at, who, title in sorted(changes, key=lambda change: change[0])
        ]
        return tuple(edits), of_body is None

    async def _with_tickers(
        self, repo: Repo, issue: Issue, raw: RawComment, comment: Comment
    ) -> Comment | None:
        """A comment of ours, with who ticked each box. None where GitHub does not say yet."""
        if (edits := await self._edits.of_comment(repo, raw)) is None:
            return None
        bodies = [*(each.body for each in edits[:-1]), raw.body]
        ticks: dict[tuple[int, int], BodyEdit] = {}
        for edit, body in zip(edits, bodies, strict=False):
            if body is not None:  # a revision's text can be deleted
                ticks = {box: ticks.get(box, edit) for box in ticks_in(body)}
        # Of the boxes that share a number, the one that was ticked last counts.
        latest: dict[int, Tick] = {}
        for box, edit in sorted(ticks.items(), key=lambda each: edits.index(each[1])):
            tick = Tick(by=edit.editor.login, at=edit.edited_at)
            access = await self._access(repo, issue, edit.editor, hash((raw.id, len(edits))))
            if box == APPROVE and access.can_write:
                comment = comment.but(approve_tick=tick)
            elif box not in (APPROVE, GO_AHEAD) and access.role is Role.MAINTAINER:
                latest[box[0]] = tick.but(option=box[1])
        # A bot can edit our comments. Its tick on Approve stays, or it would read as an untick.
        by_bots = {box for box, edit in ticks.items() if edit.editor.is_bot} - {APPROVE}
        by_people = tuple(box for box in comment.ours.ticks if box not in by_bots)
        return comment.but(ticked_by=latest, ours=comment.ours.but(ticks=by_people))

    def _comments(
        self, raw_comments: list[RawComment], access: Mapping[Account, Access]
    ) -> Iterator[Comment]:
        app = self._directory.identity
        ours: tuple[str, ...] = ()
        for raw in raw_comments:
            by_app = raw.app_id == app.id or raw.author.login == app.login
            if by_app and raw.author.is_bot:
                ours += (raw.body,)
                yield _own_comment(raw)
            elif raw.hidden:
                yield _comment(raw, access[raw.author]).but(hidden=True)
            else:
                reply = _read_reply(raw.body, ours, app.slug)
                yield _comment(raw, access[raw.author]).but(reply=reply)

    async def _thread(self, repo: Repo, issue: Issue, author: Access) -> Thread:
        is_our_pull = issue.is_pull and issue.author.login == self._directory.identity.login
        return Thread(
            id=issue.id,
            repo=repo.name,
            repo_url=repo.url,
            url=issue.url,
            title=issue.title,
            body=await asyncio.to_thread(visible, issue.body),
            author=issue.author.login,
            author_role=Role.PLOOMY if is_our_pull else author.role,
            author_can_write=author.can_write,
            updated_at=issue.updated_at,
            labelled=self._label in issue.labels,
            open=issue.open,
            not_planned=issue.not_planned,
            is_pull=issue.is_pull,
            parent=_number_in(repo, issue.parent_url),
            stamp=issue.stamp(),
        )


def _comment(raw: RawComment, access: Access) -> Comment:
    return Comment(
        id=raw.id,
        author=raw.author.login,
        role=access.role,
        can_write=access.can_write,
        body=raw.body,
        created_at=raw.created_at,
        updated_at=raw.updated_at,
    )


def _own_comment(raw: RawComment) -> Comment:
    return _comment(raw, Access(Role.PLOOMY)).but(ours=_read_ours(raw.body))


def _number_in(repo: Repo, issue_url: str) -> int | None:
    """None for another repository's issue, which this one's readers may have no right to see."""
    place, _, number = issue_url.casefold().rpartition("/issues/")
    is_here = place.endswith((repo.path.casefold(), f"/repositories/{repo.id}"))
    return int(number) if is_here and number.isdecimal() else None


def _whose_role_matters(raw_comments: list[RawComment], labelled: Event | None) -> set[Account]:
    """Those who are looked up in any crowd. GitHub's association is a hint, and grants nothing."""
    before = [each for each in raw_comments if labelled and each.created_at < labelled.created_at]
    latest = (
        list(dict.fromkeys(each.author for each in reversed(part)))[:MAX_LATEST_PEOPLE]
        for part in (before, raw_comments[len(before) :])
    )
    return {
        each.author
        for each in raw_comments
        if each.association in INSIDERS or mentions_ploomy(each.body)
    }.union(*latest)


def _labelling(event: Event, access: Access) -> Labelling:
    return Labelling(id=event.id, by=event.actor.login, role=access.role, at=event.created_at)
