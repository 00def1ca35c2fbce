"""Pull requests that may carry out a plan: their commands, their base, and our one comment."""

import asyncio
import re
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Annotated

from cachetools import LRUCache

from ploomy.github.client import Cache
from ploomy.github.repos import Directory, Repo
from ploomy.github.shapes import RawComment, Time, at
from ploomy.model.pulls import WorkPull
from ploomy.model.thread import Comment, Reply, Role
from ploomy.text.replies.read import mentions_ploomy, read_reply

CACHE_BYTES = 4_000_000
MAX_REMEMBERED = 5_000


@dataclass(frozen=True)
class _Pull:
    base_branch: Annotated[str, at("base", "ref")]
    base_commit: Annotated[str, at("base", "sha")]
    state: str
    created_at: Time
    merged_at: Time | None = None


class ClosingPulls:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._cache = Cache(CACHE_BYTES)
        self._read = LRUCache[tuple[int, int, int], tuple[datetime, WorkPull]](MAX_REMEMBERED)

    async def read(
        self, repo: Repo, issue: int, number: int, *, closes: bool, quiet_since: datetime | None
    ) -> WorkPull:
        """With `quiet_since`, a reading that was made since that change serves again."""
        last = self._read.get((repo.id, issue, number))
        if last and last[0] == quiet_since:
            return last[1]
        pull = await self._pull(repo, number, self._cache)
        raw_comments = await self._raw_comments(repo, number)
        commands = await self._commands_in(repo, raw_comments)
        _, answered = self._check_in(raw_comments, issue)
        merged = pull.merged_at is not None
        found = WorkPull(number, closes, merged, pull.created_at, tuple(commands), answered)
        if quiet_since:
            self._read[repo.id, issue, number] = quiet_since, found
        return found

    async def commands(self, repo: Repo, number: int) -> list[Comment]:
        return await self._commands_in(repo, await self._raw_comments(repo, number))

    async def _commands_in(self, repo: Repo, raw_comments: list[RawComment]) -> list[Comment]:
        """The maintainers' comments that may hold a command, with nothing of their other words."""
        commands, slug = [], self._directory.identity.slug
        for each in raw_comments:
            if each.hidden or each.author.is_bot or not mentions_ploomy(each.body):
                continue
            access = await self._directory.access(repo, each.author.login)
            if access.role is Role.MAINTAINER:
                reply = await asyncio.to_thread(read_reply, each.body, (), slug)
                said = Comment(
                    id=each.id,
                    author=each.author.login,
                    role=access.role,
                    can_write=access.can_write,
                    body="",
                    created_at=each.created_at,
                    updated_at=each.updated_at,
                    reply=Reply("", False, reply.commands, meant=reply.meant),
                    on_pull=True,
                )
                commands.append(said)
        return commands

    async def target(self, repo: Repo, number: int) -> str:
        """What its work is to go to. Once it is merged, that branch holds the work too."""
        pull = await self._pull(repo, number)
        return f"refs/heads/{pull.base_branch}" if pull.state == "open" else pull.base_commit

    async def put_check(self, repo: Repo, issue: int, number: int, body: str) -> None:
        issues = self._directory.client(repo).rest.issues
        ours, _ = self._check_in(await self._raw_comments(repo, number), issue)
        if ours:
            await issues.async_update_comment(*repo.names, ours, body=body)
        else:
            await issues.async_create_comment(*repo.names, number, body=body)

    async def _pull(self, repo: Repo, number: int, cache: Cache | None = None) -> _Pull:
        client = self._directory.client(repo)
        read = partial(client.rest.pulls.async_get, *repo.names, number)
        return await client.get(read, _Pull, cache)

    async def _raw_comments(self, repo: Repo, number: int) -> list[RawComment]:
        client = self._directory.client(repo)
        read = partial(client.rest.issues.async_list_comments, *repo.names, number)
        return await client.pages(read, RawComment, self._cache)

    def _check_in(self, raw_comments: list[RawComment], issue: int) -> tuple[int | None, int]:
        """Our comment's id, and that of the last command that it answered."""
        marker = re.compile(rf"<!-- PLOOMY_KEY: check-{issue} for (\d+) -->")
        for each in raw_comments:
            found = marker.search(each.body.partition("\n\n")[0])
            if found and each.author.login == self._directory.identity.login:
                return each.id, int(found[1])
        return None, 0
