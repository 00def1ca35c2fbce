"""`ploomy run`."""

import gc
import logging
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ploomy.cli.common import EnvFile, settings_for

if TYPE_CHECKING:
    from ploomy.settings import Settings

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


def run_daemon(settings: "Settings", *, once: bool = False, echo: bool = True) -> None:
    import asyncio

    from ploomy.logs import start_logging
    from ploomy.store.lock import daemon_lock

    credentials = settings.credentials()
    with daemon_lock(settings.db_path):
        from ploomy.daemon.process import serve
        from ploomy.service.checks import typescript_checks

        start_logging(settings.home / "logs", settings.log_level, echo=echo)
        for warning in settings.warnings:
            log.warning("%s", warning)
        for check in typescript_checks():
            log.warning("%s %s", check.detail, check.remedy)
        gc.freeze()  # a full collection stops the loop, and most of it would go over our imports
        sys.setswitchinterval(0.001)  # the loop waits this long for a busy thread, at each I/O
        asyncio.run(serve(settings, credentials, once=once))
