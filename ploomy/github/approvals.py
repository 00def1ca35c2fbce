"""Reads what a repository shows of its approvals, as any visitor may."""

import asyncio
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Annotated

from ploomy.github.client import Client
from ploomy.github.shapes import Event, Flag, Issue, RawComment, Text, Time, at
from ploomy.model.on_github import BotComment, Labelled, SeenIssue, SeenPull, SeenRepo
from ploomy.model.thread import APPROVED_LABEL, DELETED_USER
from ploomy.text.markers import read_ours
from ploomy.text.references import issues_closed


@dataclass(frozen=True)
class _Repo:
    full_name: str
    html_url: str
    default_branch: str
    has_issues: Flag = True
    parent: Annotated[Text, at("parent", "full_name")] = ""


@dataclass(frozen=True)
class _Pull:
    updated_at: Time
    body: Text = ""
    merged_at: Time | None = None


async def read_repo(client: Client, name: str, *, or_parent: bool) -> SeenRepo:
    """With `or_parent`, a fork that has no issues of its own gives way to what it is a fork of."""
    repo = await client.get(partial(client.rest.repos.async_get, *name.split("/")), _Repo)
    if or_parent and repo.parent and not repo.has_issues:
        return await read_repo(client, repo.parent, or_parent=False)
    return SeenRepo(repo.full_name, repo.html_url, repo.default_branch)


async def read_issue(client: Client, repo: SeenRepo, number: int) -> SeenIssue:
    read = partial(client.rest.issues.async_get, *repo.names, number)
    return await _seen(client, repo, await client.get(read, Issue))


async def labelled_approved(client: Client, repo: SeenRepo) -> list[SeenIssue]:
    """The open issues that have the label, the oldest first."""
    every = partial(client.rest.issues.async_list_for_repo, *repo.names)
    listed = await client.pages(partial(every, state="open", labels=APPROVED_LABEL), Issue)
    issues = sorted((each for each in listed if not each.is_pull), key=lambda each: each.number)
    return await asyncio.gather(*(_seen(client, repo, each) for each in issues))


async def pulls_since(client: Client, repo: SeenRepo, since: datetime) -> list[SeenPull]:
    """Those that are open, and at least those that were merged since then."""
    every = partial(client.rest.pulls.async_list, *repo.names)
    latest_closed = partial(every, state="closed", sort="updated", direction="desc")
    opened, closed = await asyncio.gather(
        client.pages(partial(every, state="open"), _Pull),
        client.pages(latest_closed, _Pull, enough=lambda pulls: pulls[-1].updated_at < since),
    )
    return [
        SeenPull(issues_closed(each.body, repo.name, repo.url), each.merged_at)
        for each in (*opened, *(each for each in closed if each.merged_at))
    ]


async def _seen(client: Client, repo: SeenRepo, issue: Issue) -> SeenIssue:
    read = partial(client.rest.issues.async_list_comments, *repo.names, issue.number)
    comments, label = await asyncio.gather(
        client.pages(read, RawComment), _approved_label(client, repo, issue)
    )
    by_bots = (
        BotComment(each.author.login, read_ours(each.body))
        for each in comments
        if each.author.is_bot
    )
    return SeenIssue(issue.number, issue.title, issue.url, issue.open, label, tuple(by_bots))


async def _approved_label(client: Client, repo: SeenRepo, issue: Issue) -> Labelled | None:
    if APPROVED_LABEL not in issue.labels:
        return None
    read = partial(client.rest.issues.async_list_events, *repo.names, issue.number)
    for event in sorted(await client.pages(read, Event), key=lambda each: -each.id):
        if (event.kind, event.label) == ("labeled", APPROVED_LABEL):
            return Labelled(event.actor.login, event.created_at)
    return Labelled(DELETED_USER, issue.updated_at)
