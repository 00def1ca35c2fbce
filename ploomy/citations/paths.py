"""The paths of one commit: which exist, and which are near a wrong one."""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from functools import cached_property

_NEIGHBOURS = 6


def parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def leaves_the_checkout(path: str) -> bool:
    parts = path.replace("\\", "/").lower().split("/")
    return parts[0] in ("", "~") or parts[0].endswith(":") or ".." in parts or ".git" in parts


def extension(path: str) -> str:
    stem, _, ending = path.rpartition("/")[2].rpartition(".")
    return ending if stem else ""


class Paths:
    def __init__(
        self, files: Collection[str], submodules: Collection[str] = (), links: Collection[str] = ()
    ) -> None:
        self.files = files
        self.submodules = submodules
        self.links = links
        self.folders = {"."}
        for file in files:
            for folder in parents(file):
                if folder in self.folders:
                    break
                self.folders.add(folder)

    def __contains__(self, path: str) -> bool:
        return path in self.files or path in self.folders

    def in_submodule(self, path: str) -> bool:
        return any(parent in self.submodules for parent in parents(path))

    def behind_link(self, path: str) -> bool:
        return any(parent in self.links for parent in parents(path))

    def nearest(self, path: str) -> tuple[str, ...]:
        """Up to three real paths like this one, the likeliest first.

        A slip leaves the start or the end of a path intact, so only its neighbours in those two
        orders are compared, however many files there are.
        """
        name = path.rpartition("/")[2]
        same_start = _around(self._forwards, path)
        same_end = [other[::-1] for other in _around(self._backwards, path[::-1])]
        moved = (f"{folder}/{name}" for other in same_start for folder in parents(other))
        candidates = {*same_start, *same_end, *(other for other in moved if other in self)}
        wanted, wanted_name = _pairs(path), _pairs(name)

        def likeness(other: str) -> float:
            names = _overlap(wanted_name, _pairs(other.rpartition("/")[2]))
            return (_overlap(wanted, _pairs(other)) + names) / 2

        ranked = sorted((-likeness(other), other) for other in candidates)
        return tuple(other for score, other in ranked[:3] if -score >= 0.4)

    def holds_or_ends_with(self, path: str) -> bool:
        """In a monorepo, prose often gives a path from its package's folder."""
        ending = f"/{path}"[::-1]
        alike = _around(self._backwards, ending)
        return path in self or any(other.startswith(ending) for other in alike)

    @cached_property
    def _forwards(self) -> list[str]:
        return sorted([*self.files, *self.folders - {"."}], key=str.lower)

    @cached_property
    def _backwards(self) -> list[str]:
        return sorted((path[::-1] for path in (*self.files, *self.folders)), key=str.lower)

    @cached_property
    def extensions(self) -> set[str]:
        return {found for found in set(map(extension, self.files)) if found[:1].isalpha()}


def _around(ordered: list[str], path: str) -> list[str]:
    at = bisect_left(ordered, path.lower(), key=str.lower)
    return ordered[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS]


def _pairs(text: str) -> set[str]:
    padded = f"/{text.lower()}/"
    return {padded[at : at + 2] for at in range(len(padded) - 1)}


def _overlap(one: set[str], other: set[str]) -> float:
    return 2 * len(one & other) / (len(one) + len(other))
