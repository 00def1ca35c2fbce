"""Requests under one credential: paced, conditional, and sorted into our two errors."""

import asyncio
import json
import logging
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Annotated, Any, TypeVar

import httpx
from cachetools import LRUCache, TTLCache

from ploomy.clock import Clock
from ploomy.github.connection import GRAPHQL, Connection, http_date
from ploomy.github.errors import RateLimited, Rejected, Unavailable
from ploomy.github.pacer import Pacer
from ploomy.github.shapes import Text, at, parse
from ploomy.model.outcomes import Paused
from ploomy.model.pauses import Pause, extend

T = TypeVar("T")

PAGE_SIZE = 100
MAX_IN_FLIGHT = 20
LONGEST_LIMIT = 24 * 3600
LIMITED = "GitHub's rate limit has been reached."
_ESCAPE = re.compile(rb"(?i)(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..")

log = logging.getLogger(__name__)


class Credential:
    """A token, made again when it is old or has been refused."""

    def __init__(
        self,
        make: Callable[[], Awaitable[str]],
        life: timedelta,
        clock: Clock,
        settles: timedelta = timedelta(),
    ) -> None:
        self.skew = timedelta()  # how far GitHub's clock was ahead of ours at the last refusal
        self._make = make
        self._making = asyncio.Lock()
        self._kept = TTLCache[str, str](1, life.total_seconds(), clock.timestamp)
        self._new = TTLCache[str, bool](1, settles.total_seconds(), clock.elapsed)

    async def token(self) -> str:
        async with self._making:
            if not (token := self._kept.get("token")):
                token = self._kept["token"] = await self._make()
                self._new[token] = True
            return token

    def is_new(self, token: str) -> bool:
        return token in self._new

    def forget(self) -> None:
        self._kept.clear()

    def refused(self, token: str, skew: timedelta) -> None:
        self.skew = skew
        if self._kept.get("token") == token:
            self._kept.clear()


@dataclass(frozen=True, slots=True)
class _Remembered:
    etag: str
    value: Any
    has_next: bool
    size: int


class Cache(LRUCache[str, _Remembered]):
    """Parsed replies and their ETags, by address."""

    def __init__(self, max_bytes: float = float("inf")) -> None:
        super().__init__(max_bytes, getsizeof=lambda reply: reply.size)


@dataclass(frozen=True)
class _Refusal:
    message: Text = ""
    scan: Annotated[dict[str, Any] | None, at("metadata", "secret_scanning")] = None
    errors: Any = None

    def reason(self) -> str:
        """Only its details tell one "Validation Failed" from another."""
        errors = self.errors if isinstance(self.errors, list) else [self.errors]
        details = "; ".join(filter(None, map(_detail, errors)))
        return ": ".join(filter(None, (self.message, details)))

    def secrets(self) -> tuple[str, ...]:
        if self.scan is None and "secret detected" not in self.message.lower():
            return ()
        found = parse(list[dict[str, Any]], (self.scan or {}).get("bypass_placeholders") or [])
        kinds = filter(None, (each.get("token_type") for each in found))
        return tuple(dict.fromkeys(kinds)) or ("of a kind that GitHub did not name",)


