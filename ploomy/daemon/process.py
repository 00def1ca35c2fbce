"""The daemon as a process: its lock, its resources and its signals."""

import asyncio
from contextlib import closing, nullcontext, suppress

from ploomy.checkouts import Checkouts
from ploomy.checkouts.git import Git
from ploomy.clock import Clock
from ploomy.daemon.daemon import Daemon
from ploomy.daemon.stall import RETRY_SECONDS, Stall
from ploomy.github.connection import connect
from ploomy.pipeline.plancia_feed import feeding_plancia
from ploomy.pipeline.runs import installed_agents
from ploomy.pipeline.signals import cancel_on_signals
from ploomy.settings import Credentials, Settings
from ploomy.store.store import Store
from ploomy.terminal.claims import cancel_abandoned


async def serve(settings: Settings, credentials: Credentials, *, once: bool) -> None:
    """The caller holds the daemon's lock."""
    Git.isolated(settings.environment).require_installed()
    cancel_on_signals()
    clock = Clock()
    starting = Stall(settings.db_path, clock)
    with suppress(asyncio.CancelledError):
        while True:
            with nullcontext() if once else starting.caught():
                return await _serve(settings, credentials, clock, once=once)
            await clock.sleep(RETRY_SECONDS)


async def _serve(settings: Settings, credentials: Credentials, clock: Clock, *, once: bool) -> None:
    with closing(Store(settings.db_path, clock, as_daemon=True)) as store:
        async with (
            connect(settings, clock) as connection,
            feeding_plancia(settings, store),
        ):
            agents = installed_agents(settings, clock)
            checkouts = Checkouts(settings.work_dir, settings.environment)
            daemon = Daemon(settings, credentials, store, connection, agents, checkouts)
            cancel_abandoned(settings, daemon.driver)
            try:
                await daemon.start()
                await (daemon.once() if once else daemon.run())
            finally:
                await daemon.stop()
