"""The doctor's checks of this machine. None runs a model or changes anything."""

import asyncio
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import plancia_bridge
from ploomy.agents.claude import Claude
from ploomy.agents.codex import Codex
from ploomy.agents.dropped import dropped_settings
from ploomy.checkouts.git import Git, GitFailed
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.service import control
from ploomy.service.closed_folders import out_of_reach
from ploomy.service.launchd import TYPESCRIPT_LABEL, Launchd, plist_of
from ploomy.service.private import can_write_in, is_open, nearest_existing
from ploomy.service.record import record_of, tools_on
from ploomy.settings import Settings
from ploomy.store.lock import daemon_is_running
from ploomy.store.reader import Reader

OLDEST_GIT = (2, 31)
LEAST_FREE_BYTES = 1_000_000
SIGN_INS = {"claude.ai": "a subscription", "oauth_token": "a subscription's token"}


@dataclass(frozen=True)
class Check:
    """`fail` means that no plan can be made; `warn`, that something is worth a look."""

    name: str
    status: Literal["ok", "warn", "fail"]
    detail: str
    remedy: str = ""


def failed(name: str, error: PloomyError) -> Check:
    return Check(name, "fail", error.cause, error.remedy)


def settings_checks(settings: Settings) -> list[Check]:
    checks = [Check("settings", "ok", f"Read from {settings.file or 'the environment'}.")]
    checks += [Check("settings", "warn", warning) for warning in settings.warnings]
    try:
        settings.credentials()
        checks.append(Check("key", "ok", f"{settings.private_key_path or 'PLANNER_PRIVATE_KEY'}"))
    except PloomyError as error:
        checks.append(failed("key", error))
    secrets = [path for path in (settings.file, settings.private_key_path) if path]
    for path in (settings.home, *(each for each in secrets if each.parent != settings.home)):
        if is_open(path):
            remedy = "Run `chmod go-rwx` on it."
            checks.append(Check("privacy", "warn", f"Other users can read {path}.", remedy))
    return checks


async def tool_checks(settings: Settings) -> list[Check]:
    git, planner, reviewer = await asyncio.gather(
        _git(settings), planner_checks(settings), _reviewer_checks(settings)
    )
    roles = Check("agents", "ok", settings.roles.in_words)
    return [git, roles, *planner, *reviewer, *_dropped(settings)]


def _dropped(settings: Settings) -> list[Check]:
    remedy = (
        "Runs take the provider and the sign-in from your own settings, never a project's. "
        "PLANNER_CLAUDE_MODEL and PLANNER_CODEX_MODEL choose the models."
    )
    dropped = dropped_settings(settings.environment, Path.cwd(), settings.roles)
    return [
        Check("cli-settings", "warn", f"Runs do not use {', '.join(names)} in {file}.", remedy)
        for file, names in dropped.items()
    ]


def storage_checks(settings: Settings) -> list[Check]:
    places = {
        "PLANNER_DB_PATH": settings.db_path.parent,
        "PLANNER_WORK_DIR": settings.work_dir,
        "PLANNER_PLANS_DIR": settings.plans_dir,
    }
    checks = [check for name, folder in places.items() if (check := _folder_check(name, folder))]
    reader = Reader(settings.db_path)
    try:
        reader.open_cards()
        state = "can be read" if reader.exists() else "will be made at the first run"
        checks.append(Check("database", "ok", f"{settings.db_path} {state}."))
        checks += [
            Check("pause", "warn", pause.hold.cause, pause.hold.remedy)
            for pause in reader.pauses_in_force(Clock().now())
        ]
    except PloomyError as error:
        checks.append(failed("database", error))
    return checks


def _folder_check(setting: str, folder: Path) -> Check | None:
    if not can_write_in(folder):
        cause, remedy = f"{folder} cannot be written.", "Mend that"
    elif shutil.disk_usage(nearest_existing(folder)).free < LEAST_FREE_BYTES:
        cause, remedy = f"The disk that holds {folder} is full.", "Free some disk space"
    else:
        return None
    return Check("folders", "fail", cause, f"{remedy}, or change {setting}.")


def reach_checks(settings: Settings, *, installing: bool = False) -> list[Check]:
    if not isinstance(manager := control.this_manager(), Launchd):
        return []
    vital = installing or manager.file.exists()
    return [Check("reach", "fail" if vital else "warn", *each) for each in out_of_reach(settings)]


def plancia_check(settings: Settings) -> Check:
    if not settings.plancia:
        return Check("plancia", "ok", "Turned off.")
    match plancia_bridge.inspect(settings.plancia_home):
        case plancia_bridge.Usable():
            return Check("plancia", "ok", f"Plans show in {settings.plancia_home}.")
        case plancia_bridge.Unusable(reason):
            remedy = "Update Plancia and Ploomy, or set PLANNER_PLANCIA=off."
            return Check("plancia", "warn", f"Plancia cannot be used: {reason}.", remedy)
    return Check("plancia", "ok", "Not installed, and not needed.")


