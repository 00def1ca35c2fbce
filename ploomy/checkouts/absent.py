"""Saying what a checkout lacks: submodules, Git LFS files, and files that a rule denies."""

import re
from collections.abc import Collection

MAX_NAMED = 10
# Anything else could break out of its backticks, or swamp the sentence.
_NAMEABLE = re.compile(r"[^`]{1,200}")


def what_is_absent(
    submodules: Collection[str], pointers: Collection[str], denied: Collection[str] = ()
) -> tuple[str, ...]:
    kinds = (
        ("Submodules are not fetched, so these folders are empty", submodules),
        ("Git LFS files are not fetched, so these hold only a pointer", pointers),
        ("Claude's settings deny reading these, so they were not read", denied),
    )
    return tuple(f"{lack}: {_listed(paths)}." for lack, paths in kinds if paths)


def _listed(paths: Collection[str]) -> str:
    nameable = sorted(path for path in paths if path.isprintable() and _NAMEABLE.fullmatch(path))
    named = ", ".join(f"`{path}`" for path in nameable[:MAX_NAMED])
    if not (rest := len(paths) - len(nameable[:MAX_NAMED])):
        return named
    return f"{named} and {rest:,} more" if named else f"{rest:,} in all"
