"""The result of checking what a plan names against a commit."""

import re

from ploomy.model.values import Value

MISSING = "does not exist"
OUTSIDE = "is not a path inside the repository"
IN_SUBMODULE = "is inside a submodule, which Ploomy cannot read"
IN_LFS = "is stored in Git LFS, which Ploomy cannot read"
DENIED = "is kept from the agents by a deny rule"
IN_LINK = "is behind a symbolic link, so it was not checked"
NOT_DOWNLOADED = "is outside this sparse checkout, so its symbol was not checked"
NOT_TEXT = "is not UTF-8 text, so its symbol was not checked"
TOO_LARGE = "is too large to search, so its symbol was not checked"
_NOT_CHECKED = (IN_SUBMODULE, IN_LFS, DENIED, IN_LINK, NOT_DOWNLOADED, NOT_TEXT, TOO_LARGE)

_POSITION = re.compile(r"(?::L?\d+(?:[-:,]L?\d+)*|#L\d+(?:-L?\d+)?|::[\w:]+)$")


def unwrapped(written: str) -> str:
    """Without the quotes around it. A lone `'` is part of a name, as in `foldl'`."""
    name = written.strip(' \t\r\n`"')
    is_quoted = len(name) > 1 and name[0] == name[-1] == "'"
    return name[1:-1].strip(' \t\r\n`"') if is_quoted else name


def tidy_path(written: str) -> str:
    """The path as git spells it."""
    path = unwrapped(_POSITION.sub("", unwrapped(written)))
    inside = "/".join(part for part in path.split("/") if part not in ("", "."))
    return f"/{inside}" if path.startswith("/") else inside or ("." if path else written)


class Citation(Value):
    """A verified entry of `files`. A folder, or a file to create, has no blob."""

    path: str
    symbol: str | None
    line: int | None
    blob: str | None


class Problem(Value):
    """`nearest` holds real paths, or words of the file where it is the symbol that is missing."""

    path: str
    symbol: str | None
    reason: str
    nearest: tuple[str, ...]

    @property
    def sentence(self) -> str:
        symbol = f" `{self.symbol}`" if self.reason.endswith("symbol") else ""
        hint = f" Did you mean `{self.nearest[0]}`?" if self.nearest else ""
        return f"`{self.path}` {self.reason}{symbol}.{hint}"

    @property
    def mendable(self) -> bool:
        """False where the plan may well be right, and no run could tell."""
        return self.reason not in _NOT_CHECKED


class Check(Value):
    verified: tuple[Citation, ...]
    problems: tuple[Problem, ...]
