"""`ploomy run`."""

import asyncio
import logging
from contextlib import suppress
from typing import Annotated

import typer

from ploomy.cli.common import EnvFile, settings_for
from ploomy.errors import PloomyError
from ploomy.logs import start_logging
from ploomy.settings import Credentials, Settings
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


def run_daemon(settings: Settings, *, once: bool = False, echo: bool = True) -> None:
    credentials = settings.credentials()
    with daemon_lock(settings.db_path):
        start_logging(settings.home / "logs", settings.log_level, echo=echo)
        for warning in settings.warnings:
            log.warning("%s", warning)
        asyncio.run(_serve(settings, credentials, once))


async def _serve(settings: Settings, credentials: Credentials, once: bool) -> None:
    from ploomy.daemon.serving import serve

    # Beside the daemon, so that a slow network delays nothing.
    warnings = asyncio.create_task(_warn_of_trouble(settings, credentials))
    try:
        await serve(settings, credentials, once=once)
    finally:
        warnings.cancel()


async def _warn_of_trouble(settings: Settings, credentials: Credentials) -> None:
    """A missing permission would otherwise show only after a plan has been paid for."""
    from ploomy.service.checks import typescript_checks
    from ploomy.service.survey import permission_trouble, signed_in

    for check in typescript_checks():
        log.warning("%s %s", check.detail, check.remedy)
    with suppress(PloomyError):  # the daemon reports these itself
        async with signed_in(settings, credentials) as app:
            for installation in await app.installations():
                if trouble := permission_trouble(installation):
                    log.warning("%s %s", *trouble)
