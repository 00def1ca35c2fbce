"""The one seam to the network. Nothing here repeats a request, or follows it elsewhere."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any
from urllib.request import getproxies

import httpx

from ploomy.clock import Clock
from ploomy.github.errors import Offline, Unavailable
from ploomy.github.proxy import ByProxy
from ploomy.model.outcomes import Paused
from ploomy.model.pauses import Pause, extend
from ploomy.settings import Settings

API_VERSION = "2022-11-28"
GRAPHQL = "/graphql"
DEADLINE_SECONDS = 60  # httpx's own timeouts start again with each byte
_TIMEOUTS = {"timeout": httpx.Timeout(30, connect=10).as_dict()}
_parsed = lru_cache(2048)(httpx.URL)  # the same addresses are polled again and again
_OFFLINE = Paused("outage", "GitHub cannot be reached.", "Check the machine's connection.")
_NO_PROXY = Paused(
    "outage", "GitHub cannot be reached through the proxy.", "Check HTTPS_PROXY and ALL_PROXY."
)
_FOREIGN = Paused(
    "outage",
    "Something other than GitHub's API answered.",
    "Sign in to this network if it asks you to, or check the proxy and PLANNER_GITHUB_API_URL.",
)


class Connection:
    def __init__(self, transport: httpx.AsyncBaseTransport, api_url: str, clock: Clock) -> None:
        self._transport = transport
        self._api_url = api_url
        self._clock = clock
        self._in_flight = asyncio.Semaphore(60)  # GitHub allows 100
        self.offline: Pause | None = None

    async def send(
        self,
        method: str,
        path: str,
        token: str | None,
        body: Any = None,
        headers: Mapping[str, str] = {},
    ) -> httpx.Response:
        """GitHub's answer, whatever its status. Sent once: a repeated POST could post twice."""
        if self.offline and self.offline.holds(self._clock.now()):
            raise Offline(self.offline.hold.cause, self.offline.retry_at)
        sent = {
            "Accept": "application/vnd.github+json",
            "X-GitHub-Api-Version": API_VERSION,
            **headers,
        }
        if token:
            sent["Authorization"] = f"Bearer {token}"
        # Enterprise Server has REST at /api/v3, and GraphQL at /api/graphql.
        base = self._api_url.removesuffix("/v3") if path == GRAPHQL else self._api_url
        try:
            async with self._in_flight, self._open(method, base + path, sent, body) as response:
                await response.aread()
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            fault = _NO_PROXY if isinstance(error, httpx.ProxyError) else _OFFLINE
            self.offline = extend(self.offline, "github", fault, self._clock.now())
            raise Offline(fault.cause, self.offline.retry_at) from None
        except Exception:  # httpx lets some errors of TLS and of SOCKS through as they are
            raise Unavailable("GitHub did not answer.") from None
        if not _may_be_githubs(response):
            self.offline = extend(self.offline, "github", _FOREIGN, self._clock.now())
            raise Unavailable(_FOREIGN.cause)
        self.offline = None
        return response

    async def download(
        self, url: str, limit: int, may_follow: Callable[[str], bool] = lambda _: False
    ) -> bytes | None:
        """A file from outside the API, with no credentials. None if refused or over the limit."""
        content = b""
        try:
            async with self._open("GET", url, {"Accept": "*/*"}) as response:
                target = str(httpx.URL(url).join(response.headers.get("location", "")))
                if response.has_redirect_location and may_follow(target):
                    return await self.download(target, limit)
                if response.status_code != 200:
                    return None
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > limit:
                        return None
        except (httpx.HTTPError, httpx.InvalidURL, TimeoutError):
            return None
        return content

    @asynccontextmanager
    async def _open(
        self, method: str, url: str, headers: Mapping[str, str], body: Any = None
    ) -> AsyncIterator[httpx.Response]:
        """Past httpx's client, whose cookies and redirects are unwanted, and cost CPU."""
        sent = {"User-Agent": "ploomy", "Accept-Encoding": "gzip", **headers}
        request = httpx.Request(method, _parsed(url), headers=sent, json=body, extensions=_TIMEOUTS)
        async with asyncio.timeout(DEADLINE_SECONDS):
            response = await self._transport.handle_async_request(request)
            response.request = request
            async with aclosing(response):
                yield response

    def skew(self, response: httpx.Response) -> timedelta:
        """How far GitHub's clock is ahead of ours."""
        date = http_date(response.headers.get("date", ""))
        return date - self._clock.now() if date else timedelta()


def http_date(text: str) -> datetime | None:
    try:
        date = parsedate_to_datetime(text)
    except ValueError:
        return None
    return date.replace(tzinfo=date.tzinfo or UTC)


def _may_be_githubs(response: httpx.Response) -> bool:
    """A portal or a proxy can answer with any status, and that is no verdict of GitHub's."""
    status = response.status_code
    if status in (204, 304, 429) or 500 <= status < 511:  # GitHub, too, sends these without JSON
        return True
    if "json" not in response.headers.get("content-type", ""):
        return False
    signed = "x-github-request-id" in response.headers or b"documentation_url" in response.content
    return status < 300 or signed


@asynccontextmanager
async def connect(
    settings: Settings, clock: Clock, transport: httpx.AsyncBaseTransport | None = None
) -> AsyncIterator[Connection]:
    # Libraries look for the proxy and the certificates in the environment, never in our file.
    for name, value in settings.environment.items():
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            os.environ[name] = value
    async with aclosing(transport or ByProxy(getproxies())) as opened:
        yield Connection(opened, settings.github_api_url, clock)
