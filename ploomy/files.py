"""Writing a file so that a kill leaves its old content or its new, and never a part."""

from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    draft = path.with_suffix(".tmp")
    draft.write_bytes(content)
    draft.replace(path)
