"""Reads what a repository shows of its approvals, as any visitor may."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Annotated

from ploomy.errors import PloomyError
from ploomy.github.client import Client
from ploomy.github.errors import Rejected, Unavailable, remedy_for
from ploomy.github.lists import files_of_pull
from ploomy.github.shapes import Event, Flag, Issue, RawComment, Text, Time, at
from ploomy.github.visiting import client_for
from ploomy.model.on_github import BotComment, Labelled, SeenIssue, SeenPull, SeenRepo
from ploomy.model.outbox import SPLIT_KEY
from ploomy.model.thread import APPROVED_LABEL, DELETED_USER
from ploomy.settings import Settings
from ploomy.text.markers import read_ours
from ploomy.text.references import issues_closed

_SIGN_IN = "For a private repository, or past GitHub's limit, run `gh auth login` or set GH_TOKEN."
_REMEDIES = {
    301: "If it has a new name, run `git remote set-url`.",
    401: "Correct or unset GH_TOKEN and GITHUB_TOKEN, or run `gh auth login` again.",
}


@dataclass(frozen=True)
class _Repo:
    full_name: str
    html_url: str
    default_branch: str
    has_issues: Flag = True
    parent: Annotated[Text, at("parent", "full_name")] = ""


@dataclass(frozen=True)
class _Pull:
    number: int
    updated_at: Time
    body: Text = ""
    merged_at: Time | None = None


@dataclass(frozen=True)
class _Numbered:
    number: int


@dataclass(frozen=True)
class Visit:
    client: Client
    repo: SeenRepo

    async def issue(self, number: int) -> SeenIssue:
        read = partial(self.client.rest.issues.async_get, *self.repo.names, number)
        return await self._seen(await self.client.get(read, Issue))

    async def labelled_approved(self) -> list[SeenIssue]:
        """The open issues that have the label, the oldest first."""
        every = partial(self.client.rest.issues.async_list_for_repo, *self.repo.names)
        listed = await self.client.pages(partial(every, state="open", labels=APPROVED_LABEL), Issue)
        issues = sorted((each for each in listed if not each.is_pull), key=lambda each: each.number)
        return await asyncio.gather(*map(self._seen, issues))

    async def pulls_since(self, since: datetime) -> list[SeenPull]:
        """Those that are open, and at least those that were merged since then."""
        read = partial(self.client.rest.pulls.async_list, *self.repo.names, state="open")
        opened, merged = await asyncio.gather(self.client.pages(read, _Pull), self._merged(since))
        return [SeenPull(self._closes(each), each.merged_at) for each in (*opened, *merged)]

    async def files_merged_for(self, issue: SeenIssue, since: datetime) -> set[str]:
        """Those of the pull requests merged since then that close it, or one of its steps."""
        return {
            path
            for pull in await self._merged(since)
            if pull.merged_at and pull.merged_at >= since
            if self._closes(pull) & {issue.number, *issue.steps}
            for path in await files_of_pull(self.client, self.repo.names, pull.number) or ()
        }

    async def _merged(self, since: datetime) -> list[_Pull]:
        every = partial(self.client.rest.pulls.async_list, *self.repo.names)
        read = partial(every, state="closed", sort="updated", direction="desc")
        closed = await self.client.pages(read, _Pull, enough=lambda it: it[-1].updated_at < since)
        return [each for each in closed if each.merged_at]

    def _closes(self, pull: _Pull) -> frozenset[int]:
        return issues_closed(pull.body, self.repo.name, self.repo.url)

    async def _seen(self, issue: Issue) -> SeenIssue:
        read = partial(self.client.rest.issues.async_list_comments, *self.repo.names, issue.number)
        comments, label = await asyncio.gather(
            self.client.pages(read, RawComment), self._approved_label(issue)
        )
        by_bots = tuple(
            BotComment(each.author.login, read_ours(each.body), each.created_at)
            for each in comments
            if each.author.is_bot
        )
        is_split = any(each.says.key == SPLIT_KEY for each in by_bots)
        steps = await self._sub_issues(issue) if is_split else frozenset()
        return SeenIssue(issue.number, issue.open, label, by_bots, steps, issue.not_planned)

    async def _approved_label(self, issue: Issue) -> Labelled | None:
        if APPROVED_LABEL not in issue.labels:
            return None
        read = partial(self.client.rest.issues.async_list_events, *self.repo.names, issue.number)
        for event in sorted(await self.client.pages(read, Event), key=lambda each: -each.id):
            if (event.kind, event.label) == ("labeled", APPROVED_LABEL):
                return Labelled(event.actor.login, event.created_at)
        return Labelled(DELETED_USER, issue.updated_at)

    async def _sub_issues(self, issue: Issue) -> frozenset[int]:
        issues = self.client.rest.issues
        read = partial(issues.async_list_sub_issues, *self.repo.names, issue.number)
        with suppress(Rejected):  # not every server has sub-issues
            return frozenset(each.number for each in await self.client.pages(read, _Numbered))
        return frozenset()


@asynccontextmanager
async def visit_to(settings: Settings, name: str, *, or_parent: bool) -> AsyncIterator[Visit]:
    """With `or_parent`, a fork that has no issues of its own gives way to what it is a fork of."""
    try:
        async with client_for(settings, name) as (client, own_app):
            repo = await _repo(client, name)
            if or_parent and repo.parent and not repo.has_issues:
                repo = await _repo(client, name := repo.parent)
            yield Visit(
                client, SeenRepo(repo.full_name, repo.html_url, repo.default_branch, own_app)
            )
    except (Rejected, Unavailable) as error:
        cause = f"GitHub's API could not be read for {name}: {str(error).rstrip('.')}."
        remedy = _REMEDIES.get(error.status, _SIGN_IN) if isinstance(error, Rejected) else _SIGN_IN
        raise PloomyError(cause, remedy_for(error) or remedy) from None


async def _repo(client: Client, name: str) -> _Repo:
    return await client.get(partial(client.rest.repos.async_get, *name.split("/")), _Repo)
