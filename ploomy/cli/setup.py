"""`ploomy setup`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ploomy.cli.asking import confirm, say, say_checks
from ploomy.cli.common import EnvFile, chosen_env_file
from ploomy.cli.service import install_service
from ploomy.errors import PloomyError

if TYPE_CHECKING:
    from ploomy.cli.setup_session import Wishes
    from ploomy.settings import Settings


def setup(
    context: typer.Context,
    org: Annotated[
        str | None, typer.Option(metavar="NAME", help="Create the App in this organisation.")
    ] = None,
    public: Annotated[
        bool, typer.Option("--public", help="Let the App be installed on several accounts.")
    ] = False,
    app_id: Annotated[
        str | None, typer.Option(metavar="ID", help="Use this App, and create none.")
    ] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="That App's private key, a .pem file.")
    ] = None,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Print addresses, and open none.")
    ] = False,
    env_file: EnvFile = None,
) -> None:
    """Create Ploomy's GitHub App and install it, in two browser confirmations.

    Run it again to finish an interrupted set-up, or to label new repositories.
    """
    from ploomy.cli.setup_session import Wishes
    from ploomy.service.private import write_private
    from ploomy.service.record import settings_or_the_services

    if (app_id or key) and (org or public):
        raise PloomyError("--org and --public are for a new App.", "Leave them out with --app-id.")
    if (file := chosen_env_file(context, env_file)) and not file.expanduser().exists():
        write_private(file.expanduser(), b"")
    wishes = Wishes(org, public, app_id, key, browser=not no_browser)
    if set_up_and_offer_service(settings_or_the_services(file), wishes):
        say("Start it with `ploomy run`, or `ploomy service install`.")


def set_up_and_offer_service(settings: "Settings", wishes: "Wishes") -> "Settings | None":
    """The settings to run a daemon with, or None if the service has taken that on."""
    import asyncio

    from ploomy.cli.setup_session import set_up
    from ploomy.service.checks import tool_checks
    from ploomy.service.control import this_manager

    settings, next_step = set_up(settings, wishes)
    has_service = this_manager().file.exists()
    question = (
        "Restart the service with these settings?"
        if has_service
        else "Run Ploomy in the background, now and at every login?"
    )
    if confirm(question, default=True):
        try:
            install_service(settings)
            say(next_step)
            return None
        except PloomyError as error:
            say(f"The App is set up, but the service is not. {error}")
    else:
        say_checks(check for check in asyncio.run(tool_checks(settings)) if check.status != "ok")
    say(next_step)
    return None if has_service else settings
