"""What the commands share. Commands import heavy modules inside their bodies, to start quickly."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ploomy.cli.views.text import plain

if TYPE_CHECKING:
    from ploomy.settings import Settings

EnvFile = Annotated[
    Path | None,
    typer.Option(
        "--env-file", metavar="FILE", help="Read settings from this file instead of ~/.ploomy/.env."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Ref = Annotated[str, typer.Argument(metavar="REF", help="owner/repo#42, or the issue's URL.")]
_OR_LATEST = "Without it, this checkout's latest plan."
StoredRef = Annotated[
    str | None, typer.Argument(metavar="REF", help=f"owner/repo#42. {_OR_LATEST}")
]
OptionalRef = Annotated[
    str | None,
    typer.Argument(metavar="REF", help=f"42 or owner/repo#42. {_OR_LATEST}"),
]
AppName = Annotated[
    str | None,
    typer.Option(
        "--app", metavar="NAME", help="Believe this App's approvals, whatever the repository names."
    ),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Take the recommended answers.")]


def chosen_env_file(context: typer.Context, env_file: Path | None) -> Path | None:
    """`--env-file` may stand before or after the command's name."""
    before: Path | None = context.find_root().params.get("env_file")
    return env_file or (Path(before) if before else None)


def settings_for(context: typer.Context, env_file: Path | None) -> "Settings":
    from ploomy.settings import load_settings

    return load_settings(chosen_env_file(context, env_file))


def settings_in_checkout(context: typer.Context, env_file: Path | None) -> "Settings":
    """A checkout's own .env is its project's, and has no say over agents or keys."""
    from ploomy.settings import load_settings

    return load_settings(chosen_env_file(context, env_file), use_local_file=False)


def warn(message: str) -> None:
    typer.echo(plain(message), err=True)
