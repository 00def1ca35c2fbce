"""Signing in as the App, and as each of its installations."""

from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import Annotated, Any

from cachetools import TTLCache
from pydantic import AliasChoices, AliasPath, Field

from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.github.auth import AsApp, Signer
from ploomy.github.client import Cache, Client, reply_as
from ploomy.github.connection import Connection
from ploomy.github.errors import Rejected
from ploomy.github.ledger import Ledger
from ploomy.github.shapes import Flag, Text, at
from ploomy.settings import Credentials

PERMISSIONS = {"metadata": "read", "issues": "write", "contents": "write", "pull_requests": "write"}
_LEVELS = {"read": 1, "write": 2, "admin": 3}
CLONE_TOKEN_KEPT = timedelta(minutes=1)


def _name_of(account: str) -> Any:
    """An enterprise has a slug in place of a login."""
    return Field(validation_alias=AliasChoices(*(AliasPath(account, n) for n in ("login", "slug"))))


@dataclass(frozen=True)
class Identity:
    id: int
    slug: str
    url: Annotated[str, at("html_url")]
    owner: Annotated[Text, _name_of("owner")] = ""
    owner_type: Annotated[Text, at("owner", "type")] = ""

    @property
    def login(self) -> str:
        return f"{self.slug}[bot]"


@dataclass(frozen=True)
class _Minted:
    token: str


@dataclass(frozen=True)
class Installation:
    id: int
    account: Annotated[Text, _name_of("account")] = ""
    url: Annotated[Text, at("html_url")] = ""
    suspended: Annotated[Flag, at("suspended_at")] = False
    permissions: dict[str, str] = field(default_factory=dict)

    @property
    def missing_permissions(self) -> dict[str, str]:
        return {
            name: level
            for name, level in PERMISSIONS.items()
            if _LEVELS.get(self.permissions.get(name, ""), 0) < _LEVELS[level]
        }

    def permission_trouble(self) -> tuple[str, str] | None:
        """The cause and the remedy, in the words of GitHub's settings page."""
        lacks = ", ".join(
            f"{name.replace('_', ' ').capitalize()} ({level.replace('write', 'read and write')})"
            for name, level in self.missing_permissions.items()
        )
        if not lacks:
            return None
        return (
            f"The installation on {self.account} lacks the permission {lacks}.",
            "Add it under Permissions & events in the App's settings, then accept the change at "
            f"{self.url}",
        )


class App:
    def __init__(
        self,
        connection: Connection,
        credentials: Credentials,
        clock: Clock,
        ledger: Ledger | None = None,
    ) -> None:
        self.connection = connection
        self.clients: dict[int, Client] = {}
        self._credentials = credentials
        self._clock = clock
        self._ledger = ledger
        self._signer = Signer(credentials, connection, clock)
        self._client = Client(connection, clock, AsApp(self._signer, clock))
        self._cache = Cache()
        self._clone_tokens = TTLCache[int, str](100, CLONE_TOKEN_KEPT.seconds, clock.elapsed)

    async def identity(self) -> Identity:
        try:
            read = partial(self._client.rest.apps.async_get_authenticated)
            return await self._client.get(read, Identity)
        except Rejected as error:
            if error.status not in (401, 404):
                raise
            raise PloomyError(
                f"GitHub does not accept App {self._credentials.app_id} with this key ({error}).",
                "Check PLANNER_APP_ID and PLANNER_GITHUB_API_URL, and that the key is still listed "
                "on the App's settings page; or run `ploomy setup`.",
            ) from None

    async def installations(self) -> list[Installation]:
        read = partial(self._client.rest.apps.async_list_installations)
        return await self._client.pages(read, Installation, self._cache)

    def client(self, installation_id: int) -> Client:
        if installation_id not in self.clients:
            auth = AsApp(self._signer, self._clock, installation_id)
            pacer = self._ledger.pacer(installation_id) if self._ledger else None
            self.clients[installation_id] = Client(self.connection, self._clock, auth, pacer)
        return self.clients[installation_id]

    def renew_token(self, installation_id: int) -> None:
        """A token has the permissions of the moment when it was made."""
        if client := self.clients.get(installation_id):
            client.auth.token.forget()

    async def clone_token(self, installation_id: int, repo_id: int) -> str:
        """It reads one repository. A fetch that is tried again gets the same, settled by then."""
        client = self.client(installation_id)
        async with client.one_at_a_time(("clone token", repo_id)):
            if not (token := self._clone_tokens.get(repo_id)):
                minted = await client.rest.apps.async_create_installation_access_token(
                    installation_id, repository_ids=[repo_id], permissions={"contents": "read"}
                )
                token = self._clone_tokens[repo_id] = reply_as(_Minted, minted).token
        return token
