"""Pull requests that close a plan's issue: their commands, their changes, and our one comment."""

import asyncio
import re
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from ploomy.github.client import Cache
from ploomy.github.errors import Unavailable
from ploomy.github.repos import Directory, Repo
from ploomy.github.shapes import RawComment, Text, Time, at
from ploomy.model.jobs import Change
from ploomy.model.pulls import Closing
from ploomy.model.thread import Comment, Role
from ploomy.text.clipping import named
from ploomy.text.replies.read import read_reply

CACHE_BYTES = 4_000_000


@dataclass(frozen=True)
class _Pull:
    head: Annotated[str, at("head", "sha")]
    created_at: Time
    changed_files: int = 0


@dataclass(frozen=True)
class _File:
    filename: str
    status: str
    changes: int = 0
    previous_filename: Text = ""
    patch: Text = ""


class ClosingPulls:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self._cache = Cache(CACHE_BYTES)

    async def read(self, repo: Repo, issue: int, number: int, *, merged: bool) -> Closing:
        raw_comments, commands = await self._raw_comments(repo, number), []
        for each in raw_comments:
            if each.hidden or each.author.is_bot or "ploomy" not in each.body.lower():
                continue
            access = await self._directory.access(repo, each.author.login)
            if access.role is Role.MAINTAINER:
                reply = await asyncio.to_thread(
                    read_reply, each.body, (), self._directory.identity.slug
                )
                times = {"created_at": each.created_at, "updated_at": each.updated_at}
                said = Comment(
                    id=each.id, author=each.author.login, role=access.role, body="", **times
                )
                commands.append(said.but(reply=reply))
        _, answered = self._check_in(raw_comments, issue)
        pull = await self._pull(repo, number, self._cache)
        return Closing(number, merged, pull.created_at, tuple(commands), answered)

    async def change(self, repo: Repo, number: int) -> Change:
        client = self._directory.client(repo)
        pull = await self._pull(repo, number)
        read = partial(client.rest.pulls.async_list_files, *repo.names, number)
        listed = await client.pages(read, _File)
        if (await self._pull(repo, number)).head != pull.head:
            raise Unavailable("The pull request changed while it was being read.")
        files = [each for each in listed if not each.filename.startswith(".plans/")]
        diff = "".join(
            f"diff --git a/{each.previous_filename or each.filename} b/{each.filename}\n"
            f"{each.status}\n{each.patch}\n"
            for each in files
        )
        unread = [each.filename for each in files if each.changes and not each.patch]
        unlisted = max(pull.changed_files - len(listed), 0)
        return Change(diff=diff, head=pull.head, pull=number, unread=named(unread, unlisted))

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
