"""The `ploomy` command."""

import errno
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from ploomy.cli import handoff, plan, run, steering
from ploomy.cli.common import EnvFile, settings_for
from ploomy.cli.views import commands as views
from ploomy.cli.views.text import plain
from ploomy.errors import PloomyError

app = typer.Typer(
    help="Label a GitHub issue, answer a few questions, get a reviewed implementation plan.",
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
        typer.echo(f"ploomy {version('ploomy')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        run.run_daemon(settings_for(context, env_file))


app.command(rich_help_panel="Planning")(run.run)
app.command(rich_help_panel="Planning")(plan.plan)
app.command(rich_help_panel="Planning")(handoff.handoff)
views.register(app)
app.command(rich_help_panel="Steering")(steering.retry)
app.command(rich_help_panel="Steering")(steering.cancel)
app.command(rich_help_panel="Steering")(steering.pause)
app.command(rich_help_panel="Steering")(steering.resume)


def main() -> None:
    try:
        app(prog_name="ploomy")
    except PloomyError as error:
        sys.exit(plain(f"{error.cause}\n{error.remedy}".strip()))
    except OSError as error:
        where = f" {error.filename}:" if error.filename else ""
        full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        remedy = "Free some space" if full else "Check that path and its permissions"
        sys.exit(
            f"Ploomy has stopped.{where} {error.strerror or error}.\n{remedy}, and start again."
        )
