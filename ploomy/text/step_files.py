"""The line under a step's heading that lists its files."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ploomy.model.answers import FileChange
from ploomy.model.citations import tidy_path
from ploomy.text.markdown import as_span
from ploomy.text.plan_file import parse

MARKS = {"create": " (new)", "delete": " (delete)", "read": " (read)", "modify": ""}

_ACTIONS = {mark: action for action, mark in MARKS.items()}
_CITATION = re.compile(
    r"\[?(?P<ticks>`++) ?(?P<name>.+?) ?(?P=ticks)(?!`)(?:\]\((?P<link>[^\s()]*+)\))?"
    r"(?: \(\*\*could not be verified\*\*: (?P<reason>(?:[^()`]|`[^`]*+`)*+)\))?"
    r"(?P<mark> \((?:new|delete|read)\))?"
)
_SEPARATOR = re.compile(r",? and |, ?")
_REMARK = re.compile(r" [(\u2013\u2014-]")
# The first release listed the files in a section of their own.
_IN_FILES_SECTION = re.compile(r"(?m)^[-*+] +\*\*(create|delete|read|modify)\*\* +(.+)")


class Cited(NamedTuple):
    """Ploomy shows a symbol by its line. A person may write `path::symbol`."""

    path: str
    action: str
    line: int | None
    symbol: str | None


def cited_in(text: str) -> list[Cited]:
    """All that a plan's file says of the code."""
    document = parse(text)
    found = [(each, _file(each).action) for it in document.steps for each in _citations(it.body)]
    for section in (each for each in document.sections if each.title == "Files"):
        listed = _IN_FILES_SECTION.findall(section.body)
        found += [(each, action) for action, rest in listed if (each := _CITATION.match(rest))]
    return [
        Cited(_file(each).path, action, _line(each, document.commit), _file(each).symbol)
        for each, action in found
    ]


def _line(citation: re.Match[str], commit: str | None) -> int | None:
    """A link to another commit counts that commit's lines."""
    found = re.search(rf"/blob/{commit}/.*#L([1-9]\d{{0,8}})\b", citation["link"] or "")
    found = found or re.search(r":([1-9]\d{0,8})$", citation["name"])
    return int(found[1]) if found else None


def files_of(body: str) -> tuple[list[FileChange], str]:
    """A step's files, and the rest of its body."""
    found = _citations(body)
    return [_file(each) for each in found], body[found[-1].end() :] if found else body


def as_written(file: FileChange) -> str:
    """The form that a planner reads and edits."""
    name = f"{file.path}::{file.symbol}" if file.symbol else file.path
    return as_span(" ".join(name.splitlines())) + MARKS[file.action]


def with_citations(text: str, cite: Callable[[FileChange], str]) -> str:
    """A parsed text with each step's files written by `cite`, and nothing else changed."""
    return "".join(_rewritten(text, cite))


def _rewritten(text: str, cite: Callable[[FileChange], str]) -> Iterator[str]:
    done = searched = 0
    for step in parse(text).steps:
        if (start := text.find(f"\n{step.body}", searched) + 1) and step.body:
            searched = start + len(step.body)
            for each in _citations(step.body):
                yield text[done : start + each.start()] + cite(_file(each))
                done = start + each.end()
    yield text[done:]


def _citations(body: str) -> list[re.Match[str]]:
    """None where the first line is a sentence that only begins with code."""
    line, found, at = body.partition("\n")[0], [], 0
    while citation := _CITATION.match(line, at):
        found.append(citation)
        if not (separator := _SEPARATOR.match(line, citation.end())):
            break
        at = separator.end()
    if not found or line[found[-1].end() :] in ("", ".", ","):
        return found
    are_paths = all(re.search(r"[./]\w", each["name"]) for each in found)
    return found if are_paths and _REMARK.match(line, found[-1].end()) else []


def _file(citation: re.Match[str]) -> FileChange:
    path, _, symbol = citation["name"].partition("::")
    # Earlier releases wrote no mark beside a problem.
    mark = citation["mark"] or (" (new)" if "be created" in (citation["reason"] or "") else "")
    fields = {"path": tidy_path(path) or citation["name"], "symbol": symbol.strip() or None}
    return FileChange.model_validate(fields | {"action": _ACTIONS[mark]})
