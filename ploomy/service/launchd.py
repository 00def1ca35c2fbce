"""The service on macOS: a LaunchAgent."""

import os
import plistlib
import re
import time
from pathlib import Path

from ploomy.service.manager import RESTART_SECONDS, STOP_SECONDS, Manager, command
from ploomy.service.private import write_private

LABEL = "local.ploomy.daemon"
TYPESCRIPT_LABEL = "com.senna.ploomy"


def plist_of(label: str) -> Path:
    return Path.home() / "Library" / "LaunchAgents" / f"{label}.plist"


class Launchd(Manager):
    program = ("launchctl",)
    remedy = (
        "Be logged in at this Mac's screen, run this without sudo, and allow Ploomy's item (sh) "
        "under Login Items in System Settings."
    )
    stay_stopped = 0  # launchd tells only success from failure

    @property
    def file(self) -> Path:
        return plist_of(LABEL)

    def install(self, environment: dict[str, str]) -> None:
        agent = {
            "Label": LABEL,
            "ProgramArguments": command(),
            "EnvironmentVariables": environment,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": RESTART_SECONDS,
            "ExitTimeOut": STOP_SECONDS,
            # Any other type has launchd throttle the CPU and disk of the agents, which are timed.
            "ProcessType": "Interactive",
            "Umask": 0o077,
        }
        self._unload(LABEL)
        write_private(self.file, plistlib.dumps(agent))
        self._load()

    def restart(self) -> None:
        if self._is_loaded(LABEL):
            self._tell("kickstart", "-k", _target(LABEL))
        else:
            self._load()

    def uninstall(self) -> None:
        self._unload(LABEL)
        self.file.unlink()

    def is_running(self) -> bool:
        return bool(re.search(r"(?m)^\s*pid = \d", self._ask("print", _target(LABEL)).stdout))

    def has_typescript_daemon(self) -> bool:
        return plist_of(TYPESCRIPT_LABEL).exists() or self._is_loaded(TYPESCRIPT_LABEL)

    def retire_typescript_daemon(self) -> None:
        """Its plist is kept, under a name that launchd does not load at the next login."""
        self._unload(TYPESCRIPT_LABEL)
        if (plist := plist_of(TYPESCRIPT_LABEL)).exists():
            plist.replace(f"{plist}.disabled")

    def _load(self) -> None:
        self._ask("enable", _target(LABEL))
        self._tell("bootstrap", _domain(), str(self.file))

    def _unload(self, label: str) -> None:
        if not self._is_loaded(label):
            return
        # `bootout` can return while the job is still ending, and `bootstrap` fails until it has.
        self._ask("bootout", _target(label))
        for _ in range((STOP_SECONDS + 5) * 4):
            if not self._is_loaded(label):
                return
            time.sleep(0.25)
        self._tell("bootout", _target(label))

    def _is_loaded(self, label: str) -> bool:
        return self._ask("print", _target(label)).returncode == 0


def _domain() -> str:
    return f"gui/{os.getuid()}"


def _target(label: str) -> str:
    return f"{_domain()}/{label}"
