"""Reading one issue into a Thread, and writing to it."""

import asyncio
from collections.abc import Collection, Iterable
from contextlib import suppress

from ploomy.github import shapes
from ploomy.github.client import Cache
from ploomy.github.errors import Rejected
from ploomy.github.repos import Access, Directory, Repo
from ploomy.github.shapes import Account, Event, Issue, Remark
from ploomy.planning.hearing import MAX_LINKED_CHARS, clip
from ploomy.planning.plan import LinkedIssue
from ploomy.planning.replies import visible
from ploomy.planning.thread import DELETED_USER, Comment, Labelling, Role, Thread

CACHE_BYTES = 8_000_000
MAX_REMEMBERED_ROLES = 5_000


class Issues:
    def __init__(self, directory: Directory, label: str) -> None:
        self._directory = directory
        self._label = label.casefold()
        self._cache = Cache(CACHE_BYTES)
        self._roles: dict[tuple[int, str, int], Access] = {}

    async def glance(self, repo: Repo, number: int) -> Thread:
        """One request, for a repository that is not served."""
        path = f"{repo.path}/issues/{number}"
        issue = await self._directory.client(repo).get(path, shapes.issue, self._cache)
        return self._thread(repo, issue, Access(Role.VISITOR)).but(served=False)

    async def is_unchanged(self, repo: Repo, number: int, thread: Thread) -> bool:
        issue, remarks = await self._issue_and_comments(repo, number)
        before = [(each.id, each.body) for each in thread.comments]
        return issue.stamp() == thread.stamp and before == [(r.id, r.body) for r in remarks]

    async def read(self, repo: Repo, number: int, expected: Collection[int]) -> Thread:
        """`expected` are comments of ours that count as deleted only if GitHub says they are."""
        path = f"{repo.path}/issues/{number}/events"
        (issue, remarks), events = await asyncio.gather(
            self._issue_and_comments(repo, number),
            self._directory.client(repo).pages(path, shapes.event, self._cache),
        )
        stamp = issue.stamp(comments=len(remarks))
        lacks_comments = len(remarks) < issue.comments
        unlisted = set(expected) - {remark.id for remark in remarks}
        remarks = sorted([*remarks, *await self._each_of(repo, unlisted)], key=lambda each: each.id)
        label_events = [event for event in events if event.label == self._label]
        latest = max(label_events, key=lambda event: (event.at, event.id), default=None)
        labelled = latest if latest and latest.kind == "labeled" else None
        access = await self._access_of_all(repo, issue, remarks, labelled)
        return self._thread(repo, issue, access[issue.author]).but(
            comments=tuple(self._comment(each, access[each.author]) for each in remarks),
            labelling=labelled and _labelling(labelled, access[labelled.actor]),
            lacks_comments=lacks_comments,
            stamp=stamp,
        )

    async def fate(self, repo: Repo, number: int) -> str | None:
        """What became of an issue that is no longer there. Raises if its repository is not."""
        client = self._directory.client(repo)
        await client.send("GET", repo.path)
        try:
            await client.send("GET", f"{repo.path}/issues/{number}")
        except Rejected as error:
            if not error.moved:
                raise
            return f"the issue was {'deleted' if error.status == 410 else 'transferred'}"
        return None

    async def linked(self, repo: Repo, number: int) -> LinkedIssue | None:
        try:
            path = f"{repo.path}/issues/{number}"
            issue = await self._directory.client(repo).get(path, shapes.issue)
        except Rejected:
            return None
        body = clip(visible(issue.body), MAX_LINKED_CHARS)
        return LinkedIssue(title=issue.title, body=body, open=issue.open)

    async def post(self, repo: Repo, number: int, body: str) -> int:
        path = f"{repo.path}/issues/{number}/comments"
        return int((await self._directory.client(repo).write("POST", path, {"body": body}))["id"])

    async def edit(self, repo: Repo, comment_id: int, body: str) -> None:
        path = f"{repo.path}/issues/comments/{comment_id}"
        await self._directory.client(repo).write("PATCH", path, {"body": body})

    async def react(self, repo: Repo, comment_id: int) -> None:
        path = f"{repo.path}/issues/comments/{comment_id}/reactions"
        with suppress(Rejected):  # the comment is gone, or the issue is locked
            await self._directory.client(repo).write("POST", path, {"content": "+1"})

    async def _issue_and_comments(self, repo: Repo, number: int) -> tuple[Issue, list[Remark]]:
        client, path = self._directory.client(repo), f"{repo.path}/issues/{number}"
        return await asyncio.gather(
            client.get(path, shapes.issue, self._cache),
            client.pages(f"{path}/comments", shapes.remark, self._cache),
        )

    async def _each_of(self, repo: Repo, comment_ids: Iterable[int]) -> list[Remark]:
        found = []
        for comment_id in comment_ids:
            with suppress(Rejected):
                path = f"{repo.path}/issues/comments/{comment_id}"
                found.append(await self._directory.client(repo).get(path, shapes.remark))
        return found

    async def _access_of_all(
        self, repo: Repo, issue: Issue, remarks: list[Remark], labelled: Event | None
    ) -> dict[Account, Access]:
        """A person's role is looked up again whenever they have done something new."""
        deeds: dict[Account, list[object]] = {issue.author: [issue.title, issue.body]}
        for remark in remarks:
            deeds.setdefault(remark.author, []).append((remark.id, remark.body))
        if labelled:
            deeds.setdefault(labelled.actor, []).append(labelled.id)
        lookups = (self._access(repo, issue, who, hash(tuple(what))) for who, what in deeds.items())
        return dict(zip(deeds, await asyncio.gather(*lookups), strict=True))

    async def _access(self, repo: Repo, issue: Issue, who: Account, deeds: int) -> Access:
        if who.is_bot or who.login == DELETED_USER:
            return Access(Role.BOT if who.is_bot else Role.VISITOR)
        key = (issue.id, who.login, deeds)
        access = self._roles.pop(key, None) or await self._directory.access(repo, who.login)
        self._roles[key] = access
        if len(self._roles) > MAX_REMEMBERED_ROLES:
            del self._roles[next(iter(self._roles))]
        return access

    def _comment(self, remark: Remark, access: Access) -> Comment:
        app = self._directory.identity
        by_app = remark.app_id == app.id or remark.author.login == f"{app.slug}[bot]"
        return Comment(
            id=remark.id,
            author=remark.author.login,
            role=Role.PLOOMY if by_app and remark.author.is_bot else access.role,
            body=remark.body,
            created_at=remark.created_at,
            updated_at=remark.updated_at,
        )

    def _thread(self, repo: Repo, issue: Issue, author: Access) -> Thread:
        return Thread(
            id=issue.id,
            repo=repo.name,
            repo_url=repo.url,
            url=issue.url,
            title=issue.title,
            body=issue.body,
            author=issue.author.login,
            author_role=author.role,
            author_can_write=author.can_write,
            updated_at=issue.updated_at,
            labelled=self._label in issue.labels,
            open=issue.open,
            stamp=issue.stamp(),
        )


def _labelling(event: Event, access: Access) -> Labelling:
    return Labelling(id=event.id, by=event.actor.login, role=access.role, at=event.at)
