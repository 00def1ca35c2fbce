"""The one seam to the network: githubkit, with its unsafe defaults turned off."""

import os
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from datetime import timedelta
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from githubkit import GitHubCore
from githubkit.exception import RequestError, RequestFailed
from githubkit.throttling import LocalThrottler

from ploomy.clock import Clock
from ploomy.github.errors import Offline, Unavailable
from ploomy.model.outcomes import Paused
from ploomy.model.pauses import Pause, extend
from ploomy.settings import Settings

API_VERSION = "2022-11-28"
GRAPHQL = "/graphql"
_OFFLINE = Paused("outage", "GitHub cannot be reached.", "Check the machine's connection.")


class Connection:
    def __init__(self, github: GitHubCore[Any], api_url: str, clock: Clock) -> None:
        self._github = github
        self._api_url = api_url  # httpx parses a relative address three times
        self._clock = clock
        self.offline: Pause | None = None

    async def send(
        self,
        method: str,
        path: str,
        token: str | None,
        body: Any = None,
        headers: Mapping[str, str] = {},
    ) -> httpx.Response:
        """Any answer, whatever its status. Sent once: a repeated POST could post twice."""
        if self.offline and self._clock.now() < self.offline.retry_at:
            raise Offline(_OFFLINE.cause, self.offline.retry_at)
        sent = {"X-GitHub-Api-Version": API_VERSION, **headers}
        if token:
            sent["Authorization"] = f"Bearer {token}"
        # Enterprise Server has REST at /api/v3, and GraphQL at /api/graphql.
        base = self._api_url.removesuffix("/v3") if path == GRAPHQL else self._api_url
        try:
            answer = await self._github.arequest(method, base + path, json=body, headers=sent)
            response = answer.raw_response
        except RequestFailed as error:
            response = error.response.raw_response
        except RequestError as error:
            if isinstance(error.exc, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
                self.offline = extend(self.offline, "github", _OFFLINE, self._clock.now())
                raise Offline(_OFFLINE.cause, self.offline.retry_at) from None
            raise Unavailable("GitHub did not answer.") from None
        self.offline = None
        return response

    async def download(
        self, url: str, limit: int, may_follow: Callable[[str], bool] = lambda _: False
    ) -> bytes | None:
        """A file from outside the API, with no credentials. None if refused or over the limit."""
        content = b""
        try:
            async with (
                self._github.get_async_client() as client,
                client.stream("GET", url, headers={"Accept": "*/*"}) as response,
            ):
                if response.next_request and may_follow(target := str(response.next_request.url)):
                    return await self.download(target, limit)
                if response.status_code != 200:
                    return None
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > limit:
                        return None
        except httpx.HTTPError:
            return None
        return content

    def skew(self, response: httpx.Response) -> timedelta:
        """How far GitHub's clock is ahead of ours."""
        date = response.headers.get("date")
        return parsedate_to_datetime(date) - self._clock.now() if date else timedelta()


@asynccontextmanager
async def connect(
    settings: Settings, clock: Clock, transport: httpx.AsyncBaseTransport | None = None
) -> AsyncIterator[Connection]:
    # httpx takes its proxy and its certificates from the environment, never from our file.
    for name, value in settings.environment.items():
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            os.environ[name] = value
    github: GitHubCore[Any] = GitHubCore(
        user_agent="ploomy",
        http_cache=False,  # it hides 304s, grows without bound and pays thrice for a change
        auto_retry=False,  # it repeats POSTs
        follow_redirects=False,  # a redirected POST becomes a GET that posts nothing
        timeout=httpx.Timeout(30, connect=10),
        throttler=LocalThrottler(60),
        async_transport=transport,
    )
    async with github:
        yield Connection(github, settings.github_api_url, clock)
