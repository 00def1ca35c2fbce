"""Each step of a plan as the text of an issue of its own."""

import re

from ploomy.templating import render
from ploomy.text.document import sections, steps_in

_SHARED = ("Why", "Behaviour", "To confirm", "Decided", "Risks", "Left out")


def standing_alone(plan_text: str, issue_url: str, plan_url: str | None) -> list[tuple[str, str]]:
    """Each one's title and body."""
    steps, parts = steps_in(plan_text), sections(plan_text)
    shared = [(head[3:], body) for head, body in parts if head[3:] in _SHARED]
    summary = re.sub(r"\A# Plan.*\n+(?:(?:For|Written) .*\n+)?", "", parts[0][1] + "\n")
    return [
        (
            steps[number - 1][0],
            render(
                "text/step.md.j2",
                number=number,
                steps=steps,
                summary=summary.strip(),
                shared=shared,
                issue_url=issue_url,
                plan_url=plan_url,
            ),
        )
        for number in range(1, len(steps) + 1)
    ]
