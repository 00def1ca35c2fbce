"""Telling a Git LFS pointer, or our own placeholder, from the file that it stands for."""

import re

PLACEHOLDER = "This file exists, but is outside a sparse checkout and has not been downloaded.\n"
# Three short lines, or a few more where LFS extensions are in use.
POINTER_BYTES = range(120, 400)
_POINTER = re.compile(
    r"version https://git-lfs\.github\.com/spec/v1\s++(?:ext-.*+\s++)*+"
    r"oid sha256:\w{64}\s++size \d++\s*+"
)


def is_pointer(text: str) -> bool:
    return _POINTER.fullmatch(text) is not None
