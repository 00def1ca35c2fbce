"""The one reader of a plan's file, whoever saved it and however.

Releases up to 0.2.0 headed the file `# Plan: <the issue's title>` and ended it with the review.
No heading of ours starts with "Plan:" now, and the author of an issue cannot take that word away.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, count, pairwise
from string import ascii_lowercase
from typing import NamedTuple

from ploomy.text.markdown import blocks, code_and_comments, normalise
from ploomy.text.old_files import without_old_parts

UNTITLED = "Plan"

_SECTION_NAMES = {
    *("why", "behaviour", "to confirm", "decided", "steps", "risks", "left out", "not verified"),
    *("decisions", "files", "assumptions", "out of scope"),  # the first release's
}
_BLANK = " \t\xa0\u2007\u200b\u202f\u3000\x0c\x1a"
_FENCE_MARK = re.compile(rf"(?m)^([ >]*+(?:`{{3,}}+|~{{3,}}+))[{_BLANK}]++$")
_HEADING_MARK = re.compile(rf"[{_BLANK}]{{0,3}}(#{{2,6}}+|#(?=[{_BLANK}]))[{_BLANK}]*+(?=\S)")
_PROVENANCE = re.compile(
    r"^ {0,3}(?:For\s++[\[<]\S++\s++(?:[Vv]ersion\s++\d++\.\s++)?|Version\s++\d++\.\s++)?"
    r"Written\s++against\s[\s\S]{1,600}?\.$",
    re.MULTILINE,
)
_LABEL = re.compile(
    r"(?P<before>(?:\[[ xX]\]|:\w++:|[^\w`])*+)(?i:step\s*+#?)?"
    r"(?P<label>\d{1,4}+(?:\.\d{1,4}+){0,3}+(?:[a-z]|[A-Z](?=[.):]))?)"
    r"(?:\\?[.):\ufe0f\u20e3]++|(?=[\s*_]|$))(?P<close>\*\*|__)?\s*+(?:[-:\u2013\u2014]\s++)?"
)
_NEW_PATH = re.compile(r"`([^`\n]++)`\s\(new\)")


class Section(NamedTuple):
    title: str
    body: str


class PlanStep(NamedTuple):
    label: str
    """As written, such as "1", "2.5" or "2b". No two steps of a plan have the same."""
    title: str
    body: str


@dataclass(frozen=True)
class PlanDocument:
    text: str
    """What may be given to an agent that writes. Parsing it again changes nothing."""
    title: str
    provenance: str
    """The sentence that names the issue, the version and the commit, as it stands in `text`."""
    summary: str
    """All that is above the first section, less the heading and the provenance."""
    sections: tuple[Section, ...]
    """The body of Steps is only what stands above the first step."""
    steps: tuple[PlanStep, ...]
    is_old: bool
    """Whether the file itself holds a review or an issue's title, which `text` leaves out."""

    @property
    def new_paths(self) -> set[str]:
        return set(_NEW_PATH.findall(self.text))

    @property
    def version(self) -> int:
        """As its provenance says, which a person's edit leaves as it was."""
        found = re.search(r"[Vv]ersion\s+(\d{1,6})\.", self.provenance)
        return int(found[1]) if found else 1

    @property
    def commit(self) -> str | None:
        """The one that it was written against."""
        found = re.search(r"(?:/tree/|`)([0-9a-f]{40,64})\b", self.provenance)
        return found[1] if found else None

    def step(self, label: str) -> PlanStep | None:
        wanted = _label_and_title(label.strip().lower())[0]
        return next((each for each in self.steps if each.label == wanted), None)


class _Heading(NamedTuple):
    start: int
    end: int
    level: int
    text: str

    @property
    def name(self) -> str:
        return " ".join(re.findall(r"\w+", self.text)).casefold()


def parse(text: str) -> PlanDocument:
    tidied = _tidied(text)
    text = without_old_parts(tidied, UNTITLED)
    headings = list(_headings(text))
    provenance = _PROVENANCE.search(text)
    title = _title(headings, provenance.start() if provenance else len(text))
    sections, steps = _outline([each for each in headings if not title or each.start > title.start])
    starts = sorted(each.start for each in (*sections, *steps))
    ends = dict(pairwise([*starts, len(text)]))
    opening = text[: starts[0] if starts else len(text)]
    source = provenance[0] if provenance and provenance.end() <= len(opening) else ""
    if title:
        opening = opening[: title.start] + opening[title.end :].lstrip("\n")

    def body(heading: _Heading) -> str:
        return text[heading.end : ends[heading.start]].strip("\n")

    named = [_label_and_title(each.text) for each in steps]
    labels = _unique([label for label, _ in named])
    return PlanDocument(
        text=text,
        title=title.text if title else "",
        provenance=source,
        summary="\n\n".join(filter(None, (x.strip("\n") for x in _around(opening, source)))),
        sections=tuple(Section(each.text, body(each)) for each in sections),
        steps=tuple(
            PlanStep(label, name or f"Step {label}", body(each))
            for label, (_, name), each in zip(labels, named, steps, strict=True)
        ),
        is_old=text != tidied,
    )


