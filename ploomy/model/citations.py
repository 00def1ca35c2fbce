"""The result of checking what a plan names against a commit."""

from ploomy.model.values import Value

IN_SUBMODULE = "is inside a submodule, which Ploomy cannot read"
IN_LFS = "is stored in Git LFS, which Ploomy cannot read"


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
    def mendable(self) -> bool:
        """False where the plan may well be right, and no run could tell."""
        return self.reason not in (IN_SUBMODULE, IN_LFS)


class Check(Value):
    verified: tuple[Citation, ...]
    problems: tuple[Problem, ...]