class Client:
    def __init__(self, connection: Connection, credential: Credential, clock: Clock) -> None:
        self.connection = connection
        self.pacer = Pacer()
        self.limit: Pause | None = None
        self.credential = credential
        self._in_flight = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._clock = clock

    async def get(
        self, path: str, shape: type[T], cache: Cache | None = None, accept: str = ""
    ) -> T:
        value: T = (await self._read(path, partial(parse, shape), cache, accept)).value
        return value

    async def pages(
        self,
        path: str,
        shape: type[T],
        cache: Cache | None = None,
        *,
        inside: str | None = None,
        context: object = None,
        size: int = PAGE_SIZE,
        enough: Callable[[list[T]], bool] = lambda _: False,
    ) -> list[T]:
        """Every item of a list, which some endpoints wrap `inside` an object."""

        def parse_page(data: object) -> list[T]:
            listed = parse(dict, data).get(inside) if inside else data
            return [parse(shape, item, context) for item in parse(list, listed)]

        items: list[T] = []
        address, number = f"{path}{'&' if '?' in path else '?'}per_page={size}", 1
        while True:
            page = await self._read(address + (f"&page={number}" * (number > 1)), parse_page, cache)
            items += page.value
            # A full page is unchanged, and so remembered without a link, when a next one appears.
            if not (page.has_next or len(page.value) == size) or enough(items):
                return items
            number += 1

    async def post(self, path: str, body: object, shape: type[T]) -> T:
        return parse(shape, await self.write("POST", path, body))

    async def write(self, method: str, path: str, body: Any) -> Any:
        return json_of(await self.send(method, path, body))

    async def send(
        self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None
    ) -> httpx.Response:
        renewed = False
        while True:
            # Paced last, so that a request is counted when it leaves and not when it joins a queue.
            async with self._in_flight:
                token = await self.credential.token()
                await self._take_turn(write=method != "GET" and path != GRAPHQL)
                is_new = self.credential.is_new(token)
                response = await self.connection.send(method, path, token, body, headers or {})
            if response.status_code != 401:
                return self._judge(response)
            if is_new:
                await self._clock.sleep(1)
                continue
            self.credential.refused(token, self.connection.skew(response))
            if renewed:
                return self._judge(response)
            renewed = True

    async def _read(
        self, path: str, keep: Callable[[object], Any], cache: Cache | None, accept: str = ""
    ) -> _Remembered:
        known = cache.get(path) if cache else None
        headers = {"If-None-Match": known.etag} if known else {}
        if accept:
            headers["Accept"] = accept
        try:
            response = await self.send("GET", path, headers=headers)
        except Unavailable as error:
            if error.retry_at:
                raise
            await self._clock.sleep(0.5)
            response = await self.send("GET", path, headers=headers)
        if known and response.status_code == 304:
            return known
        etag = response.headers.get("etag", "")
        value = await asyncio.to_thread(keep, json_of(response))
        answer = _Remembered(etag, value, "next" in response.links, len(response.content) + 500)
        if cache is not None and etag:
            with suppress(ValueError):  # larger than the whole cache
                cache[path] = answer
        return answer

    async def _take_turn(self, *, write: bool) -> None:
        while True:
            now = self._clock.now()
            if self.limit and self.limit.holds(now):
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
        said = parse(_Refusal, json_of(response) if is_json else {})
        if status == 429 or (status == 403 and _is_a_limit(response, said.message)):
            raise self._limited(response)
        raise Rejected(status, said.reason() or response.reason_phrase, said.secrets())

    def _limited(self, response: httpx.Response) -> RateLimited:
        now = self._clock.now()
        seconds = _seconds_to_wait(response.headers, now + self.connection.skew(response))
        if 0 < seconds <= LONGEST_LIMIT:
            until = now + timedelta(seconds=seconds)
        else:
            # GitHub asks for a minute, and for longer each time it has to say so again.
            again = extend(self.limit, "github", Paused("limit", LIMITED), now).attempts
            until = now + timedelta(minutes=min(2**again, 5))
        if not (self.limit and now < self.limit.retry_at):
            log.warning("%s Waiting until %s.", LIMITED, f"{until.astimezone():%H:%M:%S}")
        self.limit = extend(self.limit, "github", Paused("limit", LIMITED, until=until), now)
        return RateLimited(LIMITED, self.limit.retry_at)


def _detail(error: object) -> str:
    if not isinstance(error, dict):
        return str(error or "")
    return str(error.get("message") or f"{error.get('field', '')} {error.get('code', '')}").strip()


def _seconds_to_wait(headers: httpx.Headers, githubs_time: datetime) -> float:
    """0 where the answer does not say."""
    retry_after = headers.get("retry-after", "")
    if date := http_date(retry_after):
        return (date - githubs_time).total_seconds()
    with suppress(ValueError):
        return float(retry_after)
    if headers.get("x-ratelimit-remaining") == "0":
        with suppress(ValueError):
            return float(headers.get("x-ratelimit-reset", "")) + 1 - githubs_time.timestamp()
    return 0


def _is_a_limit(response: httpx.Response, message: str) -> bool:
    spent = response.headers.get("x-ratelimit-remaining") == "0"
    return spent or "retry-after" in response.headers or "rate limit" in message.lower()


def json_of(response: httpx.Response) -> object:
    try:
        # Half an emoji is valid JSON, but no text that can be stored or sent on.
        return json.loads(_ESCAPE.sub(lambda found: found[1] or rb"\ufffd", response.content))
    except ValueError:
        raise Unavailable("Something other than GitHub's API answered.") from None
