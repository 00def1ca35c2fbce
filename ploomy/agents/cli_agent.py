"""The course of a run, which is the same for both CLIs."""

import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

from pydantic import ValidationError

from ploomy.agents.agent import AgentRequest
from ploomy.agents.environment import allowed
from ploomy.agents.faults import CANNOT_EXECUTE, Faults, last_line, one_line
from ploomy.agents.process import Command, run_process
from ploomy.agents.shims import MANAGERS_VARIABLES, manager_of
from ploomy.agents.spool import Event, EventReader, Spool
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.answers import Answer, Review
from ploomy.model.outcomes import Interrupted, Outcome, Paused, Report
from ploomy.model.values import Value

PROBE_TIMEOUT = 20.0
# Both CLIs print an event as they start, before they ask any model.
LONGEST_SILENCE = 120.0
START_FILE = "start.json"
# Left to themselves, Claude reasons at `medium` and Codex at `low`.
USUAL_EFFORT = "high"


class Unavailable(PloomyError):
    """The CLI cannot even be called."""

    def __init__(self, paused: Paused) -> None:
        super().__init__(paused.cause, paused.remedy)
        self.paused = paused


class Start(Value):
    """What it takes to judge a run's output, kept beside it for a later daemon."""

    at: datetime
    resumed: bool
    model: str | None
    keeps_session: bool = False


@dataclass(frozen=True)
class Call:
    command: Command
    model: str | None
    keeps_session: bool = True


@dataclass(frozen=True)
class Probe:
    """The result of a call that runs no model."""

    code: int
    output: str
    errors: str


class Dialect(Protocol):
    """A module that understands one CLI's events."""

    FAULTS: Faults

    def is_final(self, event: Event) -> bool: ...

    def paid_usage(self, event: Event, now: datetime) -> Paused | None: ...

    def activities(self, event: Event, checkout: Path) -> Iterable[str]: ...

    def judge(
        self,
        events: Iterable[Event],
        stderr: str,
        answer_type: type[Answer],
        start: Start,
        now: datetime,
        otherwise: Outcome,
    ) -> Report: ...


class CliAgent(ABC):
    program: str
    dialect: Dialect

    def __init__(
        self,
        environment: Mapping[str, str],
        model: str | None,
        clock: Clock,
        *,
        effort: str | None = None,
    ) -> None:
        self._environment = environment
        self._model = model
        self._clock = clock
        self._effort = effort

    async def check(self) -> Paused | None:
        try:
            with self._scratch() as folder:
                argv = (await self._executable(), "--version")
                version = await self._probe(Command(argv, allowed(self._environment, ()), folder))
                if paused := self.dialect.FAULTS.too_old(version.output):
                    return paused
                # Given no prompt, a CLI checks all its arguments and then gives up.
                call = await self._call(AgentRequest("", Review, folder, folder, PROBE_TIMEOUT))
                probe = await self._probe(call.command)
            return self.dialect.FAULTS.rejected_call(probe.errors) or await self._check_access()
        except Unavailable as error:
            return error.paused

    async def run(self, request: AgentRequest) -> Report:
        try:
            call = await self._call(request)
        except Unavailable as error:
            return Report(error.paused)
        start = Start(
            at=self._clock.now(),
            resumed=bool(request.resume),
            model=call.model,
            keeps_session=call.keeps_session,
        )
        (request.folder / START_FILE).write_text(start.model_dump_json(), encoding="utf-8")
        spool = Spool(request.folder)
        spool.stdin.write_text(request.prompt, encoding="utf-8", errors="replace")
        silent, overdrawn = True, False

        def watch(event: Event) -> bool:
            nonlocal silent, overdrawn
            silent = False
            if not request.extra_usage and self.dialect.paid_usage(event, self._clock.now()):
                overdrawn = True
            if request.on_activity:
                for activity in self.dialect.activities(event, request.checkout):
                    request.on_activity(one_line(activity))
            return overdrawn or self.dialect.is_final(event)

        command = replace(call.command, stay_awake=True)
        code = await run_process(command, spool, request.timeout, watch, LONGEST_SILENCE)
        if code is None and silent and request.timeout >= LONGEST_SILENCE:
            return Report(self.dialect.FAULTS.silent(LONGEST_SILENCE))
        otherwise = self.dialect.FAULTS.unexplained(code, spool.errors(), request.timeout)
        cut_short = Interrupted() if overdrawn else otherwise
        return self._judge(spool, request.answer_type, start, cut_short)

    def report(self, folder: Path, answer_type: type[Answer]) -> Report:
        try:
            start = Start.model_validate_json((folder / START_FILE).read_bytes())
        except (FileNotFoundError, ValidationError):
            return Report(Interrupted())
        return self._judge(Spool(folder), answer_type, start, Interrupted())

    @abstractmethod
    async def _call(self, request: AgentRequest) -> Call:
        """The guarded call, with the files that it names written to the run's folder."""

    @abstractmethod
    async def _check_access(self) -> Paused | None:
        """Whether the CLI can reach a model and the code."""

    def _judge(
        self, spool: Spool, answer_type: type[Answer], start: Start, otherwise: Outcome
    ) -> Report:
        stderr = spool.errors()
        otherwise = self.dialect.FAULTS.rejected_call(stderr) or otherwise
        events = EventReader(spool.stdout).new_events()
        return self.dialect.judge(events, stderr, answer_type, start, self._clock.now(), otherwise)

    async def _executable(self) -> str:
        variables = allowed(self._environment, MANAGERS_VARIABLES)
        if not (found := shutil.which(self.program, path=variables.get("PATH", ""))):
            raise Unavailable(self.dialect.FAULTS.missing())
        if not (manager := manager_of(Path(found))):
            return found
        with self._scratch() as folder:
            probe = await self._probe(Command((manager, "which", self.program), variables, folder))
        if probe.code or not (found := last_line(probe.output)).startswith("/"):
            raise Unavailable(self.dialect.FAULTS.broken(last_line(probe.errors)))
        return found

    async def _probe(self, command: Command) -> Probe:
        with self._scratch() as folder:
            spool = Spool(folder)
            code = await run_process(command, spool, PROBE_TIMEOUT)
            if code is None:
                raise Unavailable(self.dialect.FAULTS.unresponsive())
            if code in CANNOT_EXECUTE:
                raise Unavailable(self.dialect.FAULTS.broken(last_line(spool.errors())))
            return Probe(code, spool.output(), spool.errors())

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        with TemporaryDirectory(prefix=f"ploomy-{self.program}-") as folder:
            yield Path(folder).resolve()
