"""Handing the terminal to the user's pager or editor."""

import signal
import subprocess
from collections.abc import Mapping


def run_in_foreground(
    command: str, stdin: bytes | None = None, environment: Mapping[str, str] | None = None
) -> int:
    """Its exit status. Ctrl-C is that program's own key meanwhile."""
    before = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        # Without the trap, the shell would end at a Ctrl-C that the program outlives.
        line = f"trap : INT; {command}"
        return subprocess.run(
            line, shell=True, input=stdin, env=environment, check=False
        ).returncode
    finally:
        signal.signal(signal.SIGINT, before)
