"""The commands that only look, and their options."""

from typing import Annotated

import typer

from ploomy.cli.common import AsJson, EnvFile, StoredRef, settings_for


def register(app: typer.Typer) -> None:
    for command in (board, show, cost, recap, events):
        app.command(rich_help_panel="Seeing what is going on")(command)


def board(
    context: typer.Context,
    watch: Annotated[bool, typer.Option("--watch", help="Keep it up to date.")] = False,
    everything: Annotated[bool, typer.Option("--all", help="List every plan.")] = False,
    repo: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this repository: owner/repo, or repo.")
    ] = None,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """List the plans on one screen, those that need you first."""
    from ploomy.cli.views.board import print_board

    settings = settings_for(context, env_file)
    print_board(settings, repo, everything=everything, watch=watch, as_json=as_json)


def show(
    context: typer.Context,
    ref: StoredRef = None,
    run: Annotated[
        int | None, typer.Option(metavar="N", help="That run's prompt, reading and answer.")
    ] = None,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Show one plan's timeline, runs, errors and links."""
    from ploomy.cli.views.show import print_plan, print_run

    settings = settings_for(context, env_file)
    if ref is None:
        from ploomy.cli.chosen import choose

        ref = choose(settings, None).plan.key
    if run is None:
        print_plan(settings.db_path, ref, as_json)
    else:
        print_run(settings, ref, run, as_json)


def cost(
    context: typer.Context,
    since: Annotated[str, typer.Option(metavar="WHEN", help="12h, 7d, 4w or YYYY-MM-DD.")] = "7d",
    by: Annotated[str, typer.Option(metavar="WHAT", help="repo, plan or day.")] = "plan",
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Say where the money and the runs went."""
    from ploomy.cli.views.cost import print_cost

    print_cost(settings_for(context, env_file).db_path, since, by.lower(), as_json)


def recap(
    context: typer.Context,
    day: Annotated[
        str, typer.Option("--day", metavar="DAY", help="today, yesterday or YYYY-MM-DD.")
    ] = "today",
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Say in three sentences what was done, what waits for you, and what is under way."""
    from ploomy.cli.views.recap import print_recap

    print_recap(settings_for(context, env_file).db_path, day, as_json)


def events(
    context: typer.Context,
    after: Annotated[
        int | None, typer.Option("--after", metavar="ID", help="Start after this event.")
    ] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Print new events as they come.")
    ] = False,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Print every transition and agent run, oldest first."""
    from ploomy.cli.views.events import print_events

    print_events(settings_for(context, env_file).db_path, after, follow, as_json)
