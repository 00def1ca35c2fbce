"""The doctor's checks of GitHub, and the round of all its checks."""

import asyncio
from datetime import timedelta

from ploomy.errors import PloomyError
from ploomy.github.app import Installation
from ploomy.service import checks
from ploomy.service.checks import Check
from ploomy.service.run_tests import run_tests_checks
from ploomy.service.survey import Survey, Unanswered, identify, signed_in, survey
from ploomy.settings import Credentials, Settings

TOLERATED_SKEW = timedelta(seconds=60)


async def examine(settings: Settings) -> list[Check]:
    github, tools = await asyncio.gather(_github(settings), checks.tool_checks(settings))
    return [
        *checks.settings_checks(settings),
        *github,
        *tools,
        *await run_tests_checks(settings),
        *checks.storage_checks(settings),
        *checks.reach_checks(settings),
        checks.plancia_check(settings),
        *checks.service_checks(settings),
    ]


async def before_service(settings: Settings, credentials: Credentials) -> list[Check]:
    """Raises for what would stop the daemon. Returns what it would run in spite of."""
    tools = asyncio.create_task(checks.tool_checks(settings))
    found = [*checks.settings_checks(settings), *checks.storage_checks(settings)]
    found += checks.reach_checks(settings, installing=True)
    try:
        await identify(settings, credentials)
    except Unanswered as error:
        found.append(Check("github", "warn", error.cause, error.remedy))
    finally:
        found += await tools
    # The daemon waits for a login.
    if faults := [each for each in found if each.status == "fail" and each.name != "sign-in"]:
        cause = "\n".join(f"{each.detail} {each.remedy}" for each in faults)
        raise PloomyError(cause, "Then run `ploomy service install`.")
    return [check for check in found if check.status != "ok"]


def installation_checks(found: Survey) -> list[Check]:
    """Held accounts are left out: a stranger's installation is not ours to mend."""
    serving = {repo.owner for repo in found.sample}
    ours = [each for each in found.installations if each.account not in {*found.held} - serving]
    result = [_installation(each) for each in ours]
    for cause in found.unlisted:
        remedy = "Put right what it names, or try again in a minute."
        result.append(Check("repositories", "warn" if found.repo_count else "fail", cause, remedy))
    if not (found.repo_count or found.unlisted):
        cause = "The App is installed on no repository that has issues."
        remedy = f"Choose some at {found.identity.url}/installations/new"
        result.append(Check("repositories", "fail", cause, remedy))
    if found.held:
        cause = f"Labelled issues are held in {_some(found.held)}."
        remedy = "To serve an account on your subscription, add it to PLANNER_ALLOWED_OWNERS."
        result.append(Check("accounts", "warn" if found.sample else "fail", cause, remedy))
    return result


async def _github(settings: Settings) -> list[Check]:
    try:
        credentials = settings.credentials()
    except PloomyError:
        return []  # the key's own check says why
    try:
        async with signed_in(settings, credentials) as app:
            found = await survey(app, settings)
    except PloomyError as error:
        return [checks.failed("github", error)]
    result = [
        Check("github", "ok", f"Signed in as {found.identity.url}, of {found.identity.owner}."),
        _clock(app.connection.skew),
        *installation_checks(found),
    ]
    if found.sample:
        result.append(_label(found, settings.issue_label))
    return result


def _clock(skew: timedelta) -> Check:
    if abs(skew) <= TOLERATED_SKEW:
        return Check("clock", "ok", "Agrees with GitHub's.")
    side = "behind" if skew > timedelta() else "ahead of"
    cause = f"This machine's clock is {abs(skew).total_seconds() / 60:,.0f} min {side} GitHub's."
    return Check("clock", "warn", cause, "Have the system set its time automatically.")


def _installation(installation: Installation) -> Check:
    if installation.suspended:
        cause = f"The installation on {installation.account} is suspended."
        return Check("installation", "warn", cause, f"Unsuspend it at {installation.url}")
    if trouble := installation.permission_trouble():
        # Pull requests are needed only after a plan's delivery.
        vital = installation.missing_permissions.keys() - {"pull_requests"}
        return Check("installation", "fail" if vital else "warn", *trouble)
    return Check("installation", "ok", f"{installation.account} grants every permission.")


def _label(found: Survey, label: str) -> Check:
    looked = f"Looked in {len(found.sample)} of {found.repo_count:,} repositories."
    if len(found.sample) == found.repo_count:
        looked = "Looked in every repository."
    if not found.unlabelled:
        return Check("label", "ok", f"{label} exists. {looked}")
    cause = f"{label} is missing in {_some([repo.name for repo in found.unlabelled])}. {looked}"
    return Check("label", "warn", cause, "`ploomy setup` offers to create it.")


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
