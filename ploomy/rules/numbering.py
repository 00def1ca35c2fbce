"""One run of numbers for a whole issue, so that `3B` never means two things.

A number is taken once it is posted. Until then, a new choice moves up to make way for questions.
"""

from collections.abc import Iterator
from itertools import count

from ploomy.model.answers import Choice
from ploomy.model.inbox import Round
from ploomy.model.plan import Plan
from ploomy.model.who_decided import number_in
from ploomy.model.work import Written
from ploomy.text import manuscript
from ploomy.text.contents import choices_in, contents
from ploomy.text.markdown import unescape


def next_number(plan: Plan) -> int:
    asked = (number for each in plan.inbox.rounds for number in each.numbers)
    earlier = plan.delivery.texts.values() if plan.delivery else ()
    choices = (*_standing(plan), *(each for text in earlier for each in choices_in(text)))
    # A plan that was made in a terminal brings the numbers of the questions that it asked there.
    draft = plan.delivery.draft if plan.delivery else None
    decided = (number_in(line) or 0 for line in (draft.decisions if draft else ()))
    return 1 + max((plan.inbox.last_number, *asked, *decided, *(each.number for each in choices)))


def with_new_round(plan: Plan, asked: Round) -> Plan:
    asked = asked.but(first=next_number(plan))
    return renumbered(plan.but(inbox__rounds=(*plan.inbox.rounds, asked)))


def renumbered(plan: Plan) -> Plan:
    """Whatever numbers the planner wrote, a choice keeps its own, and any other gets a new one."""
    draft, final = (each and _numbered(each, plan) for each in (plan.work.draft, plan.work.final))
    return plan.but(work__draft=draft, work__final=final)


def _numbered(written: Written, plan: Plan) -> Written:
    if not written.draft.choices:
        return written
    asked = {number for each in plan.current_rounds for number in each.numbers}
    free = [each for each in _standing(plan) if each.number not in asked]
    unused, numbers = count(next_number(plan)), []
    text = manuscript.text_of(written)
    for choice in choices_in(text):
        same = (each.number for each in free if _is_same(each, choice))
        numbers.append(next(same, None) or next(unused))
        free = [each for each in free if each.number != numbers[-1]]
    text = manuscript.with_numbers(text, numbers)
    return written.but(text=text, draft=contents(text))


def _standing(plan: Plan) -> Iterator[Choice]:
    """The choices that people see now."""
    yield from choices_in(plan.work.given.previous or "")
    if plan.delivery and plan.delivery.draft:
        yield from plan.delivery.draft.choices


def _is_same(one: Choice, other: Choice) -> bool:
    """Any other word may be another meaning. An alternative may be added, though."""
    offers_same = not one.alternative or gist(one.alternative) == gist(other.alternative)
    return offers_same and gist(one.text) == gist(other.text)


def gist(words: str) -> str:
    return " ".join(unescape(words).replace("`", "").casefold().split()).rstrip(".")
