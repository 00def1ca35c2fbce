"""Turns someone's work into what a reviewer gets: a commit to read, and a patch for each file.

It works in a bare repository of ours, so nothing that the work configures is run or obeyed.
"""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from ploomy.checkouts.denied import Reader, denied_in, trailer
from ploomy.checkouts.deny_rules import Denial
from ploomy.checkouts.git import Git
from ploomy.checkouts.snapshots import SIGNATURE
from ploomy.model.jobs import Difference

MAX_DIFFED_BYTES = 2_000_000

# Letter case is ignored, as it is by the file system of a Mac.
_INSTRUCTIONS = re.compile(
    r"(?:^|/)(?:(?:agents|claude|contributing)(?:\.override|\.local)?\.md"
    r"|\.claude|\.codex|\.agents|\.mcp\.json|\.github/ploomy\.toml|\.plans/[^/]+\.plan\.md)(?:/|$)"
)
_SUBMODULE, _ABSENT = "160000", "000000"


class _Changed(NamedTuple):
    old_mode: str
    new_mode: str
    old: str
    new: str
    path: str


async def compare(
    git: Git, repository: Path, base: str, work: str, denial: Denial, *tips: str
) -> Difference:
    """In its commit, files that instruct an agent are as at `base`. The patches show the work's.

    A file that is denied at `base`, in the work or at any of `tips` has no patch.
    """
    index = repository / "ploomy-index"
    git = replace(git, environment={**git.environment, **SIGNATURE, "GIT_INDEX_FILE": str(index)})
    git = git.configured({"core.quotePath": "false"})

    async def run(*arguments: str, stdin: str = "") -> bytes:
        return await git.run(f"--git-dir={repository}", *arguments, stdin=os.fsencode(stdin))

    changed = list(_changes(await run("diff-tree", "-r", "-z", base, work)))
    blobs = "".join(f"{each.old}\n{each.new}\n" for each in changed)
    sizes = _sizes(await run("cat-file", "--batch-check", stdin=blobs))
    small = {blob for blob, size in sizes.items() if size <= MAX_DIFFED_BYTES}
    skipped = [each.path for each in changed if not _can_be_diffed(each, small)]
    read = partial(git.run, f"--git-dir={repository}")
    before = await denied_in(read, denial, base, work, *tips)
    denied = {*before, *await denied_in(read, denial, work, base, *tips)}
    if before:
        copied = {blob for blob in before.values() if sizes.get(blob)}
        denied |= {each.path for each in changed if each.new in copied}
        denied |= {new for old, new in await _renames(read, base, work, skipped) if old in before}
    withheld = [each.path for each in changed if each.path in denied]
    restored = "".join(
        f"{each.old_mode if each.old in sizes else _ABSENT} {each.old}\t{each.path}\0"
        for each in changed
        if _INSTRUCTIONS.search(each.path.casefold())
    )
    for leftover in repository.glob(f"{index.name}*"):
        leftover.unlink()
    await run("read-tree", work)
    await run("update-index", "-z", "--index-info", stdin=restored)
    tree = (await run("write-tree", "--missing-ok")).decode().strip()
    commit = (await run("commit-tree", tree, stdin=f"The work{trailer(denied)}\n")).decode().strip()

    submodules = [each.path for each in changed if each.new_mode == _SUBMODULE]
    others = _all_but([*skipped, *withheld])
    diff = (await run("diff-tree", "-p", "-M", base, work, "--", *others)).decode(errors="replace")
    patches = {_text(path): "" for path in skipped if path not in denied}
    for patch in filter(None, re.split(r"(?m)^(?=diff --git )", diff)):
        path = re.sub(r'^.* "?b/|"$', "", patch.partition("\n")[0])
        patches[path] = patches.get(path, "") + patch
    return Difference(commit, patches, tuple(map(_text, (*submodules, *withheld))))


async def _renames(read: Reader, base: str, work: str, skipped: list[str]) -> list[tuple[str, str]]:
    options = ("-r", "-z", "-M", "-l0", "--name-status", "--diff-filter=R")
    listed = await read("diff-tree", *options, base, work, "--", *_all_but(skipped))
    fields = os.fsdecode(listed).split("\0")[:-1]
    return list(zip(fields[1::3], fields[2::3], strict=True))


def _all_but(paths: list[str]) -> list[str]:
    return [f":(exclude,literal){path}" for path in paths]


def _changes(listing: bytes) -> Iterator[_Changed]:
    fields = os.fsdecode(listing).split("\0")[:-1]
    for about, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = about.removeprefix(":").split(" ")
        yield _Changed(old_mode, new_mode, old, new, path)


def _sizes(headers: bytes) -> dict[str, int]:
    """A partial clone lacks the contents of files that were never checked out."""
    found = (line.split() for line in headers.decode().splitlines())
    return {blob: int(size) for blob, *_, size in found if size.isdigit()}


def _can_be_diffed(changed: _Changed, small: Collection[str]) -> bool:
    sides = ((changed.old_mode, changed.old), (changed.new_mode, changed.new))
    return all(mode in (_ABSENT, _SUBMODULE) or blob in small for mode, blob in sides)


def _text(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")
