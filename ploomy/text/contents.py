"""What a plan's text says, for the citation check, the summary, the alternatives and `--json`."""

import re
from collections.abc import Iterator
from textwrap import dedent

from ploomy.model.answers import Choice, Draft, FileChange, PlanStep, Row
from ploomy.text.markdown import CELL, blocks
from ploomy.text.plan_file import UNTITLED, PlanDocument, parse
from ploomy.text.step_files import files_of

_MAX_CHOICES = 99
_MAX_NUMBER = 500  # a higher one is a slip, such as a year at the start of a line

_READ_SECTIONS = ("why", "behaviour", "to confirm", "decided", "risks", "left out")
# Where steps differ on a file, the first of these counts.
_ACTIONS = ("create", "delete", "modify", "read")
ITEM_MARK = re.compile(r" *+(?:[-*+]|(\d++)[.)])")
CHOICE_LABEL = re.compile(r"((?:\[[ xX]\] |[^\w*]{1,3})?)\*\*(\d{1,3})A\*\* *")
ALTERNATIVE_MARK = re.compile(r"(?mi)^\s*+(?:[-*+] ++)?\**Alternative(?:\s++(\d{1,3})B)?\**:\**")
_SIDE = re.compile(r"(?mi)^ *+(?:[-*+] ++)?[*_]*+(After|Today)[*_]*+:(?:[*_]++(?!\S))?")
_CHECK = re.compile(r"(?m)^\*\*Check(?::\*\*|\*\*:)")


def contents(text: str) -> Draft:
    document = parse(text)
    why, behaviour, to_confirm, decided, risks, left_out = (
        section_body(document, name) for name in _READ_SECTIONS
    )
    choices = [choice for _, choice in choice_items(to_confirm)]
    steps, files = _steps_and_files(document)
    return Draft(
        title="" if document.title == UNTITLED else document.title,
        summary=document.summary,
        plan=why,
        behaviour=tuple(_rows(behaviour)),
        assumptions=tuple(each.text for each in choices),
        alternatives=tuple(each.alternative for each in choices),
        numbers=tuple(each.number for each in choices),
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


def choices_in(text: str) -> list[Choice]:
    return [choice for _, choice in choice_items(section_body(parse(text), "to confirm"))]


def choice_items(body: str) -> list[tuple[slice, Choice]]:
    """Each has the number that it is written with, as `**3A**`, `3.` or `Alternative 3B`."""
    found: list[tuple[slice, Choice]] = []
    for place, written, item in list_items(body):
        words, label, other = [*ALTERNATIVE_MARK.split(item, maxsplit=1), None, ""][:3]
        if not words and found:  # an alternative that has lost its indent
            above, choice = found.pop()
            place, words, written = slice(above.start, place.stop), choice.text, choice.number
        if own := CHOICE_LABEL.match(words or ""):
            written, words = int(own[2]), own[1] + own.string[own.end() :]
        used = {choice.number for _, choice in found}
        wanted = (each for each in (int(label or 0), written) if 0 < each <= _MAX_NUMBER)
        number = next((each for each in wanted if each not in used), max(used, default=0) + 1)
        text, alternative = (" ".join((each or "").split()) for each in (words, other))
        if text:
            found.append((place, Choice(number=number, text=text, alternative=alternative)))
    return found[:_MAX_CHOICES]


def _bullets(body: str) -> tuple[str, ...]:
    """A section that is no list counts as one entry."""
    return tuple(item for *_, item in list_items(body)) or ((body,) if body else ())


def list_items(body: str) -> Iterator[tuple[slice, int, str]]:
    """Each outermost list item's place, its number or 0, and its text."""
    for start, end, token in blocks(body, html=False):
        is_item = token.type == "list_item_open" and token.level == 1
        if is_item and (mark := ITEM_MARK.match(body, start)):
            text = dedent(" " * len(mark[0]) + body[mark.end() : end]).strip()
            yield slice(start, start + len(body[start:end].rstrip())), int(mark[1] or 0), text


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
    for *_, item in list_items(text):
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
