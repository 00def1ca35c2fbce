"""The pull request of a plan's own branch: opening it, reading its reviews, and replying."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Annotated
from urllib.parse import quote

from ploomy.github.client import Cache, reply_as
from ploomy.github.code import Code
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.repos import Access, Directory, Repo
from ploomy.github.shapes import Text, Time, Who, at
from ploomy.model.plan import Origin, Plan
from ploomy.model.pulls import LineComment, PlanReview, Reviews, review_key
from ploomy.model.thread import Role
from ploomy.text.replies.read import read_reply, visible

CACHE_BYTES = 4_000_000


@dataclass(frozen=True)
class _Opened:
    number: int
    user: Who
    branch: Annotated[str, at("head", "ref")]
    repo_id: Annotated[int | None, at("head", "repo", "id")] = None


@dataclass(frozen=True)
class _Size:
    changed_files: int


@dataclass(frozen=True)
class _File:
    filename: str


@dataclass(frozen=True, slots=True)
class _Review:
    id: int
    user: Who
    state: str
    body: Text = ""
    commit_id: Text = ""
    submitted_at: Time | None = None


@dataclass(frozen=True, slots=True)
class _RawLineComment:
    id: int
    user: Who
    path: str
    body: Text = ""
    pull_request_review_id: int | None = None
    in_reply_to_id: int | None = None
    original_commit_id: Text = ""
    original_start_line: int | None = None
    original_line: int | None = None
    side: Text = ""
    subject_type: Text = ""
    diff_hunk: Text = ""


class PlanPulls:
    def __init__(self, directory: Directory, code: Code) -> None:
        self._directory = directory
        self._code = code
        self._cache = Cache(CACHE_BYTES)

    async def open(self, repo: Repo, plan: Plan, body: str) -> int:
        """Or find the one that is open. Neither its title nor its body names a closing keyword."""
        client, origin = self._directory.client(repo), plan.origin
        pulls = client.rest.pulls
        if already := await self._open_pulls(repo, origin):
            return already[0].number
        base = (plan.delivery and plan.delivery.branch) or repo.default_branch
        title = f"Plan for issue {origin.number}"

        async def create(*, draft: bool) -> int:
            opened = await pulls.async_create(
                *repo.names, title=title, head=origin.branch, base=base, body=body, draft=draft
            )
            return reply_as(_Opened, opened).number

        try:
            return await create(draft=True)
        except Rejected as error:
            if "already exists" in error.message:
                raise Unavailable("GitHub has not listed the plan's pull request yet.") from None
            if "draft" not in error.message.lower():
                raise
        return await create(draft=False)

    async def reviews(self, repo: Repo, plan: Plan, number: int) -> Reviews:
        """Only maintainers' reviews leave this method."""
        client, inbox = self._directory.client(repo), plan.inbox
        read = partial(client.rest.pulls.async_list_reviews, *repo.names, number)
        listed = await client.pages(read, _Review, self._cache)
        dismissed = frozenset(review_key(each.id) for each in listed if each.state == "DISMISSED")
        unread = [
            (each, each.submitted_at)
            for each in listed
            if each.submitted_at
            and not (inbox.reviews_from and each.submitted_at < inbox.reviews_from)
            and not each.user.is_bot
            and review_key(each.id) not in inbox.obeyed | dismissed
        ]
        comments = await self._line_comments(repo, number) if unread else []
        on_plan = [each for each in comments if each.path in _files_of(plan.origin)]
        new = []
        for review, submitted_at in unread:
            if (
                access := await self._directory.access(repo, review.user.login)
            ).role is Role.MAINTAINER:
                its = [each for each in on_plan if each.pull_request_review_id == review.id]
                new.append(await self._review(repo, plan, review, submitted_at, access, its))
        holds_code = bool(new) and await self._holds_code(repo, plan.origin, number)
        return Reviews(tuple(new), dismissed, holds_code)

    async def holding_code(self, repo: Repo, origin: Origin) -> int | None:
        """An open pull request of the plan's branch that changes more than the plan."""
        if self._directory.may(repo, "pull_requests"):
            for pull in await self._open_pulls(repo, origin):
                if await self._holds_code(repo, origin, pull.number):
                    return pull.number
        return None

    async def close(self, repo: Repo, origin: Origin) -> int | None:
        """Never one that a person opened, or that holds anybody's code. The branch stays."""
        if not self._directory.may(repo, "pull_requests", write=True):
            return None
        for pull in await self._open_pulls(repo, origin):
            is_ours = pull.user.login == self._directory.identity.login
            if is_ours and not await self._holds_code(repo, origin, pull.number):
                pulls = self._directory.client(repo).rest.pulls
                await pulls.async_update(*repo.names, pull.number, state="closed")
                return pull.number
        return None

    async def reply(self, repo: Repo, number: int, thread: int, key: str, body: str) -> None:
        pulls = self._directory.client(repo).rest.pulls
        login, marker = self._directory.identity.login, f"<!-- PLOOMY_KEY: {key} -->"
        said = await self._line_comments(repo, number)
        is_there = any(each.id == thread for each in said)
        if is_there and not any(each.user.login == login and marker in each.body for each in said):
            await pulls.async_create_reply_for_review_comment(
                *repo.names, number, thread, body=body
            )

    async def _open_pulls(self, repo: Repo, origin: Origin) -> list[_Opened]:
        client, head = self._directory.client(repo), f"{repo.owner}:{origin.branch}"
        read = partial(client.rest.pulls.async_list, *repo.names, state="open", head=head)
        listed = await client.pages(read, _Opened)
        return [it for it in listed if (it.branch, it.repo_id) == (origin.branch, repo.id)]

    async def _holds_code(self, repo: Repo, origin: Origin, number: int) -> bool:
        client = self._directory.client(repo)
        pull = partial(client.rest.pulls.async_get, *repo.names, number)
        # Asked first, since GitHub may never list the files of a very large change.
        if (await client.get(pull, _Size, self._cache)).changed_files > len(_files_of(origin)):
            return True
        files = partial(client.rest.pulls.async_list_files, *repo.names, number)
        return any(
            it.filename not in _files_of(origin)
            for it in await client.pages(files, _File, self._cache)
        )

    async def _review(
        self,
        repo: Repo,
        plan: Plan,
        review: _Review,
        submitted_at: datetime,
        access: Access,
        comments: list[_RawLineComment],
    ) -> PlanReview:
        said = await asyncio.to_thread(read_reply, review.body)
        verbs = {each.verb for each in said.commands}
        changes = (each.text for each in said.commands if each.verb == "revise")
        approves = review.state == "APPROVED" or "approve" in verbs
        return PlanReview(
            id=review.id,
            by=review.user.login,
            can_write=access.can_write,
            at=submitted_at,
            comments=tuple([await self._comment(repo, each) for each in comments]),
            body="\n".join((said.text, *changes)).strip(),
            requests_changes=review.state == "CHANGES_REQUESTED" or "revise" in verbs,
            approves=await self._version(repo, plan.origin, review.commit_id) if approves else None,
        )

    async def _version(self, repo: Repo, origin: Origin, commit: str) -> str:
        return "".join([await self._text(repo, path, commit) for path in _files_of(origin)])

    async def _line_comments(self, repo: Repo, number: int) -> list[_RawLineComment]:
        client = self._directory.client(repo)
        read = partial(client.rest.pulls.async_list_review_comments, *repo.names, number)
        return await client.pages(read, _RawLineComment, self._cache)

    async def _comment(self, repo: Repo, raw: _RawLineComment) -> LineComment:
        last, lines = raw.original_line, []
        if last and raw.subject_type != "file":
            if raw.side == "LEFT":  # a line that was removed, which ends the hunk
                lines = [line[1:] for line in raw.diff_hunk.splitlines()[-1:]]
            else:
                text = await self._text(repo, raw.path, raw.original_commit_id)
                lines = text.split("\n")[(raw.original_start_line or last) - 1 : last]
        thread = raw.in_reply_to_id or raw.id
        return LineComment(raw.id, thread, visible(raw.body), "\n".join(lines))

    async def _text(self, repo: Repo, path: str, commit: str) -> str:
        file = await self._code.file(repo, quote(path), commit) if commit else None
        return file.content.decode(errors="replace") if file else ""


def _files_of(origin: Origin) -> tuple[str, str]:
    return origin.path, origin.tests_path
