"""A plan's tests as one file: a header that lists them, and a patch that adds their files.

`git apply` passes over the header. People may edit either part.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from ploomy.model.answers import WrittenTest
from ploomy.model.evidence import Trial
from ploomy.model.jobs import FileFate
from ploomy.model.values import digest
from ploomy.model.work import Work
from ploomy.templating import render
from ploomy.text.plan_file import parse

_FIELD = re.compile(r"(?im)^#[^\S\n]*(test|run|today|left out|request|plan):(.*)")
_FILE_START = re.compile(r"(?m)^(?=diff --git )")
_NEW_FILE = re.compile(r"(?ms)^--- /dev/null[^\n]*\n\+\+\+ b/([^\n]+)\n@@[^\n]*\n(.*)")
_BARE_LINE = re.compile(r"(?m)^(?![+\\]|\Z)")


@dataclass(frozen=True)
class TestsPatch:
    tests: tuple[WrittenTest, ...]
    files: dict[str, str]  # those that it adds
    diff: str
    request: Literal["fault", "feature"] | None
    plan: str  # a digest of the text that the tests were brought into line with

    def is_older_than(self, plan_text: str) -> bool:
        return bool(self.diff) and self.plan != _mark(plan_text)

    def fate_in(self, work: Mapping[str, str]) -> dict[str, FileFate]:
        """`work` has the text of those of its files that are still there."""
        return {
            path: "dropped"
            if path not in work
            else "unchanged"
            if work[path].splitlines() == text.splitlines()
            else "changed"
            for path, text in self.files.items()
        }


def patch_of(work: Work) -> str:
    """That of the rendered version. With no tests of its own, it keeps any that were there."""
    if not ((trial := work.trial) and work.evidence):
        return work.given.tests
    header = render(
        "text/tests_header.j2", trial=trial, commit=work.evidence.commit, plan=_mark(work.document)
    )
    return f"{header}\n{diff_adding(_needed_files(trial))}"


def tests_so_far(work: Work) -> str:
    trial = work.evidence.trial if work.evidence else None
    return diff_adding(trial.files) if trial else work.given.tests


def diff_adding(files: Mapping[str, str]) -> str:
    """Each text ends in a newline."""
    return "".join(
        f"diff --git a/{path} b/{path}\nnew file mode 100644\n--- /dev/null\n+++ b/{path}\n"
        f"@@ -0,0 +1,{len(lines)} @@\n" + "".join(f"+{line}\n" for line in lines)
        for path, text in sorted(files.items())
        if (lines := text.split("\n")[:-1])
    )


def read_patch(text: str) -> TestsPatch:
    header, *sections = _FILE_START.split(text.removeprefix("\ufeff").replace("\r\n", "\n"))
    about: dict[str, str] = {}
    listed: list[dict[str, str]] = []
    fields = about
    for name, value in _FIELD.findall(header):
        if name.lower() in ("test", "left out"):
            listed.append(fields := {})
        fields[name.lower()] = value.strip()
    tests = (
        WrittenTest(
            name=each["test"],
            command=each["run"],
            today="passes" if each.get("today") == "passes" else "fails",
        )
        for each in listed
        if each.get("test") and each.get("run")
    )
    sections = [_mended(each.rstrip("\n") + "\n") for each in sections]
    added = filter(None, map(_NEW_FILE.search, sections))
    files = {it[1].strip(): "".join(re.findall(r"(?m)^\+(.*\n)", it[2])) for it in added}
    kinds: dict[str, Literal["fault", "feature"]] = {"fault": "fault", "feature": "feature"}
    request = kinds.get(about.get("request", ""))
    return TestsPatch(tuple(tests), files, "".join(sections), request, about.get("plan", ""))


def _mended(section: str) -> str:
    """People add lines to a new file without a "+", and git then refuses the whole patch."""
    if not (new_file := _NEW_FILE.search(section)):
        return section
    return section[: new_file.start(2)] + _BARE_LINE.sub("+", new_file[2])


def _mark(plan_text: str) -> str:
    return digest(parse(plan_text).text)


def _needed_files(trial: Trial) -> dict[str, str]:
    """Without a file that serves only tests which were left out."""

    def is_needed(path: str) -> bool:
        others = (text for other, text in trial.files.items() if other != path)
        users = (*others, *(each.command for each in trial.kept))
        is_used = any(PurePosixPath(path).stem in text for text in users)
        # A command such as `npm test` names no file, and may run any.
        all_named = all(any(it in each.command for it in trial.files) for each in trial.kept)
        return is_used or not (all_named and any(path in it.command for it in trial.left_out))

    return {path: text for path, text in trial.files.items() if is_needed(path)}
