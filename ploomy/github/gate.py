"""What each request of one credential passes: the pacer, GitHub's rate limits, and the verdict."""

import logging
from datetime import timedelta

import httpx

from ploomy.clock import Clock
from ploomy.github.auth import AsApp
from ploomy.github.connection import Connection
from ploomy.github.errors import RateLimited, Rejected, Unavailable
from ploomy.github.pacer import Cost, Pacer, cost_of
from ploomy.github.refusals import is_rate_limit, rejection, seconds_to_wait
from ploomy.model.outcomes import Paused
from ploomy.model.pauses import Pause, extend

LONGEST_LIMIT = 24 * 3600
LONGEST_WRITE_WAIT = 2
LIMITED = "GitHub's rate limit has been reached."

log = logging.getLogger(__name__)


class SignInAgain(Exception):
    """The token was refused, and is forgotten. `error` stands if the next is refused too."""

    def __init__(self, error: Rejected | Unavailable) -> None:
        self.error = error


class Gate(httpx.AsyncBaseTransport):
    """It raises our own errors, before githubkit can fail on a dated Retry-After."""

    def __init__(
        self, connection: Connection, clock: Clock, pacer: Pacer, app: AsApp | None
    ) -> None:
        self.limits: dict[str, Pause] = {}  # by `x-ratelimit-resource`
        self._connection = connection
        self._clock = clock
        self._pacer = pacer
        self._app = app

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        cost = cost_of(request.method, request.url.path)
        token = request.headers.get("authorization", "").partition(" ")[2]
        while True:
            await self._take_turn(cost)
            is_new = self._app and self._app.token.is_new(token)
            response = await self._connection.send(request)
            if not (is_new and response.status_code == 401):
                return self._judge(response, cost, token)
            await self._clock.sleep(1)

    async def _take_turn(self, cost: Cost) -> None:
        while True:
            self._connection.raise_if_offline()
            now = self._clock.now()
            if (limit := self.limits.get(cost.resource)) and limit.holds(now):
                raise RateLimited(LIMITED, limit.retry_at)
            if not (delay := self._pacer.admit(now.timestamp(), cost)):
                return
            if cost.is_write and delay > LONGEST_WRITE_WAIT:
                # What was read to decide on this write would be old by then.
                cause = "Ploomy is slowing down to stay under GitHub's limits."
                raise Unavailable(cause, now + timedelta(seconds=delay))
            await self._clock.sleep(max(delay, 0.001))

    def _judge(self, response: httpx.Response, cost: Cost, token: str) -> httpx.Response:
        status = response.status_code
        if is_rate_limit(response, graphql=cost is Cost.QUERY):
            raise self._limited(response, cost)
        if status < 300 or status == 304:
            return response
        if status >= 500:
            raise Unavailable("GitHub is having an outage.")
        refusal = rejection(response)
        no_token = Unavailable(f"GitHub refused the App a token: {refusal.message}")
        error = no_token if cost is Cost.TOKEN else refusal
        if status == 401 and self._app:
            self._app.refused(token)
            raise SignInAgain(error)
        raise error

    def _limited(self, response: httpx.Response, cost: Cost) -> RateLimited:
        resource = response.headers.get("x-ratelimit-resource", cost.resource)
        now, before = self._clock.now(), self.limits.get(resource)
        seconds = seconds_to_wait(response.headers, now + self._connection.skew)
        if 0 < seconds <= LONGEST_LIMIT:
            until = now + timedelta(seconds=seconds)
        else:
            # GitHub asks for a minute, and for longer each time it has to say so again.
            again = extend(before, "github", Paused("limit", LIMITED), now).attempts
            until = now + timedelta(minutes=min(2**again, 5))
        if not (before and now < before.retry_at):
            log.warning("%s Waiting until %s.", LIMITED, f"{until.astimezone():%H:%M:%S}")
        self.limits[resource] = extend(before, "github", Paused("limit", LIMITED, until=until), now)
        return RateLimited(LIMITED, self.limits[resource].retry_at)
