"""What launchd and systemd have in common."""

import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from ploomy.errors import PloomyError
from ploomy.settings import ploomy_home

RESTART_SECONDS = 30
STOP_SECONDS = 30


def output_file() -> Path:
    """What the service's latest start printed, which is nothing unless it stopped."""
    return ploomy_home() / "service.out"


def command() -> list[str]:
    # The shell empties the file at each start, and so bounds it even if Python cannot start.
    redirected = ["/bin/sh", "-c", 'exec "$@" >"$0" 2>&1', str(output_file())]
    return [*redirected, sys.executable, "-P", "-m", "ploomy", "service", "run"]


class Manager(ABC):
    program: tuple[str, ...]
    remedy: str
    stay_stopped: int
    """The exit status after which the service is not started again."""

    @property
    @abstractmethod
    def file(self) -> Path: ...

    @abstractmethod
    def install(self, environment: dict[str, str]) -> None:
        """Start at every login, and afresh now."""

    @abstractmethod
    def restart(self) -> None: ...

    @abstractmethod
    def uninstall(self) -> None: ...

    @abstractmethod
    def is_running(self) -> bool: ...

    def _ask(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                [*self.program, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=RESTART_SECONDS + STOP_SECONDS + 30,
            )
        except FileNotFoundError:
            raise PloomyError(f"{self.program[0]} is not on PATH.", self.remedy) from None
        except subprocess.TimeoutExpired:
            raise PloomyError(f"{self.program[0]} does not answer.", self.remedy) from None

    def _tell(self, *arguments: str) -> None:
        if (done := self._ask(*arguments)).returncode:
            said = " ".join((done.stderr or done.stdout).split()) or f"status {done.returncode}"
            raise PloomyError(f"`{self.program[0]} {arguments[0]}` failed: {said}", self.remedy)
