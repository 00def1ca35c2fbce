"""Reading a commit from git's objects, where no link can lead anywhere."""

import asyncio
from collections.abc import Collection, Mapping
from io import BytesIO

from ploomy.checkouts.clone import Clone
from ploomy.checkouts.git import GitFailed

MAX_SEARCHED_BYTES = 5_000_000


async def read_tree(clone: Clone, commit: str) -> tuple[dict[str, str], set[str]]:
    """Each path's object, and the paths that are submodules."""
    return await asyncio.to_thread(_parse_tree, await clone.read("ls-tree", "-r", "-z", commit))


async def read_files(clone: Clone, blobs: Mapping[str, str]) -> dict[str, str]:
    """The text at each path, except where it is too large to search."""
    if not blobs:
        return {}
    small = []
    for header in (await _cat(clone, "--batch-check", set(blobs.values()))).splitlines():
        blob, size = _parse_header(header)
        if size <= MAX_SEARCHED_BYTES:
            small.append(blob)
    batch = BytesIO(await _cat(clone, "--batch", small))
    texts = {}
    while header := batch.readline():
        blob, size = _parse_header(header)
        texts[blob] = batch.read(size + 1)[:-1].decode(errors="replace")
    return {path: texts[blob] for path, blob in blobs.items() if blob in texts}


async def _cat(clone: Clone, mode: str, blobs: Collection[str]) -> bytes:
    return await clone.read("cat-file", mode, stdin="".join(f"{b}\n" for b in blobs).encode())


def _parse_header(header: bytes) -> tuple[str, int]:
    blob, *_, size = header.decode().split()
    if not size.isdigit():
        raise GitFailed(f"The clone has lost object {blob}.")
    return blob, int(size)


def _parse_tree(listing: bytes) -> tuple[dict[str, str], set[str]]:
    tree, submodules = {}, set()
    for entry in listing.decode(errors="replace").split("\0")[:-1]:
        about, _, path = entry.partition("\t")
        _, kind, tree[path] = about.split(" ")
        if kind == "commit":
            submodules.add(path)
    return tree, submodules
