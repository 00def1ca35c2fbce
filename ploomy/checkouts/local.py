"""Looking at the user's own checkout, without changing it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ploomy.checkouts.git import Git, GitFailed
from ploomy.errors import PloomyError

_OWNER_AND_NAME = re.compile(
    r"(?:(?!file:)[\w+]+://[^/]+/|[^/:]+:(?!//))(?:.*/)?([\w.-]+/[\w.-]+?)(?:\.git)?/*"
)


@dataclass(frozen=True)
class LocalCheckout:
    root: Path
    commit: str
    branch: str | None
    origin: str | None
    has_changes: bool


async def local_checkout(folder: Path, environment: Mapping[str, str]) -> LocalCheckout:
    git = Git.as_user(environment)
    if not git.program:
        raise PloomyError("git is not installed, or is not on PATH.", "Install git 2.31 or later.")
    try:
        return await _inspect(git, folder.absolute())
    except GitFailed as error:
        if re.search("not a git repository|must be run in a work tree", str(error)):
            raise PloomyError(
                f"{folder.absolute()} is not in a git checkout.",
                "Run this in the repository that you want a plan for.",
            ) from None
        raise PloomyError(
            f"git cannot read {folder.absolute()}: {error}", "Make `git status` work there first."
        ) from None


async def file_at_head(checkout: LocalCheckout, path: str, environment: Mapping[str, str]) -> bytes:
    """Empty where there is no such file."""
    try:
        blob = f"{checkout.commit}:{path}"
        return await Git.as_user(environment).run("-C", checkout.root, "cat-file", "blob", blob)
    except GitFailed:
        return b""


async def _inspect(git: Git, folder: Path) -> LocalCheckout:
    async def ask(*question: str) -> str:
        return os.fsdecode(await git.run("-C", folder, *question)).removesuffix("\n")

    root = Path(await ask("rev-parse", "--show-toplevel"))
    settings = await git.settings(r"remote\.origin\.url|filter\..+", folder)
    origin = _OWNER_AND_NAME.fullmatch(settings.pop("remote.origin.url", ""))
    # To compare a touched file, git would run its filter, and LFS writes when it runs.
    # Without it such a file counts as changed, which costs only a needless notice.
    git = git.configured(dict.fromkeys(settings, ""))
    status = await ask(
        "status", "--porcelain=v2", "--branch", "--no-ahead-behind",
        "--untracked-files=normal", "--ignore-submodules=dirty",
    )  # fmt: skip
    head = dict(re.findall(r"(?m)^# branch\.(\w+) (.*)$", status))
    if head["oid"] == "(initial)":
        raise PloomyError(f"{root} has no commit yet.", "Commit the code, then ask for a plan.")
    return LocalCheckout(
        root=root,
        commit=head["oid"],
        branch=None if head["head"] == "(detached)" else head["head"],
        origin=origin[1] if origin else None,
        has_changes=re.search(r"(?m)^[^#]", status) is not None,
    )
