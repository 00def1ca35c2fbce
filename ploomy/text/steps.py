"""Each step of a plan as the text of an issue of its own."""

import re

from ploomy.templating import render
from ploomy.text.document import without_review

_HEADING = re.compile(r"## |### \d{1,4}\. ")
_SHARED = ("Why", "Behaviour", "To confirm", "Decided", "Risks", "Left out")


def standing_alone(plan_text: str, issue_url: str, plan_url: str | None) -> list[str]:
    """The first line of each is its title."""
    sections = _sections(without_review(plan_text))
    steps = [(head.split(". ", 1)[1], body) for head, body in sections if head.startswith("###")]
    shared = [(head[3:], body) for head, body in sections if head[3:] in _SHARED]
    summary = re.sub(r"\A# Plan.*\n+(?:(?:For|Written) .*\n+)?", "", sections[0][1] + "\n")
    return [
        render(
            "text/step.md.j2",
            number=number,
            steps=steps,
            summary=summary.strip(),
            shared=shared,
            issue_url=issue_url,
            plan_url=plan_url,
        )
        for number in range(1, len(steps) + 1)
    ]


def _sections(text: str) -> list[tuple[str, str]]:
    sections: list[tuple[str, list[str]]] = [("", [])]
    fence = ""
    for line in text.splitlines():
        if found := re.match(r"`{3,}|~{3,}", line):
            fence = "" if fence and found[0].startswith(fence) else fence or found[0]
        if not fence and _HEADING.match(line):
            sections.append((line.strip(), []))
        else:
            sections[-1][1].append(line)
    return [(head, "\n".join(lines).strip()) for head, lines in sections]
