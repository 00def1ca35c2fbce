"""Every repository that the App is installed on, and which of them it serves."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from ploomy.github.app import App, Identity, Installation
from ploomy.github.client import Cache, Client
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.shapes import Account, Flag, Text, at
from ploomy.model.thread import Role


@dataclass(frozen=True, slots=True)
class Repo:
    id: int
    name: Annotated[str, at("full_name")]  # owner/name
    url: Annotated[str, at("html_url")]
    clone_url: str
    default_branch: str
    pushed_at: Text = ""
    archived: Flag = False
    disabled: Flag = False
    has_issues: Flag = True
    installation_id: int = 0  # of the installation that listed it

    @property
    def unusable(self) -> str:
        """Why no plan can be made here, if none can."""
        if self.archived or self.disabled:
            return "it is archived" if self.archived else "it is disabled"
        return "" if self.has_issues else "its issues are turned off"

    @property
    def path(self) -> str:
        return f"/repos/{self.name}"

    @property
    def names(self) -> tuple[str, str]:
        """The owner's and its own, which githubkit's calls begin with."""
        owner, _, name = self.name.partition("/")
        return owner, name

    @property
    def owner(self) -> str:
        return self.names[0]


@dataclass(frozen=True)
class Access:
    role: Role
    can_write: bool = False


@dataclass(frozen=True, slots=True)
class _Permission:
    permission: str
    role_name: Text = ""
    may_triage: Annotated[Flag, at("user", "permissions", "triage")] = False


class Directory:
    def __init__(self, app: App, allowed_owners: frozenset[str]) -> None:
        self.app = app
        self.repos: dict[int, Repo] = {}
        self.installations: list[Installation] = []
        self.is_whole = False  # whether every installation answered last time
        self.unlisted: dict[str, Unavailable | Rejected] = {}  # why not, by account
        self._allowed_owners = allowed_owners
        self._identity: Identity | None = None
        self._listed: dict[int, list[Repo]] = {}
        self._maintained: set[int] = set()  # by the App's owner; asked again after each refresh
        self._roles = role_cache()
        self._caches: dict[int, Cache] = defaultdict(Cache)  # all list at the same address
        self._refreshing: asyncio.Task[None] | None = None

    @property
    def identity(self) -> Identity:
        assert self._identity, "known from the first refresh on"
        return self._identity

    def client(self, repo: Repo) -> Client:
        return self.app.client(repo.installation_id)

    async def refresh(self) -> None:
        """Callers that come at the same time share one round of requests."""
        if self._refreshing is None or self._refreshing.done():
            self._refreshing = asyncio.create_task(self._refresh())
        await self._refreshing

    def why_missing(self, repo_id: int) -> str:
        for installation in self.installations:
            for repo in self._listed.get(installation.id, ()):
                if repo.id == repo_id:
                    return (
                        "its installation is suspended" if installation.suspended else repo.unusable
                    )
        return "the App is not installed on it, or its installation is suspended"

    def may(self, repo: Repo, permission: str, *, write: bool = False) -> bool:
        granted = (
            each.permissions for each in self.installations if each.id == repo.installation_id
        )
        level = next(granted, {}).get(permission)
        return level is not None and not (write and level == "read")

    def is_allowed(self, owner: str) -> bool:
        return owner.casefold() in {*self._allowed_owners, self.identity.owner.casefold()}

    async def serves(self, repo: Repo) -> bool:
        """Anyone can install a public App, and would be spending its owner's subscription."""
        if self.is_allowed(repo.owner) or repo.id in self._maintained:
            return True
        if self.identity.owner_type != "User":
            return False
        if (await self.access(repo, self.identity.owner)).role is Role.MAINTAINER:
            self._maintained.add(repo.id)
        return repo.id in self._maintained

    async def access(self, repo: Repo, login: str) -> Access:
        client = self.client(repo)
        level = client.rest.repos.async_get_collaborator_permission_level
        try:
            granted = await client.get(partial(level, *repo.names, login), _Permission, self._roles)
        except Rejected as error:
            if error.status != 404:
                raise
            return Access(Role.VISITOR)
        # `permission` reports triage as "read", which everyone has on a public repository.
        can_write = granted.permission in ("admin", "maintain", "write")
        triages = can_write or granted.role_name == "triage" or granted.may_triage
        return Access(Role.MAINTAINER if triages else Role.VISITOR, can_write)

    async def collaborators(self, repo: Repo) -> list[str]:
        """Who may have a role, in a request or two where a crowd would take one for each person."""
        client = self.client(repo)
        read = partial(client.rest.repos.async_list_collaborators, *repo.names, permission="triage")
        try:
            return [each.login for each in await client.pages(read, Account, self._roles)]
        except Rejected:  # a visitor may not ask
            return []

    async def _refresh(self) -> None:
        self._maintained.clear()
        self._identity = self._identity or await self.app.identity()
        before = {each.id: each.permissions for each in self.installations}
        self.installations = await self.app.installations()
        for each in self.installations:
            if before.get(each.id, each.permissions) != each.permissions:
                self.app.renew_token(each.id)
        active = [each for each in self.installations if not each.suspended]
        errors = zip(active, await asyncio.gather(*map(self._list, active)), strict=True)
        self.unlisted = {each.account: error for each, error in errors if error}
        self.is_whole = not self.unlisted
        listed = (repo for each in active for repo in self._listed.get(each.id, ()))
        self.repos = {repo.id: repo for repo in listed if not repo.unusable}

    async def _list(self, installation: Installation) -> Unavailable | Rejected | None:
        """An installation that does not answer keeps its last list, and holds back no other."""
        client, cache = self.app.client(installation.id), self._caches[installation.id]
        read = partial(client.rest.apps.async_list_repos_accessible_to_installation)
        try:
            repos = await client.pages(read, Repo, cache, inside="repositories")
        except (Unavailable, Rejected) as error:
            return error
        self._listed[installation.id] = [replace(r, installation_id=installation.id) for r in repos]
        return None


def role_cache() -> Cache:
    """One person labels many issues at once, and is looked up once for all of them."""
    return Cache(2_000_000, fresh_for=2)


def not_listed(account: str, error: Exception) -> str:
    return f"GitHub did not list the repositories of {account}: {str(error).rstrip('.')}."
