"""The `ploomy` command."""

import atexit
import errno
import gc
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ploomy.cli import doctor, handoff, loop, plan, publish, run, service, setup, steering
from ploomy.cli.asking import has_terminal
from ploomy.cli.common import EnvFile, chosen_env_file, warn
from ploomy.cli.sandbox import has_no_network, what_to_allow
from ploomy.cli.views import commands as views
from ploomy.cli.views.text import plain
from ploomy.errors import PloomyError

app = typer.Typer(
    help="Label a GitHub issue, answer a few questions, get a reviewed implementation plan.\n\n"
    "With no command, Ploomy runs the daemon, after `setup` if nothing is configured.",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def bare(
    context: typer.Context,
    env_file: EnvFile = None,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if show_version:
        from importlib.metadata import version

        typer.echo(f"ploomy {version('ploomy')}")
        raise typer.Exit
    if has_no_network() and not {"-h", "--help"} & set(sys.argv):
        warn(f"There is no network here.\n{what_to_allow()}")
        raise typer.Exit(2 if context.invoked_subcommand == "check" else 1)
    _keep_private(context)
    if context.invoked_subcommand is None:
        _set_up_and_run(chosen_env_file(context, env_file))


def _keep_private(context: typer.Context) -> None:
    from ploomy.service.private import make_private
    from ploomy.settings import ploomy_home

    home = ploomy_home()
    if context.invoked_subcommand != "doctor":  # which reports it, and changes nothing
        make_private(home)
    if context.invoked_subcommand in ("plan", "revise", "edit"):
        # These keep the user's umask, for --output and the editor, and are tidied up after.
        with suppress(OSError):  # the command names the cause when it first writes there
            home.mkdir(mode=0o700, exist_ok=True)
        context.call_on_close(lambda: make_private(home, deep=True))
    else:
        users = os.umask(0o077)
        context.call_on_close(lambda: os.umask(users))


def _set_up_and_run(env_file: Path | None) -> None:
    from ploomy.service.record import settings_or_the_services

    settings = settings_or_the_services(env_file)
    if settings.has_app or not has_terminal():
        run.run_daemon(settings)
        return
    from ploomy.cli.setup_session import Wishes

    if ready := setup.set_up_and_offer_service(settings, Wishes(undecided=True)):
        run.run_daemon(ready)


app.command(rich_help_panel="Getting and staying up")(setup.setup)
app.command(rich_help_panel="Getting and staying up")(doctor.doctor)
app.add_typer(service.app, name="service", rich_help_panel="Getting and staying up")
app.command(rich_help_panel="Planning")(run.run)
app.command(rich_help_panel="Planning")(plan.plan)
app.command(rich_help_panel="Planning")(plan.answer)
for each in (loop.read, loop.ask, loop.revise, loop.edit, handoff.handoff, loop.check):
    app.command(rich_help_panel="Planning")(each)
app.command(rich_help_panel="Planning")(publish.publish)
app.command("next", rich_help_panel="Planning")(handoff.next_plans)
views.register(app)
app.command(rich_help_panel="Steering")(steering.retry)
app.command(rich_help_panel="Steering")(steering.cancel)
app.command(rich_help_panel="Steering")(steering.pause)
app.command(rich_help_panel="Steering")(steering.resume)


def main() -> None:
    atexit.register(gc.freeze)  # spares a last collection, which a quick command would notice
    try:
        app(prog_name="ploomy")
    except PloomyError as error:
        sys.exit(plain(f"{error.cause}\n{error.remedy}\n{what_to_allow()}".strip()))
    except OSError as error:
        where = f" {error.filename}:" if error.filename else ""
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "Free some space" if full else "Check that path and its permissions"
        cause = f"Ploomy has stopped.{where} {error.strerror or error}."
        sys.exit(plain(f"{cause}\n{remedy}, and start again.\n{what_to_allow()}".strip()))
