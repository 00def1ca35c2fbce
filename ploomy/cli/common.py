"""What the commands share. Commands import heavy modules inside their bodies, to start quickly."""

from pathlib import Path
from typing import Annotated

import typer

from ploomy.settings import Settings, load_settings

EnvFile = Annotated[
    Path | None,
    typer.Option(
        "--env-file", metavar="FILE", help="Read settings from this file instead of ~/.ploomy/.env."
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Ref = Annotated[str, typer.Argument(metavar="REF", help="owner/repo#42, or the issue's URL.")]


def chosen_env_file(context: typer.Context, env_file: Path | None) -> Path | None:
    """`--env-file` may stand before or after the command's name."""
    before: Path | None = context.find_root().params.get("env_file")
    return env_file or (Path(before) if before else None)


def settings_for(context: typer.Context, env_file: Path | None) -> Settings:
    return load_settings(chosen_env_file(context, env_file))
