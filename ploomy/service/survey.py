"""What the App can reach, learnt in a few dozen requests however many repositories it has."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.github.app import App, Identity, Installation
from ploomy.github.connection import connect
from ploomy.github.errors import Rejected, Unavailable, remedy_for
from ploomy.github.repos import Directory, Repo, not_listed
from ploomy.settings import Credentials, Settings

SAMPLE = 20


class Unanswered(PloomyError):
    """GitHub gave no verdict, so the settings may well be right."""


@dataclass(frozen=True)
class Survey:
    identity: Identity
    installations: list[Installation]
    unlisted: list[str]
    """A sentence for each installation whose repositories GitHub did not list."""
    repo_count: int
    held: list[str]
    """Accounts with a repository that the daemon would not serve."""
    sample: list[Repo]
    """The served repositories that were pushed to last."""
    unlabelled: list[Repo]
    """Those of the sample that lack the label."""


@asynccontextmanager
async def signed_in(settings: Settings, credentials: Credentials) -> AsyncIterator[App]:
    clock = Clock()
    try:
        async with connect(settings, clock) as connection:
            yield App(connection, credentials, clock)
    except (Unavailable, Rejected) as error:
        remedy = "Check the connection, any proxy and PLANNER_GITHUB_API_URL, then try again."
        raise Unanswered(f"{str(error).rstrip('.')}.", remedy_for(error) or remedy) from None


async def identify(settings: Settings, credentials: Credentials) -> Identity:
    async with signed_in(settings, credentials) as app:
        return await app.identity()


async def survey(app: App, settings: Settings) -> Survey:
    directory = Directory(app, settings.allowed_owners)
    await directory.refresh()
    repos = sorted(directory.repos.values(), key=lambda repo: repo.pushed_at, reverse=True)
    outside: dict[str, list[Repo]] = defaultdict(list)
    for repo in repos:
        if not directory.is_allowed(repo.owner):
            outside[repo.owner].append(repo)
    # Outside the allowed accounts, each repository costs a request.
    asked = [repo for each in outside.values() for repo in each[: SAMPLE // len(outside) or 1]]
    verdicts = dict(zip(asked, await asyncio.gather(*map(directory.serves, asked)), strict=True))
    sample = [repo for repo in repos if repo.owner not in outside or verdicts.get(repo)][:SAMPLE]
    lacking = await asyncio.gather(*(_lacks(app, repo, settings.issue_label) for repo in sample))
    return Survey(
        identity=directory.identity,
        installations=directory.installations,
        unlisted=[not_listed(*each) for each in directory.unlisted.items()],
        repo_count=len(repos),
        held=sorted({repo.owner for repo, served in verdicts.items() if not served}),
        sample=sample,
        unlabelled=[repo for repo, lacks in zip(sample, lacking, strict=True) if lacks],
    )


async def create_label(app: App, repo: Repo, name: str) -> None:
    issues = app.client(repo.installation_id).rest.issues
    try:
        await issues.async_create_label(
            *repo.names, name=name, color="7057ff", description="Ask Ploomy for a plan"
        )
    except Rejected:
        if await _lacks(app, repo, name):
            raise


async def _lacks(app: App, repo: Repo, label: str) -> bool:
    client = app.client(repo.installation_id)
    read = partial(client.rest.issues.async_get_label, *repo.names, quote(label, safe=""))
    try:
        await client.get(read, object)
    except Rejected as error:
        return error.status == 404  # any other refusal is a matter of permissions
    return False
