"""Plans written to disk. A file is replaced only if it is, byte for byte, one that we wrote."""

import hashlib
from pathlib import Path


class PlanFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._digests = folder / ".written"

    def may_replace(self, path: Path) -> bool:
        if not (path.is_file() and path.stat().st_size):
            return True
        return self._digests.exists() and _digest(path) in self._digests.read_text().split()

    def write(self, path: Path, text: str) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self._digests.open("a") as digests:
            print(hashlib.sha256(text.encode()).hexdigest(), file=digests)
        path.write_bytes(text.encode())

    def keep_copy(self, name: str, text: str) -> Path:
        """A copy that a person has edited is kept beside the new one."""
        copy = self.folder / name
        copy.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.may_replace(copy):
            copy.replace(copy.with_suffix(f".{_digest(copy)[:8]}{copy.suffix}"))
        self.write(copy, text)
        return copy


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
