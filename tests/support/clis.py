"""Quick stand-ins for `claude` and `codex`, scripted through files so any process can run them.

Put `clis.bin` first on PATH. The phases are those of phases.py.
"""

import fcntl
import json
import os
import shlex
import sys
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from tests.support.phases import DEFAULT_ANSWERS

SUPPORT = Path(__file__).parent
RECORDINGS = SUPPORT / "recordings"
VERSIONS = {"claude": "2.1.358", "codex": "0.177.4"}
LAUNCH = f"""
import sys
sys.path.append({str(SUPPORT)!r})
import cli_script
cli_script.main(*sys.argv[1:])
"""


@dataclass(frozen=True)
class Recording:
    """Output of the real CLI, with each key of `edits` replaced by its value."""

    name: str
    edits: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Slow:
    seconds: float
    answer: object


@dataclass(frozen=True)
class Held:
    """Answers at the first `release()` after its call shows in `calls`.

    Stopped before that, Claude reports `cost`.
    """

    answer: object
    cost: float = 0


@dataclass(frozen=True)
class OnExtraUsage:
    """Claude's subscription is at its limit until `reset`, and Claude goes on with paid usage."""

    reset: datetime
    answer: object


@dataclass(frozen=True)
class OverBudget:
    """Claude passes its `--max-budget-usd`, at `cost`, before it has an answer."""

    cost: float


@dataclass(frozen=True)
class AfterWork:
    """The model reads a file, and then the run ends as `recording` does."""

    recording: Recording


@dataclass(frozen=True)
class Writing:
    """The model writes these files in its working folder, and then answers."""

    files: dict[str, str]
    answer: object


@dataclass(frozen=True)
class Call:
    """One model run. Checks of the login, the flags and the sandbox are not listed."""

    cli: str
    phase: str
    argv: list[str]
    env: dict[str, str]
    cwd: str
    prompt: str
    pid: int
    session: str
    started: float
    ended: float | None = None


class StandInClis:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.bin = self.folder / "bin"
        for name in ("bin", "calls", "sessions"):
            (self.folder / name).mkdir(parents=True, exist_ok=True)
        self.cost = 0.25
        self.install("claude")
        self.install("codex")

    def install(self, cli, version=None):
        (self.folder / f"{cli}.version").write_text(f"{version or VERSIONS[cli]}\n")
        (self.bin / cli).write_text(self._launcher(cli))
        (self.bin / cli).chmod(0o755)

    def is_sound(self, cli):
        """Whether it is installed as at first, and signed in."""
        return (
            os.access(self.bin / cli, os.X_OK)
            and (self.bin / cli).read_bytes() == self._launcher(cli).encode()
            and (self.folder / f"{cli}.version").read_text().strip() == VERSIONS[cli]
            and not (self.folder / f"{cli}.logged-out").exists()
        )

    def use_sandbox_of(self, package):
        """`codex sandbox` goes to the real Codex that is installed there."""
        (self.folder / "sandbox").symlink_to(package)

    def remove(self, cli):
        (self.bin / cli).unlink()

    def logged_out(self, cli, out=True):
        marker = self.folder / f"{cli}.logged-out"
        if out:
            marker.touch()
        else:
            marker.unlink(missing_ok=True)

    def answer(self, phase, *replies):
        """Replace this phase's replies. They are given in order, and the last one from then on."""
        assert phase in DEFAULT_ANSWERS and replies
        self._write(phase, [_encoded(reply) for reply in replies])

    def release(self):
        """Let every call that is now held go on."""
        self._write("releases", len(self.calls))

    @property
    def calls(self):
        files = sorted(self.folder.glob("calls/*.json"))
        return [Call(**json.loads(file.read_bytes())) for file in files]

    @property
    def cost(self):
        """Dollars that each of Claude's answers costs. One past `--max-budget-usd` is cut off."""
        return json.loads((self.folder / "cost.json").read_bytes())

    @cost.setter
    def cost(self, dollars):
        self._write("cost", dollars)

    def _launcher(self, cli):
        command = shlex.join([sys.executable, "-IS", "-c", LAUNCH, str(self.folder), cli])
        given = {"cli": cli, "folder": self.folder, "recordings": RECORDINGS}
        variables = " ".join(f"{name}={shlex.quote(str(value))}" for name, value in given.items())
        checks = (SUPPORT / "cli_checks.sh").read_text()
        return f'#!/bin/sh\n{variables}\n{checks}\nexec {command} "$@"\n'

    def _write(self, name, value):
        with (self.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            draft = self.folder / "script.tmp"
            draft.write_text(json.dumps(value))
            draft.replace(self.folder / f"{name}.json")


def _encoded(reply):
    match reply:
        case Recording(name, edits):
            assert any(RECORDINGS.glob(f"{name}.*")), f"no recording is called {name}"
            return {"recording": name, "edits": edits}
        case Slow(seconds, answer):
            return _encoded(answer) | {"delay": seconds}
        case Held(answer, cost):
            return _encoded(answer) | {"held": True, "cost_so_far": cost}
        case OnExtraUsage(reset, answer):
            return _encoded(answer) | {"extra_usage_until": int(reset.timestamp())}
        case Writing(files, answer):
            return _encoded(answer) | {"files": files}
        case OverBudget(cost):
            return {"works": True, "over_budget": cost}
        case AfterWork(recording):
            return _encoded(recording) | {"works": True}
    return {"answer": reply}
