"""A coding agent may run `ploomy` in its sandbox. Then an error also says what to allow."""

import os
import socket
from pathlib import Path

_NEEDS = "Ploomy needs the network, writes to ~/.ploomy, and starts agents of its own."
_IN_CLAUDE = (
    f"This ran in Claude Code's sandbox. {_NEEDS}\n"
    "Ask the user to let it run outside: this once, or with "
    '"sandbox": {"excludedCommands": ["ploomy *"]} in ~/.claude/settings.json.'
)
_IN_CODEX = (
    f"This ran in Codex's sandbox. {_NEEDS}\n"
    "Ask the user to let it run outside: this once, or with "
    'prefix_rule(pattern=["ploomy"], decision="allow") in ~/.codex/rules/default.rules.'
)


def what_to_allow() -> str:
    """Empty outside a sandbox."""
    if os.environ.get("CLAUDECODE") and os.environ.get("SANDBOX_RUNTIME"):
        return _IN_CLAUDE
    # On Linux, Codex has no variable that says whether a command is in its sandbox.
    is_confined = has_no_network() or not os.access(Path.home(), os.W_OK)
    return _IN_CODEX if os.environ.get("CODEX_THREAD_ID") and is_confined else ""


def has_no_network() -> bool:
    """Codex then refuses every socket, even the one that wakes asyncio, so we would hang."""
    if not os.environ.get("CODEX_SANDBOX_NETWORK_DISABLED"):
        return False
    try:  # A command that was let out of the sandbox may still have the variable.
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
    except PermissionError:
        return True
    return False
