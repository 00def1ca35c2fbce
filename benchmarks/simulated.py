"""The real Daemon class in the measure's own process, on an injected clock.

Requests go through the real client to the stand-in GitHub by an in-process transport, and take no
time. The clock moves on by one of the daemon's beats whenever all work has finished.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from ploomy.checkouts import Checkouts
from ploomy.daemon.daemon import BEAT, Daemon
from ploomy.github.connection import connect
from ploomy.pipeline.runs import installed_agents
from ploomy.settings import Credentials
from tests.support.github.hub import Seen
from tests.support.world import World


@asynccontextmanager
async def simulated(world: World) -> AsyncIterator[Callable[[], Awaitable[list[Seen]]]]:
    """Gives a function that runs one beat, and takes that beat's requests from GitHub's log."""
    settings, clock, hub = world.settings, world.clock, world.hub
    credentials = Credentials(str(hub.app_id), hub.private_key)
    agents = installed_agents(settings, clock)
    checkouts = Checkouts(settings.work_dir, settings.environment)

    async def beat() -> list[Seen]:
        clock.advance(BEAT)
        daemon.beat()
        while work := asyncio.all_tasks() - {asyncio.current_task()}:
            await asyncio.wait(work)
        requests: list[Seen] = hub.requests
        hub.requests = []
        return requests

    with world.store() as store:
        async with connect(settings, clock, hub.transport()) as connection:
            daemon = Daemon(settings, credentials, store, connection, agents, checkouts)
            try:
                await daemon.start()
                yield beat
            finally:
                await daemon.stop()
