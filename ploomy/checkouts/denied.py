"""The files of a commit that no agent may read. They are left out of its worktree."""

import asyncio
import json
import os
import re
from collections.abc import Awaitable, Callable, Collection, Iterable
from io import BytesIO

from ploomy.checkouts.deny_rules import Denial, Rules, rules_in
from ploomy.claude_settings import PROJECT_SETTINGS, settings_in

Reader = Callable[..., Awaitable[bytes]]
"""Runs git in the repository that has the commit."""

_HAS_SETTINGS = re.compile(r"(?:(.*)/)?\.claude(?:/settings(?:\.local)?\.json)?", re.IGNORECASE)
_TRAILER = "Denied: "


async def denied_in(read: Reader, denial: Denial, commit: str, *others: str) -> dict[str, str]:
    """Each denied path with its object, by the commit's own rules and by those of `others`."""
    tree = await _tree(read, commit)
    rules = await _project_rules(read, denial.home, commit, tree)
    for other in others:
        rules += await _project_rules(read, denial.home, other, await _tree(read, other))
    denied = await asyncio.to_thread(denial.among, tree, rules)
    last_line = (await read("cat-file", "commit", commit)).rstrip().rpartition(b"\n")[2]
    if last_line.startswith(_TRAILER.encode()):
        denied |= {path for path in tree if json.dumps(path).encode() in last_line}
    return {path: tree[path] for path in sorted(denied)}


def trailer(denied: Collection[str]) -> str:
    """Ends the message of a commit of ours, so that other commits' rules hold in it too."""
    return f"\n\n{_TRAILER}{json.dumps(sorted(denied))}" if denied else ""


async def _tree(read: Reader, commit: str) -> dict[str, str]:
    listed = os.fsdecode(await read("ls-tree", "-r", "-z", commit)).split("\0")[:-1]
    entries = (entry.partition("\t") for entry in listed)
    return {path: about.split()[2] for about, _, path in entries if " blob " in about}


async def _project_rules(read: Reader, home: str, commit: str, paths: Iterable[str]) -> list[Rules]:
    """Those of every folder that has settings, which may lie behind a symbolic link."""
    projects = {found[1] or "" for path in paths if (found := _HAS_SETTINGS.fullmatch(path))}
    files = [(project, name) for project in sorted(projects) for name in PROJECT_SETTINGS]
    if not files:
        return []
    asked = "".join(f"{commit}:{f'{project}/{name}'.lstrip('/')}\n" for project, name in files)
    answers = BytesIO(
        await read("cat-file", "--batch", "--follow-symlinks", stdin=os.fsencode(asked))
    )
    rules = []
    for project, _ in files:
        if (size := answers.readline().split()[-1]).isdigit():
            rules += rules_in(settings_in(answers.read(int(size) + 1)), home, project)
    return rules
