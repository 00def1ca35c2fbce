"""What stands on PATH in a CLI's place, where a version manager or pnpm installed it.

A run calls the CLI itself. In a checkout, a shim would obey that repository's `.tool-versions`,
and Codex's sandbox must be told where Codex's own files are.
"""

import re
from pathlib import Path

MANAGERS_VARIABLES = (
    *("ASDF_*DIR", "MISE_*_DIR", "VOLTA_HOME", "NODENV_ROOT"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME"),
)

_CALLS_MANAGER = re.compile(r'(?m)^exec "?((?:/[^"\n]*/)?(?:asdf|nodenv))"? exec ')
_CALLS_SCRIPT = re.compile(r'(?m)^\s*exec .*"\$basedir/([^"\n]+)" +"\$@"')


def manager_of(shim: Path) -> str | None:
    """The program whose `which` tells what this shim would run."""
    target = shim.resolve()
    if target.name == "mise":
        return str(target)
    if target.name == "volta-shim":
        return str(target.with_name("volta"))
    return found[1] if (found := _CALLS_MANAGER.search(_start_of(shim))) else None


def unwrapped(program: Path) -> Path:
    """pnpm installs a shell script where npm makes a link."""
    found = _CALLS_SCRIPT.search(_start_of(program))
    return ((program.parent / found[1]) if found else program).resolve()


def _start_of(program: Path) -> str:
    with program.open(encoding="utf-8", errors="replace") as file:
        return file.read(16_384)
