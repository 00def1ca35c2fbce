"""The doctor's try of all that running a repository's tests needs, with no model."""

from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from ploomy.agents.codex import Codex
from ploomy.checkouts import Checkouts, CommitGone, GitFailed, Remote, Unreachable
from ploomy.checkouts.local import local_checkout
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.github.code import Code
from ploomy.github.repos import Directory
from ploomy.model.answers import WrittenTest
from ploomy.model.pauses import Hold
from ploomy.model.plan import Origin
from ploomy.model.thread import Source
from ploomy.pipeline.runs import publishing_filter
from ploomy.sandbox.folders import throwaway_folder
from ploomy.sandbox.sandbox import Project, sandbox_for
from ploomy.service.checks import Check
from ploomy.service.survey import signed_in
from ploomy.settings import Settings
from ploomy.terminal.place import place_in
from ploomy.text.repo_config import CONFIG_PATH

MAX_BY_WILDCARD = 3
_PROBE = WrittenTest(name="a command runs", command="ls", today="passes")


async def run_tests_checks(settings: Settings) -> list[Check]:
    """None fails, since a plan is made without its tests too."""
    if not settings.run_tests:
        return []
    if fault := await Codex(settings.environment, settings.codex_model, Clock()).check():
        return [Check("tests", "warn", f"Tests need Codex. {fault.cause}", fault.remedy)]
    try:
        tries = _on_github(settings) if settings.has_app else _in_this_checkout(settings)
        found = [check async for check in tries]
    except PloomyError as error:
        return [Check("tests", "warn", error.cause, error.remedy)]
    cause = "No repository that PLANNER_RUN_TESTS names is within reach, so none was tried."
    remedy = "Check its spelling, and install the App there. With no App, run this in a clone."
    return found or [Check("tests", "warn", cause, remedy)]


async def _on_github(settings: Settings) -> AsyncIterator[Check]:
    async with signed_in(settings, settings.credentials()) as app:
        await (directory := Directory(app, settings.allowed_owners)).refresh()
        repos = sorted(directory.repos.values(), key=lambda each: each.pushed_at, reverse=True)
        named = [each for each in repos if each.name.casefold() in settings.run_tests]
        others = [it for it in repos if settings.runs_tests_of(it.name) and it not in named]
        for repo in (*named, *others[:MAX_BY_WILDCARD]):
            if isinstance(source := await Code(directory).source(repo), Hold):
                yield Check("tests", "warn", f"{repo.name}: {source.cause}", source.remedy)
                continue
            remote = Remote(repo.clone_url, await app.clone_token(repo.installation_id, repo.id))
            yield await _try(settings, Origin(repo=repo.name, repo_id=repo.id), source, remote)
        exact = {each for each in settings.run_tests if not each.endswith("/*")}
        for name in sorted(exact - {each.name.casefold() for each in named}):
            cause = f"PLANNER_RUN_TESTS names {name}, which the App cannot reach."
            yield Check("tests", "warn", cause, "Check its spelling, and install the App there.")


async def _in_this_checkout(settings: Settings) -> AsyncIterator[Check]:
    checkout = None
    with suppress(PloomyError):
        checkout = await local_checkout(Path.cwd(), settings.environment)
    if checkout and settings.runs_tests_of(checkout.origin or ""):
        async with place_in(settings, checkout, "HEAD") as place:
            origin = Origin(repo=place.name, folder=str(checkout.root))
            yield await _try(settings, origin, place.source, place.remote)


async def _try(settings: Settings, origin: Origin, source: Source, remote: Remote) -> Check:
    codex, setup = Codex(settings.environment, None, Clock()), source.config.setup
    try:
        async with throwaway_folder(settings.work_dir) as folder:
            code = await Checkouts(folder, settings.environment).prepare(0, source.commit, remote)
            project, clean = (
                Project(origin.project, code, setup),
                publishing_filter(settings, folder),
            )
            async with sandbox_for(project, settings, codex, clean) as sandbox:
                await sandbox.copy.save()
                problem = (await sandbox.run_test(_PROBE)).problem
    except PloomyError as error:
        return Check("tests", "warn", f"{origin.repo}: {error.cause}", error.remedy)
    except (CommitGone, GitFailed, Unreachable) as error:
        return Check("tests", "warn", f"{origin.repo} cannot be fetched: {error}", "Try again.")
    if problem:
        cause = f"{origin.repo}: a command was tried in its copy, and {problem}."
        return Check("tests", "warn", cause, "Update Codex.")
    if not setup:
        cause = f"{origin.repo}: the sandbox holds, but no `setup` installs its dependencies."
        return Check("tests", "warn", cause, f'If it has any, add `setup = "…"` to {CONFIG_PATH}.')
    return Check("tests", "ok", f"{origin.repo}: the sandbox holds, and `setup` ran in it.")