def service_checks(settings: Settings) -> list[Check]:
    try:
        checks = _service(settings)
    except PloomyError as error:
        checks = [Check("service", "warn", error.cause, error.remedy)]
    return checks + typescript_checks()


def typescript_checks() -> list[Check]:
    if not plist_of(TYPESCRIPT_LABEL).exists():
        return []
    cause = f"The TypeScript daemon ({TYPESCRIPT_LABEL}) is installed, and would answer too."
    return [Check("service", "warn", cause, "`ploomy service install` offers to stop it.")]


def _service(settings: Settings) -> list[Check]:
    again = "Run `ploomy service install`."
    if not (manager := control.this_manager()).file.exists():
        if daemon_is_running(settings.db_path):
            return [Check("service", "ok", "Not installed; a daemon is running without it.")]
        return [Check("service", "warn", "Not installed, and no daemon is running.", again)]
    if manager.is_running():
        checks = [Check("service", "ok", "Running.")]
    else:
        cause = f"Installed, but stopped. {control.stop_reason()}".strip()
        checks = [Check("service", "warn", cause, "Run `ploomy service restart`.")]
    its, ours = control.installed_record(), record_of(settings)
    its_tools, our_tools = tools_on(its.path), tools_on(ours.path)
    differing = [
        *(["the settings file"] if its.settings_file != ours.settings_file else []),
        *(tool for tool in our_tools if _real(its_tools[tool]) != _real(our_tools[tool])),
        *sorted({name for name, _ in its.variables.items() ^ ours.variables.items()}),
    ]
    if differing := [name for name in differing if not name.startswith(("LC_", "LANG"))]:
        cause = f"The service differs from this shell in {', '.join(differing)}."
        checks.append(Check("service", "warn", cause, f"To make it the same: {again}"))
    return checks


def _real(program: str | None) -> Path | None:
    return Path(program).resolve() if program else None


async def _git(settings: Settings) -> Check:
    remedy = "Install git {}.{} or later.".format(*OLDEST_GIT)
    git = Git.isolated(settings.environment)
    try:
        said = (await git.run("--version")).decode(errors="replace").strip()
    except (GitFailed, OSError) as error:
        return Check("git", "fail", str(error), remedy)
    if tuple(map(int, re.findall(r"\d+", said)[:2])) < OLDEST_GIT:
        return Check("git", "fail", f"{git.program} is too old: {said}.", remedy)
    return Check("git", "ok", f"{git.program}, {said}.")


async def planner_checks(settings: Settings) -> list[Check]:
    roles = settings.roles
    checks = await _AGENT_CHECKS[roles.planner](settings)
    if not ((other := roles.second_agent) and _where(settings, other)):
        return checks
    instead = f"Or set PLANNER_AGENTS={other}, to plan with {other.title()} alone."
    return [
        replace(check, remedy=f"{check.remedy} {instead}") if check.status == "fail" else check
        for check in checks
    ]


async def _reviewer_checks(settings: Settings) -> list[Check]:
    """These only warn, since a plan can be made without a second agent."""
    roles = settings.roles
    if not roles.second_agent:
        return []
    stand_in = f"{roles.planner.title()} will review in its place."
    return [
        replace(check, status="warn", detail=f"{check.detail} {stand_in}")
        if check.status == "fail"
        else check
        for check in await _AGENT_CHECKS[roles.reviewer](settings)
    ]


async def _claude(settings: Settings) -> list[Check]:
    claude = Claude(settings.environment, settings.claude_model, Clock())
    if paused := await claude.check():
        name = "claude" if paused.kind == "unusable" else "sign-in"
        return [Check(name, "fail", paused.cause, paused.remedy)]
    checks = [Check("claude", "ok", f"{_where(settings, 'claude')} takes Ploomy's flags.")]
    try:
        sign_in = await claude.sign_in()
    except PloomyError as error:
        return [*checks, failed("sign-in", error)]
    if sign_in.key_overrides_subscription:
        cause = "An API key overrides Claude's subscription, so every run is billed to the key."
        remedy = "To use the subscription, unset ANTHROPIC_API_KEY, or remove apiKeyHelper."
        return [*checks, Check("sign-in", "warn", cause, remedy)]
    how = SIGN_INS.get(sign_in.method, "an API key or a cloud account")
    return [*checks, Check("sign-in", "ok", f"Claude uses {how}.")]


async def _codex(settings: Settings) -> list[Check]:
    if paused := await Codex(settings.environment, settings.codex_model, Clock()).check():
        return [Check("codex", "fail", paused.cause, paused.remedy)]
    return [Check("codex", "ok", f"{_where(settings, 'codex')} is signed in; its sandbox starts.")]


_AGENT_CHECKS = {"claude": _claude, "codex": _codex}


def _where(settings: Settings, tool: str) -> str | None:
    return tools_on(settings.environment.get("PATH", ""))[tool]
