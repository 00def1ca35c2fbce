"""The boxes that a person ticked in their own copy of Ploomy's questions."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ploomy.text.replies.copies import BOX, letters
from ploomy.text.replies.lines import Kind, Line

_LABEL = r"[1-9][0-9]{0,2}[A-J]|Go ahead"
# A box that is quoted twice was ticked by whoever is being quoted.
_TICKED = re.compile(rf"\s*+>?\s*+(?:[-*+•]\s*+)?(?:{BOX})\s*+[*_]*+(?P<label>{_LABEL})(?![^\W_])")
_OFFERED = re.compile(rf"^- \[([ xX])\] (\*\*({_LABEL})\*\*.*)", re.MULTILINE)


class Ticks(NamedTuple):
    lines: list[Line]
    labels: list[str] | None
    """None if a tick is more than a plain choice among the latest questions."""
    go: bool


class _Box(NamedTuple):
    option: str
    letters: str
    ticked: bool


def read_ticks(lines: Sequence[Line], ours: Sequence[str]) -> Ticks:
    rounds = [boxes for body in reversed(ours) if (boxes := _boxes(body))]
    marked, labels, go, plain = list(lines), [], False, True
    for index, line in enumerate(lines):
        if not (tick := _TICKED.match(line.text if line.kind is Kind.COPY else line.prose)):
            continue
        label, option = tick["label"], line.text[line.text.find(tick["label"]) :]
        typed = letters(option)
        offered = (each[label] for each in rounds if label in each)
        box = next((each for each in offered if each.letters.startswith(typed)), None)
        if box and box.ticked:
            continue
        if label == "Go ahead":
            go = True
            if box or not rounds:
                marked[index] = replace(line, kind=Kind.COPY)
            continue
        labels.append(label)
        plain = plain and (not rounds or (box is not None and box is rounds[0].get(label)))
        text = box.option if box else option.replace("**", "", 1)
        marked[index] = replace(line, text=f"Ticked {text}", kind=Kind.TICK)
    return Ticks(marked, labels if plain else None, go)


@lru_cache(128)
def _boxes(body: str) -> dict[str, _Box]:
    return {
        label: _Box(option.replace("**", "", 2).strip(), letters(option), mark != " ")
        for mark, option, label in _OFFERED.findall(body)
    }
