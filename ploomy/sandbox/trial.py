"""A run in which Codex writes tests. Its word is no evidence, so we then run each ourselves."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from ploomy.agents.agent import AgentRequest
from ploomy.agents.codex import Codex
from ploomy.checkouts import GitFailed
from ploomy.errors import PloomyError
from ploomy.model.answers import MAX_TESTS, Cases, WrittenTest, WrittenTests
from ploomy.model.evidence import Trial
from ploomy.model.outcomes import Answered, Failed, Interrupted, Report
from ploomy.sandbox import new_files
from ploomy.sandbox.sandbox import Project, Sandbox, sandbox_for
from ploomy.settings import Settings
from ploomy.text.clipping import printable
from ploomy.text.filter import Filter
from ploomy.text.tests_patch import diff_adding, read_patch


async def write_tests(
    request: AgentRequest,
    project: Project,
    earlier: str,
    settings: Settings,
    codex: Codex,
    clean: Filter,
) -> Report:
    """`earlier` is a patch that adds the tests so far. An answer comes back as a `Trial`."""
    report, note = Report(Interrupted()), request.on_activity or (lambda _: None)
    try:
        async with sandbox_for(project, settings, codex, clean, note) as sandbox:
            await sandbox.copy.save()
            for path, text in read_patch(earlier).files.items():
                with suppress(GitFailed):  # the code has that file by now
                    await sandbox.copy.add(diff_adding({path: text}))
            inside = replace(request, checkout=sandbox.copy.code, confinement=sandbox.offline)
            report = await codex.run(inside)
            match report.outcome:
                case Answered(WrittenTests() as answer):
                    return replace(report, outcome=Answered(await _try(answer, sandbox)))
            return report
    except PloomyError as error:
        return replace(report, outcome=Failed(error.cause, error.remedy, public=error.public))


async def _try(answer: WrittenTests, sandbox: Sandbox) -> Trial:
    copy = sandbox.copy
    files, refused = await asyncio.to_thread(new_files.take, copy.code, await copy.new_paths())
    # Secrets are taken out first, so that what is run is what is published.
    files = await asyncio.to_thread(
        lambda: {path: sandbox.public(it) for path, it in files.items()}
    )
    await copy.restore()
    await copy.add(diff_adding(files))
    tests = [_publishable(each, sandbox.public) for each in answer.tests[:MAX_TESTS]]
    return Trial(
        tests=tuple([await sandbox.run_test(each) for each in tests]),
        request=answer.request,
        cannot_run=sandbox.public(answer.cannot_run),
        cases=answer.cases if isinstance(answer, Cases) else (),
        files=files,
        refused=refused,
    )


def _publishable(test: WrittenTest, public: Callable[[str], str]) -> WrittenTest:
    name = printable(" ".join(public(test.name).split()))[:200]
    return test.but(
        name=name, command=public(test.command.strip()), fails_with=public(test.fails_with)
    )
