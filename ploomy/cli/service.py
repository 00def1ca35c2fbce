"""`ploomy service`."""

import getpass
import logging
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ploomy.cli.asking import confirm, has_terminal, say, say_checks
from ploomy.cli.common import EnvFile, chosen_env_file
from ploomy.cli.run import run_daemon
from ploomy.errors import PloomyError

if TYPE_CHECKING:
    from ploomy.service.manager import Manager
    from ploomy.service.record import Record
    from ploomy.settings import Settings

app = typer.Typer(help="Keep Ploomy running in the background, from login.", no_args_is_help=True)
log = logging.getLogger(__name__)


@app.command()
def install(context: typer.Context, env_file: EnvFile = None) -> None:
    """Start Ploomy now and at every login, with this shell's settings and tools.

    Run it again after an upgrade, or when a tool or a variable has changed.
    """
    from ploomy.cli.setup_session import Wishes, set_up
    from ploomy.service.record import settings_or_the_services

    settings, next_step = settings_or_the_services(chosen_env_file(context, env_file)), ""
    if not settings.has_app and has_terminal():
        settings, next_step = set_up(settings, Wishes())
    install_service(settings)
    if next_step:
        say(next_step)


@app.command()
def status() -> None:
    """Say whether the service is running, and why not. Exits with 1 if it is not."""
    from ploomy.service import control

    manager = control.installed_manager()
    running = manager.is_running()
    say("The service is running." if running else "The service is stopped.")
    if not running:
        say(control.stop_reason() or "It gave no reason; see `ploomy service logs`.")
        say("`ploomy service restart` starts it.")
    _describe(manager, control.installed_record())
    raise typer.Exit(0 if running else 1)


@app.command()
def restart() -> None:
    """Stop the service and start it again, as after a change to the settings file."""
    from ploomy.service import control

    manager = control.installed_manager()
    settings = control.installed_record().adopt()
    settings.credentials()  # a mistake must not stop a daemon that works
    for warning in settings.warnings:
        say(warning)
    control.restart(manager)
    _await_start(manager, settings)


@app.command()
def logs(
    lines: Annotated[
        int, typer.Option("--lines", "-n", min=0, metavar="N", help="How many lines to print.")
    ] = 50,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Print new lines as they come.")
    ] = False,
    errors: Annotated[bool, typer.Option("--errors", help="Only warnings and errors.")] = False,
) -> None:
    """Print the end of the daemon's log."""
    from ploomy import logs as log_files
    from ploomy.service.manager import output_file
    from ploomy.settings import ploomy_home

    path = ploomy_home() / "logs" / (log_files.TROUBLE if errors else log_files.EVERYTHING)
    shown, later = log_files.last_lines(path, lines), log_files.new_lines(path)
    # A start that failed before it could log has left its words only here.
    printed = log_files.last_lines(output_file(), lines)
    shown += [line for line in printed if not any(line in each for each in shown)]
    for line in shown or ([] if path.exists() else ["Nothing has been logged yet."]):
        say(line)
    for line in later if follow else ():
        say(line)


@app.command()
def uninstall() -> None:
    """Stop the service and remove it. Settings, plans and logs stay."""
    from ploomy.service import control
    from ploomy.settings import ploomy_home

    if not (manager := control.this_manager()).file.exists():
        return say("The service is not installed.")
    control.uninstall(manager)
    return say(f"The service is removed. Settings, plans and logs stay in {ploomy_home()}.")


@app.command(hidden=True)
def run() -> None:
    """What launchd or systemd starts."""
    from ploomy import logs as log_files
    from ploomy.service import control
    from ploomy.settings import ploomy_home

    log_files.start_logging(ploomy_home() / "logs", "info", echo=False)
    try:
        run_daemon(control.installed_record().adopt(), echo=False)
    except PloomyError as error:
        log.error("Ploomy has stopped, until `ploomy service restart`. %s", error)
        say(f"{error.cause}\n{error.remedy}")
        raise typer.Exit(control.this_manager().stay_stopped) from None
    except Exception as error:
        log.exception("Ploomy has crashed, and will be started again.")
        say(f"Ploomy has crashed, and will be started again.\n{type(error).__name__}: {error}")
        raise typer.Exit(1) from None


def install_service(settings: "Settings") -> None:
    import asyncio

    from ploomy.service import control
    from ploomy.service.doctor import before_service
    from ploomy.service.record import read_record, record_of
    from ploomy.store.lock import daemon_is_running

    manager = control.this_manager()
    say_checks(asyncio.run(before_service(settings, settings.credentials())))
    if daemon_is_running(settings.db_path) and not (manager.file.exists() and manager.is_running()):
        remedy = "Stop it with Ctrl-C, then run `ploomy service install`."
        raise PloomyError("Ploomy is already running in a terminal.", remedy)
    _retire_typescript_daemon(manager)
    before, record = read_record(), record_of(settings)
    control.install(manager, record)
    _await_start(manager, settings)
    _describe(manager, record)
    if before and (gone := before.variables.keys() - record.variables.keys()):
        say(f"No longer kept, since this shell does not set them: {', '.join(sorted(gone))}.")
    lingers = Path("/var/lib/systemd/linger", getpass.getuser()).exists()
    if sys.platform == "linux" and "SSH_CONNECTION" in os.environ and not lingers:
        say("It stops when you log out, unless you run `loginctl enable-linger`.")


def _retire_typescript_daemon(manager: "Manager") -> None:
    from ploomy.service.launchd import TYPESCRIPT_LABEL, Launchd

    if not (isinstance(manager, Launchd) and manager.has_typescript_daemon()):
        return
    say(f"The TypeScript daemon is installed ({TYPESCRIPT_LABEL}). Both would answer each issue.")
    if not confirm("Stop it, and keep it from starting at login?", default=True):
        remedy = "Run `ploomy service install` in a terminal when it may be stopped."
        raise PloomyError("The service is not installed beside the TypeScript daemon.", remedy)
    manager.retire_typescript_daemon()


def _await_start(manager: "Manager", settings: "Settings") -> None:
    from ploomy.service import control

    started = control.wait_for_start(manager, settings.db_path)
    say("The service is running." if started else "Not running yet: see `ploomy service status`.")


def _describe(manager: "Manager", record: "Record") -> None:
    from ploomy.service.record import tools_on
    from ploomy.settings import ploomy_home

    facts = {
        "service": manager.file,
        "settings": record.settings_file or "no file",
        "variables": ", ".join(record.variables) or "none from the shell",
        **{tool: found or "not found" for tool, found in tools_on(record.path).items()},
        "logs": ploomy_home() / "logs",
    }
    for name, fact in facts.items():
        say(f"  {name:<10} {fact}")
