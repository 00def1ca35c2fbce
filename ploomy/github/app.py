"""Signing in as the App, and as each of its installations."""

import asyncio
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import httpx
import jwt
from cryptography.hazmat.primitives.serialization import load_pem_private_key

from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.github.client import Cache, Client
from ploomy.github.connection import Connection
from ploomy.github.errors import Rejected, Unavailable
from ploomy.settings import Credentials

PERMISSIONS = {"metadata": "read", "issues": "write", "contents": "write", "pull_requests": "read"}
_LEVELS = {"read": 1, "write": 2, "admin": 3}
# ETags belong to a token, so each renewal costs one paid request for every address we watch.
TOKEN_LIFE = timedelta(minutes=55)
JWT_LIFE = timedelta(minutes=8)


@dataclass(frozen=True)
class Identity:
    id: int
    slug: str
    url: str
    owner: str
    owner_is_user: bool


@dataclass(frozen=True)
class Installation:
    id: int
    account: str
    url: str
    suspended: bool
    permissions: dict[str, str]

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
    def __init__(self, connection: Connection, credentials: Credentials, clock: Clock) -> None:
        self.connection = connection
        self.clients: dict[int, Client] = {}
        self._credentials = credentials
        self._clock = clock
        self._signature = _Signature(connection, credentials, clock)
        self._client = Client(connection, self._signature, clock)
        self._cache = Cache()

    @property
    def skew(self) -> timedelta:
        """How far GitHub's clock was ahead of ours when it last refused our signature."""
        return self._signature.skew

    async def identity(self) -> Identity:
        try:
            return await self._client.get("/app", _identity)
        except Rejected as error:
            if error.status not in (401, 404):
                raise
            raise PloomyError(
                f"GitHub does not accept App {self._credentials.app_id} with this key ({error}).",
                "Check PLANNER_APP_ID and PLANNER_GITHUB_API_URL, and that the key is still listed "
                "on the App's settings page; or run `ploomy setup`.",
            ) from None

    async def installations(self) -> list[Installation]:
        return await self._client.pages("/app/installations", _installation, self._cache)

    def client(self, installation_id: int) -> Client:
        if installation_id not in self.clients:
            token = _InstallationToken(self, installation_id, self._clock)
            self.clients[installation_id] = Client(self.connection, token, self._clock)
        return self.clients[installation_id]

    async def mint(self, installation_id: int, **narrowing: Any) -> str:
        path = f"/app/installations/{installation_id}/access_tokens"
        try:
            return str((await self._client.write("POST", path, narrowing))["token"])
        except Rejected as error:
            raise Unavailable(f"GitHub refused the App a token: {error.message}") from None


class _Signature:
    """The App's JWT, dated by GitHub's clock once ours has proved wrong."""

    def __init__(self, connection: Connection, credentials: Credentials, clock: Clock) -> None:
        self.skew = timedelta()
        self._connection = connection
        self._credentials = credentials
        self._clock = clock
        self._current: tuple[str, datetime] | None = None

    async def token(self) -> str:
        now = self._clock.now()
        if not (self._current and now < self._current[1]):
            issued = now + self.skew - timedelta(minutes=1)
            claims = {
                "iss": self._credentials.app_id,
                "iat": issued,
                "exp": issued + JWT_LIFE + timedelta(minutes=2),
            }
            signed = jwt.encode(
                claims, _signing_key(self._credentials.private_key), algorithm="RS256"
            )
            self._current = signed, now + JWT_LIFE
        return self._current[0]

    def refused(self, token: str, response: httpx.Response) -> None:
        self.skew = self._connection.skew(response)
        self._current = None


class _InstallationToken:
    def __init__(self, app: App, installation_id: int, clock: Clock) -> None:
        self._app = app
        self._installation_id = installation_id
        self._clock = clock
        self._minting = asyncio.Lock()
        self._current: tuple[str, datetime] | None = None

    async def token(self) -> str:
        async with self._minting:
            now = self._clock.now()
            if not (self._current and now < self._current[1]):
                self._current = await self._app.mint(self._installation_id), now + TOKEN_LIFE
            return self._current[0]

    def refused(self, token: str, response: httpx.Response) -> None:
        if self._current and self._current[0] == token:
            self._current = None


@cache
def _signing_key(pem: str) -> Any:
    """Loading a key takes some 40 ms, during which the daemon would stand still."""
    return load_pem_private_key(pem.encode(), password=None)


def _identity(data: Any) -> Identity:
    owner = data.get("owner") or {}
    return Identity(
        id=data["id"],
        slug=data["slug"],
        url=data["html_url"],
        owner=owner.get("login") or owner.get("slug", ""),
        owner_is_user=owner.get("type") == "User",
    )


def _installation(data: Any) -> Installation:
    account = data.get("account") or {}
    return Installation(
        id=data["id"],
        account=account.get("login") or account.get("slug", ""),
        url=data.get("html_url", ""),
        suspended=bool(data.get("suspended_at")),
        permissions=data.get("permissions", {}),
    )
