"""The one seam to the network. Nothing here repeats a request, or follows it elsewhere."""

import asyncio
import logging
import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from urllib.request import getproxies

import httpx

from ploomy.clock import Clock
from ploomy.github.errors import Offline, Unavailable
from ploomy.github.outages import NOT_GITHUB, for_the_log, outage
from ploomy.github.proxy import ByProxy
from ploomy.model.pauses import Pause, extend
from ploomy.settings import Settings

USER_AGENT = "ploomy"
TIMEOUT = httpx.Timeout(30, connect=10)
DEADLINE_SECONDS = 60  # httpx's own timeouts start again with each byte
_VERSION = "X-GitHub-Api-Version"
_ESCAPE = re.compile(rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")

log = logging.getLogger(__name__)


class Connection:
    def __init__(self, transport: httpx.AsyncBaseTransport, api_url: str, clock: Clock) -> None:
        self.api_url = api_url
        self.offline: Pause | None = None
        self.skew = timedelta()  # how far GitHub's clock was ahead of ours at its last answer
        self._transport = transport
        self._clock = clock
        self._in_flight = asyncio.Semaphore(60)  # GitHub allows 100
        self._knows_our_version = True
        self._last_failure = ""

    def raise_if_offline(self) -> None:
        if (pause := self.offline) and pause.holds(self._clock.now()):
            raise Offline(pause.hold.cause, pause.retry_at, pause.hold.remedy)

    async def send(self, request: httpx.Request) -> httpx.Response:
        """GitHub's answer, whatever its status."""
        if not self._knows_our_version:
            request.headers.pop(_VERSION, None)
        response = await self._exchange(request)
        if not _may_be_githubs(response):
            self.offline = extend(self.offline, "github", NOT_GITHUB, self._clock.now())
            raise Unavailable(NOT_GITHUB.cause, remedy=NOT_GITHUB.remedy)
        self.offline, self._last_failure = None, ""
        if date := http_date(response.headers.get("date", "")):
            self.skew = date - self._clock.now()
        if _VERSION in request.headers and _refuses_our_version(response):
            self._knows_our_version = False
            return await self.send(request)
        return _with_whole_characters(response)

    async def _exchange(self, request: httpx.Request) -> httpx.Response:
        try:
            async with self._in_flight, self._open(request) as response:
                await response.aread()
        except Exception as error:  # httpx lets some errors of TLS and of SOCKS through as they are
            if (failure := for_the_log(error)) != self._last_failure:
                self._last_failure = failure
                log.info("A request to GitHub failed: %s", failure)
            if not (fault := outage(error)):
                raise Unavailable("GitHub did not answer.") from None
            self.offline = extend(self.offline, "github", fault, self._clock.now())
            raise Offline(fault.cause, self.offline.retry_at, fault.remedy) from None
        return response

    async def download(
        self, url: str, limit: int, may_follow: Callable[[str], bool] = lambda _: False
    ) -> bytes | None:
        """A file from outside the API, with no credentials. None if refused or over the limit."""
        content, headers = b"", {"User-Agent": USER_AGENT, "Accept": "*/*"}
        try:
            timeouts = {"timeout": TIMEOUT.as_dict()}
            request = httpx.Request("GET", url, headers=headers, extensions=timeouts)
            async with self._open(request) as response:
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
    async def _open(self, request: httpx.Request) -> AsyncIterator[httpx.Response]:
        async with asyncio.timeout(DEADLINE_SECONDS):
            response = await self._transport.handle_async_request(request)
            response.request = request
            async with aclosing(response):
                yield response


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


def _refuses_our_version(response: httpx.Response) -> bool:
    """Enterprise Server before 3.21 does. Its default version has all that Ploomy reads."""
    return response.status_code == 400 and b"version" in response.content.lower()


def _with_whole_characters(response: httpx.Response) -> httpx.Response:
    """Half an emoji is valid JSON, but no text that can be stored or sent on."""
    content = _ESCAPE.sub(lambda found: found[1] or rb"\ufffd", response.content)
    if content == response.content:
        return response
    response.headers.pop("content-encoding", None)
    return httpx.Response(response.status_code, headers=response.headers, content=content)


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
