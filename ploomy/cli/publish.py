"""`ploomy publish`."""

from typing import Annotated

import typer

from ploomy.cli.common import EnvFile, settings_in_checkout
from ploomy.errors import PloomyError


def publish(
    context: typer.Context,
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="[REF] ISSUE",
            help="ISSUE is 42, owner/repo#42 or its URL. Without REF, this checkout's latest plan.",
            show_default=False,
        ),
    ],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")] = False,
    env_file: EnvFile = None,
) -> None:
    """Post a plan that you made in the terminal on an issue, as its plan. It costs nothing."""
    from ploomy.cli.chosen import choose
    from ploomy.cli.publish_session import publish_plan

    if len(names) > 2:
        raise PloomyError("That names more than a plan and an issue.", "Try `ploomy publish 42`.")
    settings = settings_in_checkout(context, env_file)
    if not settings.has_app:
        raise PloomyError(
            "Only the daemon can publish a plan, and no GitHub App is set up here.",
            "Run `ploomy setup` or, if the daemon has settings of its own, add `--env-file FILE`.",
        )
    publish_plan(choose(settings, names[0] if len(names) == 2 else None), names[-1], yes=yes)
