"""A version's review, for people. It is never given to an agent that writes."""

from typing import Any

from ploomy.model.work import Given, Reviewed
from ploomy.templating import render
from ploomy.text.filter import Filter

MAX_FOLDED_CHARS = 20_000
_MOST_FOLDED_ITEMS = 20
_LIMITS = (2_000, 600, 200, 100)  # of each of its texts, tried in turn


def not_seen(given: Given) -> tuple[str, ...]:
    """What the planner did not see, a line of Markdown each."""
    materials = given.materials
    return (
        *given.left_out,
        *(materials.absent or ()),
        *(
            f"An attachment that could not be read: `{url.partition('?')[0][:200]}`"
            for url, read in (materials.images | materials.files).items()
            if read is None
        ),
        *(
            f"Issue {number}, which could not be read."
            for number, issue in materials.issues.items()
            if not (issue and issue.title)
        ),
    )


def in_brief(review: Reviewed) -> str:
    """One line of plain text, for a terminal that has just been given the plan."""
    return render("text/review_in_brief.j2", review=review).replace("**", "").strip()


def whole_review(review: Reviewed, clean: Filter) -> str:
    return render("text/review.md.j2", review=review, clean=clean, say=clean.item, most=None)


def folded_review(review: Reviewed, clean: Filter) -> str:
    """For the summary comment. Each text takes one line, so none can pass for a box to tick."""
    for limit in _LIMITS:
        text = render(
            "text/review.md.j2",
            review=review,
            clean=clean,
            say=lambda words, _depth=1, limit=limit: clean.line(words, limit),
            most=_MOST_FOLDED_ITEMS,
        )
        if len(text) <= MAX_FOLDED_CHARS:
            break
    return text


def review_data(review: Reviewed) -> dict[str, Any]:
    """For `--json`."""
    return {
        "reviewer": review.by,
        "read_code": review.read_code,
        "findings": [finding.model_dump() for finding in review.findings],
        "triage": [verdict.model_dump() for verdict in review.verdicts.values()],
        "unverified": list(review.unverified),
        "not_seen": list(review.not_seen),
    }
