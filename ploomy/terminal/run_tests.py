"""`ploomy check --run-tests`: the plan's own tests, on a copy of the work."""

from dataclasses import replace

from ploomy.agents.codex import Codex
from ploomy.checkouts import Checkouts, GitFailed
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.evidence import Ran
from ploomy.model.jobs import Change
from ploomy.model.plan import Origin
from ploomy.pipeline.runs import publishing_filter
from ploomy.sandbox.folders import throwaway_folder
from ploomy.sandbox.sandbox import Project, sandbox_for
from ploomy.settings import Settings
from ploomy.terminal.place import Place
from ploomy.text.tests_patch import TestsPatch


async def run_on_work(
    settings: Settings,
    origin: Origin,
    patch: TestsPatch,
    setup: str,
    place: Place,
    change: Change,
) -> tuple[Ran, ...]:
    """`setup` has the network, so it runs on the base. The work enters only afterwards."""
    codex = Codex(settings.environment, None, Clock())
    async with throwaway_folder(settings.work_dir) as folder:
        checkouts = Checkouts(folder, settings.environment)
        base = await checkouts.prepare(0, change.base, replace(place.remote, stand_in=None))
        work = await checkouts.prepare(0, change.commit, place.remote)
        project = Project(origin.project, base, setup)
        clean = publishing_filter(settings, folder)
        async with sandbox_for(project, settings, codex, clean) as sandbox:
            await sandbox.copy.fill_from(work)
            await sandbox.copy.save()
            try:
                await sandbox.copy.add(patch.diff, replacing=patch.files)
            except GitFailed as error:
                cause = f"The plan's tests do not apply to this work: {error}"
                raise PloomyError(cause, "Revise the plan, which writes them again.") from None
            expected = (each.but(today="passes") for each in patch.tests)
            return tuple([await sandbox.run_test(each) for each in expected])
