"""A plan's tests, and what happened when Ploomy ran them."""

from ploomy.model.answers import WrittenTest, WrittenTests
from ploomy.model.values import Value


class Ran(WrittenTest):
    exit_code: int | None  # None where it was stopped, or never began
    printed: str  # the end of it
    invalid: str = ""  # why its result shows nothing about the code

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.invalid

    @property
    def problem(self) -> str:
        """Empty where the result is what its writer said."""
        if self.invalid or self.passed == (self.today == "passes"):
            return self.invalid
        return "it passes, and was to fail" if self.passed else "it fails, and was to pass"


class Trial(WrittenTests):
    """The writer's answer, with its files and our own run of each test."""

    tests: tuple[Ran, ...]
    cases: tuple[str, ...] = ()
    files: dict[str, str]
    refused: dict[str, str] = {}  # the files that were not taken, and why

    @property
    def kept(self) -> tuple[Ran, ...]:
        return tuple(each for each in self.tests if not each.problem)

    @property
    def failing(self) -> tuple[Ran, ...]:
        return tuple(each for each in self.kept if not each.passed)

    @property
    def left_out(self) -> tuple[Ran, ...]:
        return tuple(each for each in self.tests if each.problem)

    @property
    def of_the_fault(self) -> tuple[Ran, ...]:
        """Those that their writer tied to the report or, failing that, the likeliest."""
        if self.request != "fault":
            return ()
        reported = tuple(each for each in self.tests if each.reported)
        expected = tuple(each for each in self.tests if each.today == "fails")
        return reported or expected or (() if self.cannot_run else self.tests)

    @property
    def reproduces(self) -> bool:
        return any(each in self.failing for each in self.of_the_fault)

    @property
    def finds_no_fault(self) -> bool:
        return bool(self.of_the_fault) and all(each.passed for each in self.of_the_fault)


class Doubt(Value):
    """The tests of the reported fault pass, and people are asked what follows."""

    round: str  # the key of that question
    heard: frozenset[str]  # marks of all that the tests' writer was told


class Evidence(Value):
    """Of one version. It has a trial, or else the trouble that cost it one."""

    trial: Trial | None = None
    commit: str = ""  # that the trial was of
    trouble: str = ""
    remedy: str = ""
    on_issue: str = ""  # what an issue is told of that trouble
    doubt: Doubt | None = None
    aligned_with: str = ""  # a digest of the plan's text
    goes_back: bool = False  # to its writer, for a result that they have not seen
