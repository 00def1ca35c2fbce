"""`ploomy run`."""

import asyncio
import logging
from typing import Annotated

import typer

from ploomy.cli.common import EnvFile, settings_for
from ploomy.logs import start_logging
from ploomy.settings import Settings
from ploomy.store.lock import daemon_lock

log = logging.getLogger(__name__)


def run(
    context: typer.Context,
    once: Annotated[
        bool, typer.Option("--once", help="Do all that can be done now, then exit.")
    ] = False,
    env_file: EnvFile = None,
) -> None:
    """Watch GitHub, and plan every issue that a maintainer labels."""
    run_daemon(settings_for(context, env_file), once=once)


def run_daemon(settings: Settings, *, once: bool = False) -> None:
    credentials = settings.credentials()
    with daemon_lock(settings.db_path):
        from ploomy.daemon.serving import serve

        start_logging(settings.home / "logs", settings.log_level)
        for warning in settings.warnings:
            log.warning("%s", warning)
        asyncio.run(serve(settings, credentials, once=once))
