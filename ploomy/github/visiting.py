"""Reading a repository from a terminal: as the App if it is there, else as the user or nobody."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from subprocess import DEVNULL, PIPE
from urllib.parse import urlsplit

from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.github.app import App, Identity
from ploomy.github.client import Client
from ploomy.github.connection import Connection, connect
from ploomy.github.errors import Rejected, Unavailable, remedy_for
from ploomy.github.issues import INSIDERS
from ploomy.github.repos import Access, Directory, Repo, role_cache
from ploomy.github.shapes import Text, Who
from ploomy.model.thread import Role
from ploomy.settings import Settings


@dataclass(frozen=True)
class _Written:
    user: Who
    author_association: Text = ""


class _Visitor(Directory):
    """Roles take push access to look up. Without it, GitHub's label for each writer stands in."""

    def __init__(self, client: Client, labels: dict[str, str]) -> None:
        self._client = client
        self._labels = labels
        self.installations = []
        self._roles = role_cache()
        self._identity = Identity(id=0, slug="ploomy", url="", owner="", owner_type="")

    def client(self, repo: Repo) -> Client:
        return self._client

    async def access(self, repo: Repo, login: str) -> Access:
        if (label := self._labels.get(login)) not in INSIDERS:
            return Access(Role.VISITOR)
        with suppress(Rejected):
            return await super().access(repo, login)
        return Access(Role.MAINTAINER, can_write=label == "OWNER")


@asynccontextmanager
async def visiting(
    settings: Settings, name: str, number: int
) -> AsyncIterator[tuple[Directory, Repo]]:
    clock = Clock()
    try:
        async with connect(settings, clock) as connection:
            found = await _as_app(settings, connection, clock, name)
            yield found or await _as_visitor(settings, connection, clock, name, number)
    except (Rejected, Unavailable) as error:
        remedy = "Check its name. For a private one, or past GitHub's limit, run `gh auth login`."
        cause = f"{name}#{number} cannot be read: {str(error).rstrip('.')}."
        raise PloomyError(cause, remedy_for(error) or remedy) from None


@asynccontextmanager
async def client_for(settings: Settings, name: str) -> AsyncIterator[tuple[Client, str | None]]:
    """With the name of this machine's App, where it is the App that reads."""
    clock = Clock()
    async with connect(settings, clock) as connection:
        if found := await _as_app(settings, connection, clock, name):
            directory, repo = found
            yield directory.client(repo), directory.identity.slug
        else:
            yield Client(connection, clock, await _users_token(settings)), None


async def _as_app(
    settings: Settings, connection: Connection, clock: Clock, name: str
) -> tuple[Directory, Repo] | None:
    if not settings.has_app:
        return None
    directory = Directory(App(connection, settings.credentials(), clock), frozenset())
    await directory.refresh()
    repos = (each for each in directory.repos.values() if each.name.casefold() == name.casefold())
    return next(((directory, repo) for repo in repos), None)


async def _as_visitor(
    settings: Settings, connection: Connection, clock: Clock, name: str, number: int
) -> tuple[Directory, Repo]:
    client = Client(connection, clock, await _users_token(settings))
    rest, (owner, _, own_name) = client.rest, name.partition("/")
    repo = await client.get(partial(rest.repos.async_get, owner, own_name), Repo)
    issue = partial(rest.issues.async_get, *repo.names, number)
    comments = partial(rest.issues.async_list_comments, *repo.names, number)
    written = [await client.get(issue, _Written), *await client.pages(comments, _Written)]
    return _Visitor(client, {each.user.login: each.author_association for each in written}), repo


async def _users_token(settings: Settings) -> str:
    """From the environment, or else from `gh`. Empty where neither has one for this host."""
    host = urlsplit(settings.github_api_url).netloc.removeprefix("api.")
    names = ("GH_ENTERPRISE_TOKEN",) * (host != "github.com") + ("GH_TOKEN", "GITHUB_TOKEN")
    if name := next(filter(settings.environment.get, names), None):
        return settings.environment[name].strip()
    if not (gh := shutil.which("gh", path=settings.environment.get("PATH"))):
        return ""
    process = await asyncio.create_subprocess_exec(
        *(gh, "auth", "token", "--hostname", host),
        stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL, env=settings.environment,
    )  # fmt: skip
    token, _ = await process.communicate()
    return "" if process.returncode else token.decode().strip()
