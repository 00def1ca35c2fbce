"""The result of checking what a plan names against a commit."""

from ploomy.model.values import Value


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


class Check(Value):
    verified: tuple[Citation, ...]
    problems: tuple[Problem, ...]
