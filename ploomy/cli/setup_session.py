"""The course of `ploomy setup`. Each step looks first, so a second run goes on from the first."""

import asyncio
import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import typer

from ploomy.cli import setup_app
from ploomy.cli.asking import confirm, say, say_checks
from ploomy.cli.views.text import listed
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.github.errors import Rejected, Unavailable
from ploomy.service.checks import planner_checks
from ploomy.service.doctor import installation_checks
from ploomy.service.manifest import unfinished_attempt
from ploomy.service.private import can_write_in
from ploomy.service.saving import save_values, settings_path
from ploomy.service.survey import (
    SAMPLE,
    Survey,
    Unanswered,
    create_label,
    identify,
    signed_in,
    survey,
)
from ploomy.settings import Settings, load_settings
from ploomy.text.repo_config import CONFIG_PATH

INSTALL_SECONDS = 900
POLL_SECONDS = 2


@dataclass(frozen=True)
class Wishes:
    organisation: str | None = None
    public: bool = False
    app_id: str | None = None
    key: Path | None = None
    browser: bool = True
    undecided: bool = False
    """Whether the user only typed `ploomy`, and may not want an App at all."""


def set_up(settings: Settings, wishes: Wishes) -> tuple[Settings, str]:
    """Returns the settings as they now are, and the words for what to do next."""
    for warning in settings.warnings:
        say(warning)
    try:
        at_install_page = False
        if not _keeps_app(settings):
            at_install_page = _get_app(settings, wishes)
            settings = load_settings(settings_path(settings))
        asyncio.run(_wait_for_installation(settings, wishes.browser and not at_install_page))
        found = asyncio.run(_survey(settings))
        if _admit(settings, found):
            settings = load_settings(settings_path(settings))
            found = asyncio.run(_survey(settings))
        say_checks(installation_checks(found))
        _offer_label(settings, found)
    except KeyboardInterrupt:
        raise PloomyError(
            "\nSet-up is not finished.", "`ploomy setup` goes on from here."
        ) from None
    where = f" at {found.sample[0].url}/issues" if found.sample else ""
    return settings, (
        f"\nSo that other clones and workflows believe this App's approvals, add this line to\n"
        f'{CONFIG_PATH} on each repository\'s default branch:\n\n  app = "{found.identity.slug}"\n'
        f"\nNext, give an issue the label {settings.issue_label}{where}\n"
        "Ploomy answers on the issue, and `ploomy board` shows how far it is."
    )


def _keeps_app(settings: Settings) -> bool:
    if not settings.has_app:
        return False
    try:
        identity = asyncio.run(identify(settings, settings.credentials()))
    except Unanswered:
        raise
    except PloomyError as error:
        say(error.cause)
        if not confirm("Replace it with another App?", default=False):
            raise PloomyError("Nothing was changed.", error.remedy) from None
        return False
    say(f"Ploomy is set up as {identity.url}, and GitHub accepts its key.")
    if (attempt := unfinished_attempt(settings, Clock().now())) and attempt.code:
        say("The last set-up created another App, whose key is still to be fetched.")
    return not confirm("Replace it with another App?", default=False)


def _get_app(settings: Settings, wishes: Wishes) -> bool:
    for name in ("PLANNER_APP_ID", "PLANNER_PRIVATE_KEY_PATH"):
        if os.environ.get(name, "").strip():
            raise PloomyError(
                f"{name} is set in the environment, and would win over what set-up saves.",
                "Unset it (and run `ploomy service uninstall`, if the service holds it), "
                "then run `ploomy setup` again.",
            )
    if wishes.app_id or wishes.key:
        setup_app.save(settings, setup_app.existing_app(settings, wishes.app_id, wishes.key))
        return False
    if not can_write_in(folder := settings_path(settings).resolve().parent):
        raise PloomyError(f"{folder} cannot be written.", "Name another file with --env-file.")
    if not (settings.has_app or unfinished_attempt(settings, Clock().now())):
        _before_first_app(settings, wishes)
    return setup_app.create_app(settings, wishes.organisation, wishes.public, wishes.browser)


def _before_first_app(settings: Settings, wishes: Wishes) -> None:
    troubles = [check for check in asyncio.run(planner_checks(settings)) if check.status != "ok"]
    say_checks(troubles)
    say("To just try Ploomy, with no App, run this in a git checkout:")
    say('\n  ploomy plan "what to build"\n')
    if any(check.status == "fail" for check in troubles):
        planner = settings.roles.planner.title()
        question = f"No plan can be made without {planner}. Create the App anyway?"
        if not confirm(question, default=False):
            raise PloomyError("No App was created.", f"Run `ploomy setup` once {planner} works.")
    elif wishes.undecided and not confirm("Set up a GitHub App, to plan issues?", default=True):
        say("`ploomy setup` does that whenever you like.")
        raise typer.Exit


async def _wait_for_installation(settings: Settings, open_page: bool) -> None:
    async with signed_in(settings, settings.credentials()) as app:
        if await app.installations():
            return
        url = f"{(await app.identity()).url}/installations/new"
        say(f"\nInstall the App on the repositories to plan for:\n\n  {url}\n\nWaiting for that…")
        if open_page:
            setup_app.open_in_browser(url)
        for _ in range(int(INSTALL_SECONDS / POLL_SECONDS)):
            with suppress(Unavailable):
                if await app.installations():
                    return
            await asyncio.sleep(POLL_SECONDS)
    raise PloomyError(
        "The App is saved, but not yet installed. An organisation's owner may have to approve it.",
        f"Install it at {url} and run `ploomy setup` again.",
    )


async def _survey(settings: Settings) -> Survey:
    async with signed_in(settings, settings.credentials()) as app:
        return await survey(app, settings)


def _admit(settings: Settings, found: Survey) -> bool:
    """Whether any account was admitted. Anyone can install a public App, so the default is no."""
    if not found.held or os.environ.get("PLANNER_ALLOWED_OWNERS", "").strip():
        return False
    say(f"The App belongs to {found.identity.owner}, so issues of other accounts are held.")
    admitted = {
        account.casefold()
        for account in found.held
        if confirm(f"Plan for {account} too, on your subscription?", default=False)
    }
    if admitted:
        owners = ",".join(sorted(settings.allowed_owners | admitted))
        save_values(settings_path(settings), {"PLANNER_ALLOWED_OWNERS": owners})
    return bool(admitted)


def _offer_label(settings: Settings, found: Survey) -> None:
    names = listed([repo.name for repo in found.unlabelled])
    if names and confirm(f"Create the label {settings.issue_label} in {names}?", default=True):
        asyncio.run(_create_labels(settings, found))
    if len(found.sample) == SAMPLE < found.repo_count:
        say(f"Only the {SAMPLE} most active repositories were looked at for the label.")


async def _create_labels(settings: Settings, found: Survey) -> None:
    async with signed_in(settings, settings.credentials()) as app:
        for repo in found.unlabelled:
            try:
                await create_label(app, repo, settings.issue_label)
            except (Rejected, Unavailable) as error:
                say(f"The label was not created in {repo.name}: {error}")
