"""The pull request of a plan's own branch: opening it, reading its reviews, and replying."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated
from urllib.parse import quote

from ploomy.github.client import Cache, reply_as
from ploomy.github.code import Code
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.repos import Access, Directory, Repo
from ploomy.github.shapes import Text, Time, Who, at
from ploomy.model.plan import Plan
from ploomy.model.pulls import LineComment, PlanReview, review_key
from ploomy.model.thread import Role
from ploomy.text.replies.read import visible

CACHE_BYTES = 4_000_000


@dataclass(frozen=True)
class _Opened:
    number: int
    branch: Annotated[str, at("head", "ref")]
    repo_id: Annotated[int | None, at("head", "repo", "id")] = None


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
        pulls, head = client.rest.pulls, f"{repo.owner}:{origin.branch}"
        read = partial(pulls.async_list, *repo.names, state="open", head=head)
        for each in await client.pages(read, _Opened):
            if (each.branch, each.repo_id) == (origin.branch, repo.id):
                return each.number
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

    async def reviews(self, repo: Repo, plan: Plan, number: int) -> tuple[PlanReview, ...]:
        """The maintainers' reviews that have not been acted on. No other leaves this method."""
        client, inbox = self._directory.client(repo), plan.inbox
        read = partial(client.rest.pulls.async_list_reviews, *repo.names, number)
        new = [
            (each, each.submitted_at)
            for each in await client.pages(read, _Review, self._cache)
            if each.submitted_at
            and not (inbox.reviews_from and each.submitted_at < inbox.reviews_from)
            and not (each.user.is_bot or each.state == "DISMISSED")
            and review_key(each.id) not in inbox.obeyed
        ]
        raw_comments = await self._line_comments(repo, number) if new else []
        access: dict[str, Access] = {}
        found = []
        for review, submitted_at in new:
            if (login := review.user.login) not in access:
                access[login] = await self._directory.access(repo, login)
            its = [each for each in raw_comments if each.pull_request_review_id == review.id]
            approves, body = review.state == "APPROVED", visible(review.body).strip()
            # An empty one is waiting for its comments to be listed.
            if access[login].role is Role.MAINTAINER and (its or body or approves):
                comments = [await self._comment(repo, each) for each in its]
                saw = (
                    await self._text(repo, plan.origin.path, review.commit_id) if approves else None
                )
                can_write = access[login].can_write
                found.append(
                    PlanReview(
                        review.id, login, can_write, submitted_at, body, tuple(comments), saw
                    )
                )
        return tuple(found)

    async def reply(self, repo: Repo, number: int, thread: int, key: str, body: str) -> None:
        pulls = self._directory.client(repo).rest.pulls
        login, marker = self._directory.identity.login, f"<!-- PLOOMY_KEY: {key} -->"
        said = await self._line_comments(repo, number)
        is_there = any(each.id == thread for each in said)
        if is_there and not any(each.user.login == login and marker in each.body for each in said):
            await pulls.async_create_reply_for_review_comment(
                *repo.names, number, thread, body=body
            )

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