def _around(text: str, part: str) -> list[str]:
    return text.split(part, 1) if part else [text]


def _tidied(text: str) -> str:
    """Undoes what editors and keyboards add unseen. Code keeps its spaces."""
    text = _FENCE_MARK.sub(r"\1", re.sub("(?m)^\ufeff+", "", normalise(text)))
    pieces, done = [], 0
    for start, end, token in blocks(text, html=False, containers=False):
        if token.type in ("fence", "code_block"):
            pieces += [_tidied_prose(text[done:start]), text[start:end]]
            done = end
    text = "".join([*pieces, _tidied_prose(text[done:])]).strip("\n")
    return text and f"{text}\n"


def _tidied_prose(text: str) -> str:
    lines = (line.rstrip(_BLANK) for line in text.split("\n"))
    return "\n".join(_tidied_heading(line) for line in lines)


def _tidied_heading(line: str) -> str:
    if not (mark := _HEADING_MARK.match(line)):
        return line
    margin = " " * (len(line) - len(line.lstrip(" ")))
    return f"{margin}{mark[1]} " + re.sub(f"[{_BLANK}]", " ", line[mark.end() :])


def _headings(text: str) -> Iterator[_Heading]:
    """Those that a reader sees, and not those in code, quotes or comments."""
    hidden = [each for each in code_and_comments(text) if each.kind == "comment"]
    for (start, end, token), inner in pairwise(blocks(text, html=False)):
        if token.type != "heading_open" or text[start:end].lstrip()[0] == ">":
            continue
        if not any(each.start < start < each.end for each in hidden):
            yield _Heading(start, end, int(token.tag[1]), " ".join(inner.token.content.split()))


def _title(headings: Sequence[_Heading], provenance_at: int) -> _Heading | None:
    """A note at the top may have a heading too, so this is the one nearest to the provenance."""
    above = []
    for each in headings:
        if each.start > provenance_at or (each.level > 1 and each.name in _SECTION_NAMES):
            break
        above.append(each)
    return min(reversed(above), key=lambda each: each.level, default=None)


def _outline(headings: Sequence[_Heading]) -> tuple[list[_Heading], list[_Heading]]:
    """The headings of the sections, and those of the steps."""
    openers = {each for each in headings if each.name == "steps"} or {
        each for each in headings if "steps" in each.name.split()
    }
    level = min((each.level for each in openers), default=2)
    sections: list[_Heading] = []
    runs: list[list[_Heading]] = []
    in_steps = False
    for each in headings:
        if each.level <= level and (each in openers or each.name in _SECTION_NAMES):
            sections.append(each)
            if in_steps := each in openers:
                runs.append([])
        elif in_steps:
            runs[-1].append(each)
        elif each.level <= level:
            sections.append(each)
    steps = [step for run in runs for step in _steps_among(run, level)]
    others = {each for run in runs for each in run if each.level <= level}.difference(steps)
    return sorted([*sections, *others]), steps


def _steps_among(headings: Sequence[_Heading], level: int) -> Iterator[_Heading]:
    """`level` is that of Steps. A heading below a step's own belongs to that step."""
    labels = {each: _label_and_title(each.text)[0] for each in headings}
    usual = {label for each, label in labels.items() if each.level <= level + 1}
    depth, last, is_aside, has_parts = 6, "", False, False
    for each, label in labels.items():
        is_next = label == _successor(last) and label not in usual and not has_parts
        if not label and (each.level <= level or is_aside):
            is_aside = True  # a section of someone's own, such as Notes
        elif each.level <= depth or is_next:
            depth = min(depth, max(each.level, level + 1))
            last, is_aside, has_parts = label, False, False
            yield each
        else:
            has_parts = has_parts or bool(label)


def _label_and_title(heading: str) -> tuple[str, str]:
    if not (found := _LABEL.match(heading)):
        return "", heading
    title = heading[found.end() :]
    if not found["close"] and found["before"].endswith(("**", "__")):
        title = title.removesuffix(found["before"][-2:])
    if "~~" in found["before"]:
        title = f"~~{title}"
    return found["label"].lower(), title


def _successor(label: str) -> str:
    whole = re.match(r"\d*", label)
    return str(int(whole[0] or 0) + 1) if whole else "1"


def _unique(written: Sequence[str]) -> list[str]:
    """Steps that are all labelled alike count from 1. Otherwise a second "2" is "2b", and a step
    with no label takes the next number if that is free."""
    if len(written) > 1 and len(set(written)) == 1:
        return [str(number) for number in range(1, len(written) + 1)]
    labels: dict[str, None] = {}
    taken, last, spares = set(written), "", cache(_lettered)
    for label in written:
        if not label or label in labels:
            stem = (label or last).rstrip(ascii_lowercase) or "0"
            choices = chain([] if label else [_successor(last), stem], spares(stem))
            label = next(each for each in choices if each not in taken)
        taken.add(last := label)
        labels[label] = None
    return list(labels)


def _lettered(stem: str) -> Iterator[str]:
    return chain((stem + x for x in ascii_lowercase[1:]), (f"{stem}.{n}" for n in count(1)))
