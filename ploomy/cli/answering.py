"""Questions that a command left open: which plan has them, their JSON, and the answer's words."""

import re
from pathlib import Path
from typing import Any

from ploomy.checkouts.local import local_checkout
from ploomy.cli.finding import find
from ploomy.errors import PloomyError
from ploomy.model.answers import OTHER_COURSE, Draft, Question
from ploomy.model.decisions import label
from ploomy.model.plan import Plan
from ploomy.model.states import State
from ploomy.rules.labels import why_idle
from ploomy.settings import Settings
from ploomy.store.store import Store


async def waiting_plan(settings: Settings, store: Store, ref: str | None) -> Plan:
    """The one that REF names, or else the latest that was worked on in this checkout."""
    if ref:
        card = find(store, ref)
    else:
        root = (await local_checkout(Path.cwd(), settings.environment)).root
        card = store.latest_in(root, delivered=False)
    if card.number:
        raise PloomyError(f"{card.name} is planned on GitHub.", f"Answer there: {card.url}")
    plan = store.plan(card.key)
    if not plan or plan.state is State.DONE or not plan.current_rounds:
        raise PloomyError(f"{card.ref} has no open question.", f"See `ploomy show {card.ref}`.")
    return plan


def questions_data(questions: dict[int, Question]) -> list[dict[str, Any]]:
    return [
        {
            "number": number,
            "question": each.question,
            "options": [
                {"label": label(number, option), "text": text}
                for option, text in enumerate(each.options, start=1)
            ],
            "recommended": label(number, each.recommended) if each.options else None,
            "why": each.why,
        }
        for number, each in questions.items()
    ]


def choices_data(draft: Draft) -> list[dict[str, Any]]:
    return [
        each.model_dump()
        | {"label": label(each.number, OTHER_COURSE) if each.alternative else None}
        for each in draft.choices
    ]


def refuse_idle_labels(typed: str, plan: Plan) -> None:
    match why_idle(typed, plan):
        case "no-option":
            remedy = "`ploomy read` shows those it has."
            raise PloomyError(f"The plan has no alternative {typed}.", remedy)
        case "followed":
            raise PloomyError(f"The plan follows {typed} already.", "Say what else should change.")


def answer_in(typed: str, questions: dict[int, Question]) -> str:
    """A mistyped label is refused, where it would be paid for as words."""
    words = re.findall(r"[^\s,.]+", typed.upper())
    if not (words and all(re.fullmatch(r"[0-9]*[A-Z]", word) for word in words)):
        return typed
    offered = [it["label"] for each in questions_data(questions) for it in each["options"]]
    only_question = str(min(questions)) if len(questions) == 1 else ""
    chosen = [only_question + word if word.isalpha() else word for word in words]
    if unknown := [each for each in chosen if each not in offered]:
        remedy = f"Choose from {', '.join(offered)}, or answer in words."
        raise PloomyError(f"There is no option {unknown[0]}.", remedy)
    return " ".join(chosen)
