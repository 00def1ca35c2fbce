"""The service on Linux: a systemd user unit."""

import json
import os
from pathlib import Path

from ploomy.service.manager import RESTART_SECONDS, STOP_SECONDS, Manager, command
from ploomy.service.private import write_private

NAME = "ploomy.service"


class Systemd(Manager):
    program = ("systemctl", "--user")
    remedy = (
        "The service needs a systemd user session: log in as this user, not through su or sudo. "
        "Without systemd, start `ploomy run` from a supervisor of your own."
    )
    stay_stopped = os.EX_CONFIG

    @property
    def file(self) -> Path:
        config = os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
        return Path(config, "systemd", "user", NAME)

    def install(self, environment: dict[str, str]) -> None:
        self._tell("daemon-reload")  # fails, before there is a unit, where there is no systemd
        write_private(self.file, unit(environment).encode())
        self.file.chmod(0o644)  # systemd logs a complaint about any other mode
        self._tell("daemon-reload")
        self._tell("enable", str(self.file))
        self.restart()

    def restart(self) -> None:
        self._tell("restart", NAME)

    def uninstall(self) -> None:
        self._tell("disable", "--now", NAME)
        self.file.unlink()
        self._tell("daemon-reload")
        self._ask("reset-failed", NAME)

    def is_running(self) -> bool:
        return self._ask("is-active", NAME).returncode == 0


def unit(environment: dict[str, str]) -> str:
    start = " ".join(_quoted(word).replace("$", "$$") for word in command())
    variables = " ".join(_quoted(f"{name}={value}") for name, value in environment.items())
    return f"""\
# Written by `ploomy service install`, which replaces it.
[Unit]
Description=Ploomy, which turns labelled GitHub issues into plans
StartLimitIntervalSec=0

[Service]
ExecStart={start}
Environment={variables}
UMask=0077
Restart=on-failure
RestartSec={RESTART_SECONDS}
# A fault that needs a person, or no Python to run.
RestartPreventExitStatus={Systemd.stay_stopped} 126 127
# Ploomy ends its agents itself, after saving what they have done.
KillMode=mixed
TimeoutStopSec={STOP_SECONDS}

[Install]
WantedBy=default.target
"""


def _quoted(text: str) -> str:
    # systemd reads C's escapes inside quotes, and JSON's are among them.
    return json.dumps(text, ensure_ascii=False).replace("%", "%%")
