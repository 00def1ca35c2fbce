"""githubkit under one credential, with ETags. Each call fails as `Unavailable` or `Rejected`.

A write is githubkit's call as it stands: `await client.rest.issues.async_create_comment(...)`.
A read is handed to `get` or `pages` as a `partial`, so that they can add its ETag and its page.
"""

import asyncio
from collections.abc import AsyncGenerator, Callable, Coroutine, Hashable
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias, TypeVar
from weakref import WeakValueDictionary

import httpx
from cachetools import LRUCache
from githubkit import GitHub, Response
from githubkit.exception import GraphQLFailed, RequestError
from pydantic import ValidationError
from tenacity import AsyncRetrying, retry_if_exception, stop_after_attempt, wait_fixed

from ploomy.clock import Clock
from ploomy.github.auth import AsApp, TokenStore
from ploomy.github.connection import TIMEOUT, USER_AGENT, Connection
from ploomy.github.errors import Rejected, Unavailable
from ploomy.github.gate import Gate, SignInAgain
from ploomy.github.http import HttpClient
from ploomy.github.pacer import Pacer
from ploomy.github.shapes import json_of, parse, unexpected_form
from ploomy.model.pauses import Pause

T = TypeVar("T")
Read: TypeAlias = partial[Coroutine[Any, Any, Response[Any, Any]]]

PAGE_SIZE = 100
MAX_IN_FLIGHT = 20
_NO_STALE_COPY = {"Cache-Control": "no-cache"}  # from a proxy


@dataclass(slots=True)
class _Remembered:
    etag: str
    value: Any
    has_next: bool
    size: int
    at: float


class Cache(LRUCache[Hashable, _Remembered]):
    """Parsed replies and their ETags, by call."""

    def __init__(self, max_bytes: float = float("inf"), fresh_for: float = 0) -> None:
        """For `fresh_for` seconds, a reply is used again without asking."""
        super().__init__(max_bytes, getsizeof=lambda reply: reply.size)
        self.fresh_for = fresh_for


class Client(GitHub[Any]):
    def __init__(
        self,
        connection: Connection,
        clock: Clock,
        auth: AsApp | str | None = None,
        pacer: Pacer | None = None,
    ) -> None:
        """`auth` is the App, a person's token, or nobody."""
        app = auth if isinstance(auth, AsApp) else None
        self.connection = connection
        self.pacer = pacer or Pacer()
        self._gate = Gate(connection, clock, self.pacer, app)
        self._in_flight = asyncio.Semaphore(MAX_IN_FLIGHT)
        self._is_signed_in = bool(auth)
        self._clock = clock
        self._locks = WeakValueDictionary[Hashable, asyncio.Lock]()
        super().__init__(
            auth,
            base_url=connection.api_url,
            cache_strategy=TokenStore(app.token) if app else None,
            auto_retry=False,  # it would post a comment again after a 502
        )
        self._http = HttpClient(
            connection.api_url,
            auth=self.auth.get_auth_flow(self),
            headers={"User-Agent": USER_AGENT, "Accept": self.config.accept, **_NO_STALE_COPY},
            timeout=TIMEOUT,
            transport=self._gate,
            follow_redirects=False,  # a POST would become a GET, and seem to succeed
        )

    @asynccontextmanager
    async def get_async_client(self) -> AsyncGenerator[httpx.AsyncClient, None]:
        """In place of githubkit's own, whose cache has no size limit and hides a 304."""
        yield self._http

    @property
    def limit(self) -> Pause | None:
        """The last rate limit on REST. GraphQL has its own, which holds up nothing else."""
        return self._gate.limits.get("core")

    def one_at_a_time(self, key: Hashable) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())

    async def get(
        self, read: Read, shape: type[T], cache: Cache | None = None, accept: str = ""
    ) -> T:
        value: T = (await self._read(read, partial(parse, shape), cache, accept)).value
        return value

    async def pages(
        self,
        read: Read,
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
        read, number = partial(read, per_page=size), 1
        while True:
            page = await self._read(read, parse_page, cache)
            items += page.value
            # A full page is unchanged, and so remembered without a link, when a next one appears.
            if not (page.has_next or len(page.value) == size) or enough(items):
                return items
            number += 1
            read = partial(read, page=number)

    async def query(self, query: str, variables: dict[str, Any], shape: type[T]) -> T:
        """GraphQL's `data`. Most errors only leave a part of it null."""
        if not self._is_signed_in:
            raise Rejected(401, "GraphQL needs a token")
        try:
            return parse(shape, await self.async_graphql(query, variables))
        except GraphQLFailed as error:
            return parse(shape, error.response.data)
        except ValidationError as error:
            raise unexpected_form(error) from None

    async def arequest(self, method: str, url: Any, **options: Any) -> Response[Any]:
        """Every call of githubkit's comes through here."""
        async with self._in_flight:
            with suppress(SignInAgain):
                return await self._attempt(method, url, options)
            try:
                return await self._attempt(method, url, options)
            except SignInAgain as again:
                raise again.error from None

    async def _attempt(self, method: str, url: Any, options: dict[str, Any]) -> Response[Any]:
        try:
            response: Response[Any] = await super().arequest(method, url, **options)
        except RequestError as wrapped:  # githubkit wraps whatever the gate raises
            if isinstance(wrapped.exc, ValidationError):
                raise unexpected_form(wrapped.exc) from None
            raise wrapped.exc from None
        return response

    async def _read(
        self, read: Read, keep: Callable[[object], Any], cache: Cache | None, accept: str = ""
    ) -> _Remembered:
        key = (read.func.__qualname__, read.args, *read.keywords.items())
        # Where a reply may be used again, those who ask at the same time wait for the first.
        async with (
            self.one_at_a_time(key) if cache is not None and cache.fresh_for else nullcontext()
        ):
            return await self._revalidated(key, read, keep, cache, accept)

    async def _revalidated(
        self,
        key: Hashable,
        read: Read,
        keep: Callable[[object], Any],
        cache: Cache | None,
        accept: str,
    ) -> _Remembered:
        known = cache.get(key) if cache else None
        now = self._clock.elapsed()
        if cache and known and now - known.at < cache.fresh_for:
            return known
        headers = {"If-None-Match": known.etag} if known else {}
        if accept:
            headers["Accept"] = accept
        twice = AsyncRetrying(
            sleep=self._clock.sleep,
            retry=retry_if_exception(lambda it: isinstance(it, Unavailable) and not it.retry_at),
            stop=stop_after_attempt(2),
            wait=wait_fixed(0.5),
            reraise=True,
        )
        response: httpx.Response = (await twice(read, headers=headers)).raw_response
        if known and response.status_code == 304:
            known.at = now
            return known
        etag, size = response.headers.get("etag", ""), len(response.content) + 500
        value = await asyncio.to_thread(keep, json_of(response))
        answer = _Remembered(etag, value, "next" in response.links, size, now)
        if cache is not None and etag:
            with suppress(ValueError):  # larger than the whole cache
                cache[key] = answer
        return answer


def reply_as(shape: type[T], response: Response[Any, Any]) -> T:
    """For replies whose full model would fail on a value that GitHub has added since."""
    return parse(shape, json_of(response.raw_response))
