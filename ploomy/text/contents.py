"""What a plan's text says, for the citation check, the summary, the alternatives and `--json`."""

import re
from collections.abc import Iterator
from textwrap import dedent

from ploomy.model.answers import Draft, FileChange, PlanStep, Row
from ploomy.text.markdown import CELL, blocks
from ploomy.text.plan_file import UNTITLED, PlanDocument, parse
from ploomy.text.step_files import files_of

MAX_CHOICES = 99

_READ_SECTIONS = ("why", "behaviour", "to confirm", "decided", "risks", "left out")
# Where steps differ on a file, the first of these counts.
_ACTIONS = ("create", "delete", "modify", "read")
_ITEM_MARK = re.compile(r" *+(?:[-*+]|(\d++)[.)])")
_ALTERNATIVE = re.compile(r"(?mi)^\s*+(?:[-*+] ++)?\**Alternative(?:\s++(\d{1,2})B)?\**:\**")
_SIDE = re.compile(r"(?mi)^ *+(?:[-*+] ++)?[*_]*+(After|Today)[*_]*+:(?:[*_]++(?!\S))?")
_CHECK = re.compile(r"(?m)^\*\*Check(?::\*\*|\*\*:)")


def contents(text: str) -> Draft:
    document = parse(text)
    why, behaviour, to_confirm, decided, risks, left_out = (
        section_body(document, name) for name in _READ_SECTIONS
    )
    assumptions, alternatives = _choices(to_confirm)
    steps, files = _steps_and_files(document)
    return Draft(
        title="" if document.title == UNTITLED else document.title,
        summary=document.summary,
        plan=why,
        behaviour=tuple(_rows(behaviour)),
        assumptions=assumptions,
        alternatives=alternatives,
        decisions=_bullets(decided),
        steps=steps,
        files=files,
        risks=_bullets(risks),
        out_of_scope=_bullets(left_out),
        notes=tuple(
            each.body
            for each in document.sections
            if each.body and each.title.casefold() not in _READ_SECTIONS
        ),
    )


def section_body(document: PlanDocument, name: str) -> str:
    return next((each.body for each in document.sections if each.title.casefold() == name), "")


def _steps_and_files(document: PlanDocument) -> tuple[tuple[PlanStep, ...], tuple[FileChange, ...]]:
    steps = []
    files: dict[tuple[str, str | None], FileChange] = {}
    actions: dict[str, FileChange] = {}
    for step in document.steps:
        cited, rest = files_of(step.body)
        detail, check = [*_CHECK.split(rest, maxsplit=1), ""][:2]
        paths = tuple(dict.fromkeys(file.path for file in cited))
        steps.append(
            PlanStep(
                label=step.label,
                title=step.title,
                detail=detail.strip(),
                paths=paths,
                check=check.strip(),
            )
        )
        for file in cited:
            files.setdefault((file.path, file.symbol), file.but(why=step.title))
            both = (actions.get(file.path, file), file)
            actions[file.path] = min(both, key=lambda each: _ACTIONS.index(each.action))
    return tuple(steps), tuple(it.but(action=actions[it.path].action) for it in files.values())


def _choices(body: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Each stands at its number, with blanks for those that were deleted, so `2B` stays `2B`."""
    choices: dict[int, tuple[str, str]] = {}
    last = 0
    for written, item in _items(body):
        choice, label, other = [*_ALTERNATIVE.split(item, maxsplit=1), None, ""][:3]
        if not choice and last:  # an alternative that has lost its indent
            choice = choices.pop(last)[0]
            written = last
        wanted = (int(label or 0), written, max(choices, default=0) + 1)
        last = next(number for number in wanted if number and number not in choices)
        choices[last] = " ".join((choice or "").split()), " ".join((other or "").split())
    highest = max((number for number in choices if number <= MAX_CHOICES), default=0)
    pairs = [choices.get(number, ("", "")) for number in range(1, highest + 1)]
    return tuple(choice for choice, _ in pairs), tuple(other for _, other in pairs)


def _bullets(body: str) -> tuple[str, ...]:
    """A section that is no list counts as one entry."""
    return tuple(item for _, item in _items(body)) or ((body,) if body else ())


def _items(body: str) -> Iterator[tuple[int, str]]:
    """Each outermost list item's number, or 0, and its text."""
    for start, end, token in blocks(body, html=False):
        is_item = token.type == "list_item_open" and token.level == 1
        if is_item and (mark := _ITEM_MARK.match(body, start)):
            yield int(mark[1] or 0), dedent(" " * len(mark[0]) + body[mark.end() : end]).strip()


def _rows(body: str) -> Iterator[Row]:
    """From lists, and from tables, which releases up to 0.2.0 wrote. A plan can have both."""
    for start, end, token in blocks(body, html=False):
        if token.type == "table":
            yield from _rows_of_table(body[start:end])
        elif token.type.endswith("_list_open") and token.level == 0:
            yield from _rows_of_list(body[start:end])


def _rows_of_table(table: str) -> Iterator[Row]:
    for line in table.split("\n")[2:]:
        cells = (cell.strip().replace("\\|", "|") for cell in CELL.findall(line.strip()))
        situation, today, after = [*cells, "", "", ""][:3]
        yield Row(situation=situation, today=today, after=after)


def _rows_of_list(text: str) -> Iterator[Row]:
    """An item with neither After nor Today is someone's note, and no row."""
    entries: list[tuple[str, dict[str, str]]] = []
    for _, item in _items(text):
        situation, *rest = (" ".join(each.split()) for each in _SIDE.split(item))
        sides = dict(zip(map(str.lower, rest[::2]), rest[1::2], strict=True))
        if not situation and entries and not sides.keys() & entries[-1][1].keys():
            entries[-1][1].update(sides)  # a line that has lost its indent
        else:
            entries.append((situation, sides))
    for situation, sides in entries:
        if sides:
            yield Row(
                situation=situation, today=sides.get("today", ""), after=sides.get("after", "")
            )
