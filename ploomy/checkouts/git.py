"""Running git with a deadline, no prompt, and none of the user's programs."""

import asyncio
import errno
import os
import re
import shutil
import signal
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from ploomy.errors import PloomyError

DEADLINE_SECONDS = 1800

_PASSED_ON = re.compile(
    r"PATH|TMPDIR|DEVELOPER_DIR|GIT_EXEC_PATH|(?i:(https?|all|no)_proxy)"
    r"|SSL_CERT_(FILE|DIR)|CURL_CA_BUNDLE|GIT_(PROXY_)?SSL_(CAINFO|CAPATH|CERT|KEY)"
)
_FINDS_USER_CONFIG = re.compile(
    r"HOME|XDG_CONFIG_HOME|SUDO_UID|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|(KEY|VALUE)_\d+)"
)
# Ploomy's own secrets, and what would point git at another repository.
_KEPT_FROM_DOWNLOADS = re.compile(
    r"PLANNER_.*|GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY)"
)
_ALWAYS = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
}
# No home also means no ~/.netrc, and no attributes or ignore file of the user's.
_ISOLATED = {
    "HOME": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_ALLOW_PROTOCOL": "file:http:https",
}
_NO_PROGRAMS = {"core.hooksPath": os.devnull, "core.fsmonitor": "false"}

_DISK_FULL = re.compile(r"(?im)^(?!remote:).*(no space left|quota exceeded|out of diskspace)")
_GONE = re.compile(r"not our ref|unadvertised object|couldn't find remote ref")
_UNREACHABLE = re.compile(
    r"unable to access|Authentication failed|could not read (Username|Password)|RPC failed"
    r"|early EOF|unexpected disconnect|hung up unexpectedly|expected flush|is this a git repos"
    r"|[Rr]epository ('.*' )?not found|dumb http|invalid server response|protocol error"
)


class Unreachable(Exception):
    """The network, the server or the token let us down. Try again later."""


class CommitGone(Exception):
    """The remote no longer has the commit."""


class GitFailed(Exception):
    """Git failed in a way that waiting will not mend."""


@dataclass(frozen=True, repr=False)
class Git:
    environment: Mapping[str, str]
    config: Mapping[str, str] = field(default_factory=dict)
    secrets: tuple[str, ...] = ()
    online: bool = False
    # Git inherits these, so a lock stays held while a git that outlived us is still writing.
    locks: tuple[int, ...] = ()

    @classmethod
    def isolated(cls, environment: Mapping[str, str]) -> Self:
        """A git that reads no configuration of the user's or the system's."""
        return cls(_only(_PASSED_ON, environment) | _ISOLATED)

    @classmethod
    def as_user(cls, environment: Mapping[str, str]) -> Self:
        """A git that reads the user's configuration. For questions only."""
        return cls(_only(_PASSED_ON, environment) | _only(_FINDS_USER_CONFIG, environment))

    @classmethod
    def downloading(cls, environment: Mapping[str, str]) -> Self:
        """The user's git with their sign-in, which may fetch what a partial clone lacks."""
        theirs = {n: v for n, v in environment.items() if not _KEPT_FROM_DOWNLOADS.fullmatch(n)}
        config = {"gc.auto": "0", "maintenance.auto": "false"}
        return cls({"GIT_NO_LAZY_FETCH": "0", **theirs}, config)

    @property
    def program(self) -> str | None:
        return shutil.which("git", path=self.environment.get("PATH"))

    def require_installed(self) -> None:
        if not self.program:
            cause = "git is not installed, or is not on PATH."
            raise PloomyError(cause, "Install git 2.31 or later.")

    def configured(self, config: Mapping[str, str]) -> Self:
        return replace(self, config={**self.config, **config})

    async def settings(self, pattern: str, folder: Path = Path("/")) -> dict[str, str]:
        """The configuration whose names match, as seen from a folder."""
        listed = os.fsdecode(await self.run("-C", folder, "config", "--list", "-z"))
        entries = (entry.partition("\n") for entry in listed.split("\0"))
        return {name: value for name, _, value in entries if re.fullmatch(pattern, name)}

    async def succeeds(self, *arguments: str | Path) -> bool:
        try:
            await self.run(*arguments)
        except GitFailed:
            return False
        return True

    async def run(self, *arguments: str | Path, stdin: bytes = b"") -> bytes:
        if not (program := self.program):
            raise GitFailed("git is not installed, or is not on PATH.")
        process = await asyncio.create_subprocess_exec(
            program,
            *arguments,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            cwd="/",
            env=self._variables(),
            pass_fds=self.locks,
            start_new_session=True,
        )
        try:
            async with asyncio.timeout(DEADLINE_SECONDS):
                output, errors = await process.communicate(stdin)
        except (TimeoutError, asyncio.CancelledError) as stop:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.communicate()
            if isinstance(stop, TimeoutError):
                raise Unreachable(f"git did not finish in {DEADLINE_SECONDS} s.") from None
            raise
        if process.returncode:
            raise self._failure(errors.decode(errors="replace"))
        return output

    def _variables(self) -> dict[str, str]:
        # Configuration travels in the environment, which other users cannot list as they can argv.
        config = {**_NO_PROGRAMS, **self.config}
        theirs = self.environment.get("GIT_CONFIG_COUNT", "")
        first = int(theirs) if theirs.isdecimal() else 0  # ours come last, and so win
        variables = {"GIT_NO_LAZY_FETCH": "1", **self.environment, **_ALWAYS}
        variables["GIT_CONFIG_COUNT"] = str(first + len(config))
        for number, (name, value) in enumerate(config.items(), first):
            variables |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
        return variables

    def _failure(self, errors: str) -> Exception:
        for secret in self.secrets:
            errors = errors.replace(secret, "[redacted]")
        errors = re.sub(r"(?<=://)[^/\s]+@", "", errors)
        message = " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", errors).split())[-500:]
        if _DISK_FULL.search(errors):
            return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if _GONE.search(errors):
            return CommitGone(message)
        if self.online and _UNREACHABLE.search(errors):
            return Unreachable(message)
        return GitFailed(message or "git failed and gave no reason.")


def _only(names: re.Pattern[str], environment: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in environment.items() if names.fullmatch(name)}
