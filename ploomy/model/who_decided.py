"""How a plan's text says who decided."""

import re

from ploomy.model.answers import OTHER_COURSE
from ploomy.model.decisions import Decision
from ploomy.templating import sentence

_BY = re.compile(r"\s*\(decided by (?:`?([\w.\[\]-]+)`?|a maintainer)\)\.?\Z", re.IGNORECASE)
_LABEL = re.compile(r"\*\*(\d{1,3})([A-H])\*\* ")
_AUTHORS = re.compile(r"Chosen by the issue's author(?: \(question (\d{1,3})\))?: ")


def signed(line: str, login: str) -> str:
    return f"{sentence(unsigned(line))} (decided by {f'`{login}`' if login else 'a maintainer'})"


def unsigned(line: str) -> str:
    return _BY.sub("", line)


def signer(line: str) -> str | None:
    """Empty for a maintainer with no name, and None where the line does not say who decided."""
    return (found[1] or "") if (found := _BY.search(line)) else None


def maintainers_line(it: Decision) -> str:
    is_alternative = it.option == OTHER_COURSE and not it.question
    replaced = f" This replaces: {unmarked(it.other)}" if is_alternative else ""
    return signed(f"**{it.label}** {it.words}{replaced}", it.by)


def number_in(line: str) -> int | None:
    """Of the option that a line under Decided took."""
    return int(found[1]) if (found := _LABEL.match(line)) else None


def as_the_authors(choice: str, question: int | None = None) -> str:
    where = f" (question {question})" if question else ""
    return f"Chosen by the issue's author{where}: {unmarked(choice)}"


def unmarked(choice: str) -> str:
    return _AUTHORS.sub("", choice)


def is_the_authors(choice: str) -> bool:
    return bool(_AUTHORS.match(choice))


def question_in(choice: str) -> int | None:
    """The question that the issue's author answered with this choice."""
    found = _AUTHORS.match(choice)
    return int(found[1]) if found and found[1] else None


def repeats_an_option(line: str) -> bool:
    return bool(number_in(line) or question_in(line))


def maintainers_choices(decisions: tuple[str, ...]) -> list[str]:
    """Without their labels, which mean nothing on another issue."""
    own = (each for each in decisions if signer(each) is not None)
    return [unsigned(_LABEL.sub("", each, count=1)) for each in own]
