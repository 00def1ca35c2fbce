"""Telling a Git LFS pointer from the file that it stands for."""

import re

# Three short lines, or a few more where LFS extensions are in use.
POINTER_BYTES = range(120, 400)
_POINTER = re.compile(
    r"version https://git-lfs\.github\.com/spec/v1\s++(?:ext-.*+\s++)*+"
    r"oid sha256:\w{64}\s++size \d++\s*+"
)


def is_pointer(text: str) -> bool:
    return _POINTER.fullmatch(text) is not None
