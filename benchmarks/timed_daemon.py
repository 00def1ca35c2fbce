"""The tests' daemon on the event clock, where each request and each agent run takes its time."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any
from unittest.mock import patch

import httpx

from benchmarks import rig
from benchmarks.event_clock import EventLoop
from ploomy.pipeline.runs import installed_agents
from tests.support.world import World

LOOK_EVERY = 0.5


class TimedDaemon:
    """It runs only during these calls, so that what people do between them takes no time."""

    def __init__(self, runner: asyncio.Runner, task: asyncio.Task[None]) -> None:
        self._runner = runner
        self._task = task

    def run_for(self, seconds: float) -> None:
        self.run_until(lambda: False, seconds)

    def run_until(self, condition: Callable[[], object], limit: float) -> float | None:
        """The seconds until the condition held, or None if it did not within the limit."""
        return self._runner.run(self._until(condition, limit))

    async def _until(self, condition: Callable[[], object], limit: float) -> float | None:
        waited = 0.0
        while not condition():
            if waited >= limit:
                return None
            await asyncio.sleep(LOOK_EVERY)
            waited += LOOK_EVERY
            if self._task.done():
                self._task.result()
        return waited


@contextmanager
def timed_daemon(world: World, run_seconds: float) -> Iterator[TimedDaemon]:
    """For a world whose clock is an `EventClock`."""
    github = world.hub.transport()

    async def carry(request: httpx.Request) -> Any:
        await asyncio.sleep(rig.LATENCY)
        return await github.handle_async_request(request)

    async def after_its_time(run: Any, request: Any) -> Any:
        await asyncio.sleep(run_seconds)
        return await run(request)

    def slow_agents(*arguments: Any) -> Any:
        agents: Any = installed_agents(*arguments)
        for agent in agents.values():
            agent.run = partial(after_its_time, agent.run)
        return agents

    async def serve() -> None:
        async with world.daemon() as daemon:
            await daemon.run()

    with (
        patch("tests.support.world.Loopback", partial(httpx.MockTransport, carry)),
        patch("tests.support.world.installed_agents", slow_agents),
        asyncio.Runner(loop_factory=partial(EventLoop, world.clock)) as runner,
    ):
        task = runner.get_loop().create_task(serve())
        try:
            yield TimedDaemon(runner, task)
        finally:
            task.cancel()
            runner.run(asyncio.wait([task]))
