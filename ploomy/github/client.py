"""Requests under one credential: paced, conditional, and sorted into our two errors."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Protocol, TypeVar

import httpx
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_fixed

from ploomy.clock import Clock
from ploomy.github.connection import GRAPHQL, Connection
from ploomy.github.errors import RateLimited, Rejected, Unavailable
from ploomy.github.pacer import Pacer
from ploomy.model.outcomes import Paused
from ploomy.model.pauses import Pause, extend

T = TypeVar("T")

PAGE_SIZE = 100
MAX_IN_FLIGHT = 20
LIMITED = "GitHub's rate limit has been reached."

log = logging.getLogger(__name__)


class Credential(Protocol):
    async def token(self) -> str: ...

    def refused(self, token: str, response: httpx.Response) -> None: ...


@dataclass(frozen=True, slots=True)
class _Remembered:
    etag: str
    value: Any
    has_next: bool
    size: int


class Cache:
    """Parsed answers and their ETags. The least recently used go when `max_bytes` is passed."""

    def __init__(self, max_bytes: float = float("inf")) -> None:
        self._max_bytes = max_bytes
        self._bytes = 0
        self._answers: OrderedDict[str, _Remembered] = OrderedDict()

    def get(self, path: str) -> _Remembered | None:
        if path in self._answers:
            self._answers.move_to_end(path)
        return self._answers.get(path)

    def put(self, path: str, answer: _Remembered) -> None:
        replaced = self._answers.pop(path, None)
        self._bytes += answer.size - (replaced.size if replaced else 0)
        self._answers[path] = answer
        while self._bytes > self._max_bytes:
            self._bytes -= self._answers.popitem(last=False)[1].size


class Client:
    def __init__(self, connection: Connection, credential: Credential, clock: Clock) -> None:
        self.connection = connection
        self.pacer = Pacer()
        self.limit: Pause | None = None
        self._credential = credential
        self._in_flight = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._clock = clock

    async def get(
        self, path: str, parse: Callable[[Any], T], cache: Cache | None = None, accept: str = ""
    ) -> T:
        value: T = (await self._read(path, parse, cache, accept)).value
        return value

    async def pages(
        self,
        path: str,
        parse: Callable[[Any], T],
        cache: Cache | None = None,
        *,
        inside: str | None = None,
        size: int = PAGE_SIZE,
        enough: Callable[[list[T]], bool] = lambda _: False,
    ) -> list[T]:
        """Every item of a list, which some endpoints wrap `inside` an object."""

        def parse_page(data: Any) -> list[T]:
            return [parse(item) for item in (data[inside] if inside else data)]

        items: list[T] = []
        address, number = f"{path}{'&' if '?' in path else '?'}per_page={size}", 1
        while True:
            page = await self._read(address + (f"&page={number}" * (number > 1)), parse_page, cache)
            items += page.value
            # A full page is unchanged, and so remembered without a link, when a next one appears.
            if not (page.has_next or len(page.value) == size) or enough(items):
                return items
            number += 1

    async def query(self, text: str, **variables: object) -> Any:
        """GraphQL. It reports most errors inside a 200, where they leave the data null."""
        return (await self.write("POST", GRAPHQL, {"query": text, "variables": variables})).get(
            "data"
        )

    async def write(self, method: str, path: str, body: Any) -> Any:
        return _json(await self.send(method, path, body))

    async def send(
        self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None
    ) -> httpx.Response:
        for _ in range(2):
            # Paced last, so that a request is counted when it leaves and not when it joins a queue.
            async with self._in_flight:
                token = await self._credential.token()
                await self._take_turn(write=method != "GET" and path != GRAPHQL)
                response = await self.connection.send(method, path, token, body, headers or {})
            if response.status_code != 401:
                break
            self._credential.refused(token, response)
        return self._judge(response)

    async def _read(
        self, path: str, parse: Callable[[Any], Any], cache: Cache | None, accept: str = ""
    ) -> _Remembered:
        known = cache.get(path) if cache else None
        headers = {"If-None-Match": known.etag} if known else {}
        if accept:
            headers["Accept"] = accept
        retrying = AsyncRetrying(
            retry=retry_if_exception(_is_a_blip),
            stop=stop_after_attempt(2),
            wait=wait_fixed(0.5),
            sleep=self._clock.sleep,
            reraise=True,
        )
        response: httpx.Response = await retrying(self.send, "GET", path, headers=headers)
        if known and response.status_code == 304:
            return known
        etag = response.headers.get("etag", "")
        answer = _Remembered(
            etag, parse(_json(response)), "next" in response.links, len(response.content) + 500
        )
        if cache and etag:
            cache.put(path, answer)
        return answer

    async def _take_turn(self, *, write: bool) -> None:
        while True:
            now = self._clock.now()
            if self.limit and now < self.limit.retry_at:
                raise RateLimited(LIMITED, self.limit.retry_at)
            if not (delay := self.pacer.admit(now.timestamp(), write=write)):
                return
            if write and delay > 2:
                # What was read to decide on this write would be old by then.
                cause = "Ploomy is slowing down to stay under GitHub's limits."
                raise Unavailable(cause, now + timedelta(seconds=delay))
            await self._clock.sleep(max(delay, 0.001))

    def _judge(self, response: httpx.Response) -> httpx.Response:
        status = response.status_code
        if status < 300 or status == 304:
            return response
        if status >= 500:
            raise Unavailable("GitHub is having an outage.")
        is_json = "json" in response.headers.get("content-type", "")
        said = _json(response) if is_json else {}
        message = str(said.get("message", ""))
        if status == 429 or (status == 403 and _is_a_limit(response, message)):
            raise self._limited(response)
        raise Rejected(status, message or response.reason_phrase, _secrets(said, message))

    def _limited(self, response: httpx.Response) -> RateLimited:
        now, headers = self._clock.now(), response.headers
        if "retry-after" in headers:
            until = now + timedelta(seconds=int(headers["retry-after"]))
        elif headers.get("x-ratelimit-remaining") == "0" and "x-ratelimit-reset" in headers:
            reset = datetime.fromtimestamp(int(headers["x-ratelimit-reset"]) + 1, UTC)
            until = reset - self.connection.skew(response)
        else:
            # GitHub asks for a minute, and for longer each time it has to say so again.
            again = extend(self.limit, "github", Paused("limit", LIMITED), now).attempts
            until = now + timedelta(minutes=min(2**again, 5))
        if not (self.limit and now < self.limit.retry_at):
            log.warning("%s Waiting until %s.", LIMITED, f"{until.astimezone():%H:%M:%S}")
        self.limit = extend(self.limit, "github", Paused("limit", LIMITED, until=until), now)
        return RateLimited(LIMITED, self.limit.retry_at)


def _secrets(said: Any, message: str) -> tuple[str, ...]:
    scan = (said.get("metadata") or {}).get("secret_scanning")
    if scan is None and "secret detected" not in message.lower():
        return ()
    kinds = (each.get("token_type") for each in (scan or {}).get("bypass_placeholders") or ())
    return tuple(dict.fromkeys(filter(None, kinds))) or ("of a kind that GitHub did not name",)


def _is_a_blip(error: BaseException) -> bool:
    return isinstance(error, Unavailable) and error.retry_at is None


def _is_a_limit(response: httpx.Response, message: str) -> bool:
    spent = response.headers.get("x-ratelimit-remaining") == "0"
    return spent or "retry-after" in response.headers or "rate limit" in message.lower()


def _json(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise Unavailable("Something other than GitHub's API answered.") from None
