"""Looking at the user's own checkout, without changing it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ploomy.checkouts.git import Git, GitFailed
from ploomy.errors import PloomyError

OWNER_AND_NAME = re.compile(
    r"(?:(?!file:)[\w+]+://[^/]+/|[^/:]+:(?!//))(?:.*/)?([\w.-]+/[\w.-]+?)(?:\.git)?/*"
)


@dataclass(frozen=True)
class LocalCheckout:
    root: Path
    commit: str
    branch: str | None
    origin: str | None
    objects: Path
    changed: tuple[str, ...] = ()  # tracked files that differ from the commit
    dropped: tuple[str, ...] = ()  # taken out of the index, though they may still be on disk
    untracked: tuple[str, ...] = ()
    subfolder: str = ""  # that the user is in


async def local_checkout(folder: Path, environment: Mapping[str, str]) -> LocalCheckout:
    git = Git.as_user(environment)
    git.require_installed()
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


async def at_ref(
    checkout: LocalCheckout, ref: str, environment: Mapping[str, str]
) -> LocalCheckout | None:
    """The checkout as if it stood, clean, on that commit or branch. None if it has no such one."""
    try:
        found = await Git.as_user(environment).run(
            "-C", checkout.root, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"
        )
    except GitFailed:
        return None
    commit = found.decode().strip()
    branch = None if commit.startswith(ref) else ref
    return LocalCheckout(
        checkout.root,
        commit,
        branch,
        checkout.origin,
        checkout.objects,
        subfolder=checkout.subfolder,
    )


async def changed_in_submodules(
    checkout: LocalCheckout, environment: Mapping[str, str]
) -> list[str]:
    """Each is asked by itself, since `git status` would run a submodule's own filters."""
    listed = await Git.as_user(environment).run("-C", checkout.root, "ls-files", "--stage", "-z")
    entries = (each.partition("\t") for each in os.fsdecode(listed).split("\0"))
    found: list[str] = []
    for path in (path for about, _, path in entries if about.startswith("160000")):
        if (checkout.root / path / ".git").exists():
            inner = await local_checkout(checkout.root / path, environment)
            if inner.root == checkout.root / path:
                deeper = await changed_in_submodules(inner, environment)
                paths = (*inner.changed, *inner.dropped, *inner.untracked, *deeper)
                found += (f"{path}/{each}" for each in paths)
    return found


async def without_programs(git: Git, folder: Path) -> Git:
    """To compare or store a touched file, git would run its filter, and LFS writes when it runs."""
    return git.configured(dict.fromkeys(await git.settings(r"filter\..+", folder), ""))


async def file_at_head(checkout: LocalCheckout, path: str, environment: Mapping[str, str]) -> bytes:
    """Empty where there is no such file."""
    try:
        blob = f"{checkout.commit}:{path}"
        return await Git.as_user(environment).run("-C", checkout.root, "cat-file", "blob", blob)
    except GitFailed:
        return b""


def _text(name: str) -> str:
    return name.encode(errors="replace").decode()


async def _inspect(git: Git, folder: Path) -> LocalCheckout:
    async def ask(*question: str) -> str:
        return os.fsdecode(await git.run("-C", folder, *question)).removesuffix("\n")

    root = Path(await ask("rev-parse", "--show-toplevel"))
    if str(root) != _text(str(root)):
        raise PloomyError(f"The path {_text(str(root))} is not UTF-8.", "Rename that folder.")
    objects = await ask("rev-parse", "--path-format=absolute", "--git-path", "objects")
    url = (await git.settings(r"remote\.origin\.url", folder)).get("remote.origin.url", "")
    origin, git = OWNER_AND_NAME.fullmatch(url), await without_programs(git, folder)
    listed = await git.run(
        "-C", root, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind",
        "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty",
    )  # fmt: skip
    status = os.fsdecode(listed).split("\0")[:-1]
    head = dict(each[9:].split(" ", 1) for each in status if each.startswith("# branch."))
    # An ordinary entry has eight fields before its path, and a conflict ten.
    tracked = [each.split(" ", 8 if each[0] == "1" else 10) for each in status if each[0] in "1u"]
    if head["oid"] == "(initial)":
        raise PloomyError(f"{root} has no commit yet.", "Commit the code, then ask for a plan.")
    return LocalCheckout(
        root=root,
        commit=head["oid"],
        branch=None if head["head"] == "(detached)" else _text(head["head"]),
        origin=origin[1] if origin else None,
        objects=Path(objects),
        subfolder=_text(await ask("rev-parse", "--show-prefix")).rstrip("/"),
        changed=tuple(each[-1] for each in tracked if each[1] != "D."),
        dropped=tuple(each[-1] for each in tracked if each[1] == "D."),
        untracked=tuple(each[2:] for each in status if each[0] == "?"),
    )
