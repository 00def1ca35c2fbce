"""Partial clones, which download a commit's folders and files only when they are needed."""

import os
import re
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from ploomy.checkouts.denied import denied_in
from ploomy.checkouts.deny_rules import Denial
from ploomy.checkouts.git import CommitGone, Git, GitFailed, Unreachable
from ploomy.checkouts.local import LocalCheckout
from ploomy.errors import PloomyError
from ploomy.text.repo_config import CONFIG_PATH

# These set the caps and what the agents may read, so a sparse checkout needs them too.
_SETTINGS = re.compile(rf"{re.escape(CONFIG_PATH)}|(.*/)?\.claude(/settings.*\.json)?", re.I)


class Entry(NamedTuple):
    mode: str
    blob: str
    path: str


async def download(checkout: LocalCheckout, commit: str, environment: Mapping[str, str]) -> None:
    """Fetches what `git checkout` of that commit would: nothing outside a sparse checkout."""
    git = Git.downloading(environment)
    if not (remote := await _promisor(git, checkout)):
        return
    try:
        if not (missing := await missing_files(git, checkout, commit)):
            return
        listed = os.fsdecode(await git.run("-C", checkout.root, "ls-files", "-t", "-z"))
        outside = {each[2:] for each in listed.split("\0") if each.startswith("S ")}
        wanted = {
            each.blob
            for each in missing
            if each.path not in outside or _SETTINGS.fullmatch(each.path)
        }
        if wanted:
            # The command by which git itself fills a partial clone.
            await git.configured({"fetch.negotiationAlgorithm": "noop"}).run(
                "-C", checkout.root, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head",
                "--recurse-submodules=no", "--filter=blob:none", "--stdin", "--", remote,
                stdin="".join(f"{blob}\n" for blob in wanted).encode(),
            )  # fmt: skip
        # Settings may lie behind a symbolic link. Reading them makes git download those too.
        await denied_in(partial(git.run, "-C", checkout.root), Denial((), (), ""), commit)
    except (CommitGone, GitFailed, Unreachable) as error:
        cause = f"This is a partial clone, and git could not download the rest of {commit[:7]}."
        raise PloomyError(f"{cause} {error}", "Make `git fetch` work here first.") from None


async def missing_files(git: Git, checkout: LocalCheckout, commit: str) -> list[Entry]:
    """Those whose contents are not on this machine."""
    if not await _promisor(git, checkout):
        return []
    listed = os.fsdecode(await git.run("-C", checkout.root, "ls-tree", "-r", "-z", commit))
    objects = await git.run(
        "-C", checkout.root, "rev-list", "--objects", "--quiet", "--missing=print",
        f"{commit}^{{tree}}",
    )  # fmt: skip
    missing = {each.removeprefix("?") for each in objects.decode().split()}
    rows = (each.partition("\t") for each in listed.split("\0")[:-1])
    entries = (Entry(about.split()[0], about.split()[2], path) for about, _, path in rows)
    return [each for each in entries if each.blob in missing]


async def _promisor(git: Git, checkout: LocalCheckout) -> str | None:
    """The remote that has what a partial clone lacks."""
    found = await git.settings(r"remote\..+\.promisor|extensions\.partialclone", checkout.root)
    names = (
        name.removeprefix("remote.").removesuffix(".promisor")
        for name, value in found.items()
        if value == "true"
    )
    return found.get("extensions.partialclone") or next(names, None)
