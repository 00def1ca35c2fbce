"""Reading a commit from git's objects, where no link can lead anywhere."""

import asyncio
from collections.abc import Collection, Mapping
from io import BytesIO

from ploomy.checkouts.clone import Clone
from ploomy.checkouts.git import GitFailed
from ploomy.citations.pointers import POINTER_BYTES, is_pointer
from ploomy.citations.symbols import MAX_SEARCHED_BYTES

SEARCHED_BYTES = range(MAX_SEARCHED_BYTES)


async def read_tree(clone: Clone, commit: str) -> tuple[dict[str, str], set[str], set[str]]:
    """Each path's object, the paths that are submodules, and those that are symbolic links."""
    return await asyncio.to_thread(_parse_tree, await clone.read("ls-tree", "-r", "-z", commit))


async def read_files(
    clone: Clone, blobs: Mapping[str, str], sizes: range = SEARCHED_BYTES
) -> dict[str, str]:
    """The text at each path whose size is among `sizes`."""
    if not blobs:
        return {}
    headers = await _cat(clone, "--batch-check", set(blobs.values()))
    wanted = await asyncio.to_thread(_of_size, headers, sizes)
    texts = await asyncio.to_thread(_parse_batch, await _cat(clone, "--batch", wanted))
    return {path: texts[blob] for path, blob in blobs.items() if blob in texts}


async def find_pointers(clone: Clone, blobs: Mapping[str, str]) -> list[str]:
    """The paths that hold a Git LFS pointer. Only files of a pointer's size are read."""
    texts = await read_files(clone, blobs, POINTER_BYTES)
    return [path for path, text in texts.items() if is_pointer(text)]


async def _cat(clone: Clone, mode: str, blobs: Collection[str]) -> bytes:
    listed = "".join(f"{blob}\n" for blob in blobs).encode()
    return await clone.read("cat-file", mode, "--buffer", stdin=listed)


def _of_size(headers: bytes, sizes: range) -> list[str]:
    return [blob for blob, size in map(_parse_header, headers.splitlines()) if size in sizes]


def _parse_batch(output: bytes) -> dict[str, str]:
    batch, texts = BytesIO(output), {}
    while header := batch.readline():
        blob, size = _parse_header(header)
        texts[blob] = batch.read(size + 1)[:-1].decode(errors="replace")
    return texts


def _parse_header(header: bytes) -> tuple[str, int]:
    blob, *_, size = header.decode().split()
    if not size.isdigit():
        raise GitFailed(f"The clone has lost object {blob}.")
    return blob, int(size)


def _parse_tree(listing: bytes) -> tuple[dict[str, str], set[str], set[str]]:
    tree, submodules, links = {}, set(), set()
    for entry in listing.decode(errors="replace").split("\0")[:-1]:
        about, _, path = entry.partition("\t")
        mode, kind, tree[path] = about.split(" ")
        if kind == "commit":
            submodules.add(path)
        elif mode == "120000":
            links.add(path)
    return tree, submodules, links
