"""githubkit's App authentication, on GitHub's clock and with one token minted at a time."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import Any

import httpx
import jwt
from cachetools import TTLCache
from githubkit import GitHubCore
from githubkit.auth import BaseAuthStrategy
from githubkit.auth.app import AppAuth
from githubkit.cache.mem_cache import MemCache, MemCacheStrategy
from githubkit.utils import UNSET

from ploomy.clock import Clock
from ploomy.github.connection import Connection
from ploomy.settings import Credentials

# ETags belong to a token, so each renewal costs one paid request for every address we watch.
TOKEN_LIFE = timedelta(minutes=55)
# GitHub can refuse a token for its first seconds, and would refuse a newer one too.
TOKEN_SETTLES = timedelta(seconds=5)
JWT_LIFE = timedelta(minutes=8)
_ANY_REPO = httpx.URL("/repos")


class Signer:
    """The App's JWT. githubkit would date it by this machine's clock, which can be wrong."""

    def __init__(self, credentials: Credentials, connection: Connection, clock: Clock) -> None:
        self.credentials = credentials
        self._connection = connection
        self._clock = clock
        self._kept = TTLCache[str, str](1, JWT_LIFE.total_seconds(), clock.timestamp)

    def jwt(self) -> str:
        if not (signed := self._kept.get("jwt")):
            issued = self._clock.now() + self._connection.skew - timedelta(minutes=1)
            expires = issued + JWT_LIFE + timedelta(minutes=2)
            claims = {"iss": self.credentials.app_id, "iat": issued, "exp": expires}
            key = _signing_key(self.credentials.private_key)
            signed = self._kept["jwt"] = jwt.encode(claims, key)
        return signed

    def forget(self) -> None:
        self._kept.clear()


class Token(MemCache):
    """Where githubkit keeps one installation's token. It expires by age, whatever the date."""

    def __init__(self, clock: Clock) -> None:
        self.minting = asyncio.Lock()
        self._kept = TTLCache[str, str](1, TOKEN_LIFE.total_seconds(), clock.timestamp)
        self._new = TTLCache[str, bool](1, TOKEN_SETTLES.total_seconds(), clock.elapsed)

    def get(self, key: str) -> str | None:
        return self._kept.get(key)

    def set(self, key: str, value: str, ex: timedelta) -> None:
        self._kept[key] = value
        self._new[value] = True

    def is_new(self, token: str) -> bool:
        return token in self._new

    def forget(self, only: str | None = None) -> None:
        if only is None or only in self._kept.values():
            self._kept.clear()


class TokenStore(MemCacheStrategy):
    def __init__(self, token: Token) -> None:
        super().__init__()
        self._token = token

    def get_cache_storage(self) -> MemCache:
        return self._token


class AsApp(BaseAuthStrategy):
    """Signs as the App, or as one of its installations."""

    def __init__(self, signer: Signer, clock: Clock, installation_id: int | None = None) -> None:
        self.signer = signer
        self.token = Token(clock)
        self._installation_id = installation_id

    def get_auth_flow(self, github: GitHubCore[Any]) -> httpx.Auth:
        app, installation = self.signer.credentials, self._installation_id or UNSET
        return _Flow(github, app.app_id, app.private_key, installation_id=installation, who=self)

    def refused(self, token: str) -> None:
        """The refusal has told us GitHub's time, so the next JWT is dated anew too."""
        self.signer.forget()
        self.token.forget(only=token)


@dataclass(repr=False)
class _Flow(AppAuth):
    who: AsApp = field(kw_only=True)

    async def aget_jwt(self) -> str:
        return self.who.signer.jwt()

    async def async_auth_flow(
        self, request: httpx.Request
    ) -> AsyncGenerator[httpx.Request, httpx.Response]:
        async with self.who.token.minting, aclosing(super().async_auth_flow(request)) as steps:
            if (first := await anext(steps)) is not request:  # it asks for a token first
                await steps.asend((yield first))
        yield request

    def _get_api_route(self, url: httpx.URL) -> httpx.URL:
        # githubkit fails on a branch with a "#", and takes one named "installation" for a route.
        return _ANY_REPO if "/repos/" in url.path else super()._get_api_route(url)


@cache
def _signing_key(pem: str) -> jwt.Key:
    """Loading a key takes some 40 ms, during which the daemon would stand still."""
    return jwt.Key.load(pem, "RS256")
