"""A copy of the code that has been set up, and the commands that run in it."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ploomy.agents.agent import Confinement
from ploomy.agents.codex import Codex
from ploomy.agents.faults import last_line
from ploomy.agents.process import run_bounded
from ploomy.agents.spool import Spool
from ploomy.checkouts import GitFailed
from ploomy.errors import PloomyError
from ploomy.model.answers import WrittenTest
from ploomy.model.evidence import Ran
from ploomy.rules.results_of_tests import why_invalid
from ploomy.sandbox import canary
from ploomy.sandbox.copy import Copy
from ploomy.sandbox.folders import cache_of, throwaway_folder
from ploomy.sandbox.toolchains import confinements
from ploomy.settings import Settings
from ploomy.text.clipping import printable
from ploomy.text.filter import Filter
from ploomy.text.repo_config import CONFIG_PATH

SETUP_SECONDS = 900
TEST_SECONDS = 120
CANARY_SECONDS = 30
MAX_OUTPUT_BYTES = 10_000_000
MAX_PRINTED_CHARS = 2_000
MAX_COMMAND_CHARS = 1_000

_STARTED = "ploomy: started"
# The sandbox's own errors come on stderr, so the command's go with its output.
_START = f'echo "{_STARTED}" >&2; exec 2>&1; export NO_PROXY="$1" no_proxy="$1"; shift; exec "$@"'
_MEND_SANDBOX = "Update Codex, and run `ploomy doctor` on Ploomy's machine."


@dataclass(frozen=True)
class Project:
    name: str  # which picks its download cache
    worktree: Path
    setup: str = ""


@dataclass(frozen=True)
class _Ended:
    exit_code: int | None
    output: str
    why_stopped: str = ""


@asynccontextmanager
async def sandbox_for(
    project: Project,
    settings: Settings,
    codex: Codex,
    clean: Filter,
    on_activity: Callable[[str], None] = lambda _: None,
) -> AsyncIterator["Sandbox"]:
    """Proved, and set up from the project's own code alone. Any trouble is a `PloomyError`."""
    try:
        async with throwaway_folder(settings.work_dir) as folder:
            cache = cache_of(settings.work_dir, project.name)
            sandbox = Sandbox(folder, cache, settings.environment, codex, clean, on_activity)
            await sandbox.prove(settings.home)
            await sandbox.copy.fill_from(project.worktree)
            await sandbox.set_up(project.setup)
            yield sandbox
    except (GitFailed, OSError) as error:
        what = "The copy for the tests could not be made"
        cause = f"{what}: {clean.redact(str(error))}"
        raise PloomyError(cause, "Run `ploomy doctor` on Ploomy's machine.", f"{what}.") from None


class Sandbox:
    def __init__(
        self,
        folder: Path,
        cache: Path,
        environment: Mapping[str, str],
        codex: Codex,
        clean: Filter,
        on_activity: Callable[[str], None],
    ) -> None:
        self.copy = Copy(folder, environment)
        self._folder, self._codex, self._clean = folder, codex, clean
        self._on_activity = on_activity
        (folder / "bin").mkdir()
        (folder / "codex").mkdir()
        self._online, self.offline = confinements(
            environment, folder / "bin", self.copy.home, cache
        )

    async def prove(self, ploomys_home: Path) -> None:
        confinement = replace(self.offline, readable=(*self.offline.readable, canary.PYTHONS_FILES))

        async def run(argv: Sequence[str], outside: Mapping[str, str]) -> str:
            ended = await self._run(argv, confinement, CANARY_SECONDS, outside)
            if ended.why_stopped:
                cause = f"Codex's sandbox could not be proved: {ended.why_stopped}."
                raise PloomyError(self.public(cause), _MEND_SANDBOX)
            return ended.output

        if faults := await canary.faults(run, ploomys_home, self._folder):
            cause = (
                f"Codex's sandbox does not hold, so nothing was run. A probe {', '.join(faults)}."
            )
            raise PloomyError(cause, _MEND_SANDBOX)

    async def set_up(self, command: str) -> None:
        if not command.strip():
            return
        self._on_activity("running setup")
        ended = await self._run(("/bin/sh", "-ec", command), self._online, SETUP_SECONDS)
        if ended.exit_code != 0:
            how = ended.why_stopped or f"it exited with {ended.exit_code}"
            words = " ".join(self.public(ended.output).split())[-400:]
            cause = f"The repository's `setup` failed: {how}. {words}".strip()
            mend = f"Mend it in `{CONFIG_PATH}` on the default branch."
            raise PloomyError(cause, f"{mend} `ploomy doctor` tries it.", f"{cause} {mend}")

    async def run_test(self, test: WrittenTest) -> Ran:
        self._on_activity(f"running the test: {test.name}")
        if len(test.command) > MAX_COMMAND_CHARS or printable(test.command) != test.command:
            why = f"its command is not one line of up to {MAX_COMMAND_CHARS:,} characters"
            ended = _Ended(None, "", why)
        else:
            ended = await self._run(("/bin/sh", "-c", test.command), self.offline, TEST_SECONDS)
        output, code = self.public(ended.output), ended.exit_code
        invalid = ended.why_stopped if code is None else why_invalid(test, code, output)
        printed = output.rstrip()[-MAX_PRINTED_CHARS:]
        return Ran(**dict(test), exit_code=code, printed=printed, invalid=self.public(invalid))

    def public(self, text: str) -> str:
        """With no secret, and no path of this machine."""
        code = self.copy.code
        text = text.replace(f"{code}/", "").replace(str(code), ".")
        return self._clean.redact(text.replace(str(self.copy.home), "~"))

    async def _run(
        self,
        argv: Sequence[str],
        confinement: Confinement,
        seconds: float,
        outside: Mapping[str, str] = {},
    ) -> _Ended:
        # The sandbox has a network of its own. Only the proxy leads out, even to this machine.
        direct = "" if confinement.online else "*"
        argv = ("/bin/sh", "-c", _START, "sh", direct, *argv)
        own_files, spool = self._folder / "codex", Spool(self._folder)
        command = await self._codex.sandboxed(argv, self.copy.code, confinement, own_files)
        command = replace(command, environment={**command.environment, **outside})
        code = await run_bounded(command, spool, seconds, MAX_OUTPUT_BYTES)
        if spool.size() > MAX_OUTPUT_BYTES:
            return _Ended(None, spool.output(), f"it printed over {MAX_OUTPUT_BYTES:,} bytes")
        if code is None:
            return _Ended(None, spool.output(), f"it did not end in {seconds:g} s")
        if _STARTED not in spool.errors():
            return _Ended(None, "", f"the sandbox did not start ({last_line(spool.errors())})")
        return _Ended(code, spool.output())
