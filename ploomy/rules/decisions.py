"""What a label such as `1B` names, and who has taken which option."""

import re
from collections.abc import Iterator, Sequence

from ploomy.model.answers import AGREED, GO_AHEAD, OPTION_LETTERS, OTHER_COURSE, Choice, Question
from ploomy.model.conversation import Message
from ploomy.model.decisions import Decided, Decision
from ploomy.model.inbox import Round
from ploomy.model.jobs import Request
from ploomy.model.plan import Plan
from ploomy.model.states import State
from ploomy.model.thread import UNNUMBERED, Comment, Role, Thread
from ploomy.model.who_decided import question_in, unmarked
from ploomy.rules.numbering import gist
from ploomy.text.contents import choices_in

_LABELS = re.compile(r"(?i)(\d{1,3}[a-h][ ,.]*)+")
_PLAIN_YES = re.compile(r"(?i)\W*(?:(?:y|yes|ok|okay|sure|lgtm|go ahead|please|thanks)\b\W*){1,4}")


def posted_rounds(plan: Plan) -> dict[int, Round]:
    """By the id of their comment, oldest first."""
    sent = plan.outbox.sent
    return {sent[each.key].id: each for each in plan.inbox.rounds if each.key in sent}


def labels_in(comment: Comment, plan: Plan, thread: Thread) -> dict[int, int] | None:
    """A letter alone is for the questions just above it. Below a plan it could mean either."""
    typed = comment.reply.choices
    if not typed or UNNUMBERED not in typed:
        return typed
    asked = [(at, each) for at, each in posted_rounds(plan).items() if at < comment.id]
    if not asked:
        return {1: typed[UNNUMBERED]}
    at, latest = asked[-1]
    is_late = any(at < each.id < comment.id for each in _summaries(thread))
    return {} if is_late else {latest.first: typed[UNNUMBERED]}


def answers_in(comment: Comment, plan: Plan, thread: Thread) -> tuple[Decision, ...]:
    """The options of questions that a comment names by their labels."""
    earlier = [(at, each) for at, each in posted_rounds(plan).items() if at < comment.id]
    found = []
    for number, option in (labels_in(comment, plan, thread) or {}).items():
        # Earlier releases used a number again, and it means what was last posted under it.
        at, asked = next((it for it in reversed(earlier) if number in it[1].numbers), (0, None))
        since = (each for each in _summaries(thread) if at < each.id < comment.id)
        if asked and not any(number in each.ours.alternatives for each in since):
            found.append(_answer(asked, number, option, _name(comment.author, plan)))
    return tuple(filter(None, found))


def who_decided(
    plan: Plan, thread: Thread, messages: Sequence[Message], changes: Sequence[Request] = ()
) -> Decided:
    """For the version that is being written. A revision's text has all that was decided before."""
    delivered = plan.delivery.version if plan.delivery else 0
    summaries = (plan.outbox.sent.get(f"v{n}-summary") for n in range(1, delivered + 1))
    since = max((each.id for each in summaries if each), default=0) if changes else 0
    messages = [each for each in messages if each.id > since and each.speaker != "bystander"]
    rounds = {at: each for at, each in posted_rounds(plan).items() if at > since}
    settled = {each.number: each for each in by_maintainers(rounds, thread, messages)}
    settled |= {each.number: each for request in changes for each in request.decisions}
    in_words = [each for each in messages if has_own_words(each)]
    speakers = [each.author for each in in_words if each.speaker == "maintainer"]
    speakers += [each.by for each in changes if each.text.strip() and not each.decisions]
    theirs = {
        each.number: each
        for at, asked in rounds.items()
        if asked.version > delivered
        for each in by_author(at, plan, thread, messages)
    }
    # Where the rules cannot tell whether the author's label still stands, the planner must.
    unclear = any(
        each.number not in settled.keys() | theirs.keys()
        for message in messages
        if message.speaker == "issue author"
        for each in message.answers
    )
    return Decided(
        by_maintainers=tuple(settled.values()),
        by_author=tuple(each for each in theirs.values() if each.number not in settled),
        maintainers_in_words=tuple(dict.fromkeys(_name(each, plan) for each in speakers)),
        author_in_words=unclear or any(each.speaker == "issue author" for each in in_words),
    )


def by_maintainers(
    rounds: dict[int, Round], thread: Thread | None, messages: Sequence[Message]
) -> Iterator[Decision]:
    """The later outweighs the earlier. Only someone with write access can tick a box."""
    for at, asked in rounds.items():
        posted = thread.comment(at) if thread else None
        by = {(n, it.option): it.by for n, it in posted.ticked_by.items()} if posted else {}
        numbers = [number for number, _ in asked.ticks]
        ticks = (each for each in asked.ticks if numbers.count(each[0]) == 1)
        yield from filter(None, (_answer(asked, *each, by.get(each, "")) for each in ticks))
    yield from (it for each in messages if each.speaker == "maintainer" for it in each.answers)


def by_author(
    at: int, plan: Plan, thread: Thread, messages: Sequence[Message]
) -> Iterator[Decision]:
    """For the round in that comment. The later outweighs the earlier."""
    rounds = posted_rounds(plan)
    asked, after = rounds[at], [each for each in messages if each.id > at]
    if any(each.speaker == "maintainer" and has_own_words(each) for each in after):
        return  # these words may have overruled the author
    until = min((each for each in rounds if each > at), default=float("inf"))
    replies = [each for each in after if each.id < until and each.choices is None]
    waved_by = {
        each.role
        for each in thread.comments
        if at < each.id < until and (each.role is Role.MAINTAINER or each.author == thread.author)
        if _PLAIN_YES.fullmatch(each.reply.text)
        or any(command.verb == "go" for command in each.reply.commands)
    }
    has_words = any(each.speaker == "issue author" and has_own_words(each) for each in replies)
    for number, question in asked.offered.items():
        recommended = _answer(asked, number, question.recommended)
        if recommended and has_words and until == float("inf"):
            yield recommended.but(option=0, text="", other=recommended.text)
        elif recommended and not has_words and waved_by == {Role.VISITOR}:
            yield from [recommended] * (GO_AHEAD not in asked.ticks)
    typed = (it for each in after if each.speaker == "issue author" for it in each.answers)
    yield from (each for each in typed if each.number in asked.numbers)


def has_own_words(message: Message) -> bool:
    return message.choices is None and not _PLAIN_YES.fullmatch(message.text)


def named(typed: str, plan: Plan, by: str = "") -> list[Decision | None]:
    """What each of labels such as `1B 3b` takes on a delivered plan. Empty for other words."""
    labels = re.findall(r"(\d+)([A-H])", typed.upper()) if _LABELS.fullmatch(typed) else ()
    return [
        option_of(plan, int(n), OPTION_LETTERS.index(x) + 1, _name(by, plan)) for n, x in labels
    ]


def spelt_out(request: Request, plan: Plan) -> Request:
    """A revision that was asked for by labels alone, in words."""
    found = named(request.text.strip(), plan, request.by)
    return taking(request, *filter(None, found)) if found and all(found) else request


def taking(request: Request, *decisions: Decision) -> Request:
    words = (
        f"{it.question}\nThe answer is now: {it.text}"
        if it.question
        else f"Do this: {it.text}" + f"\nIn place of: {it.other}" * bool(it.other)
        for it in decisions
    )
    return request.but(text="\n\n".join(words), decisions=decisions)


def option_of(plan: Plan, number: int, option: int, by: str) -> Decision | None:
    """A label keeps its meaning after its choice has left To confirm."""
    delivery = plan.delivery
    standing = delivery.draft.choices if delivery and delivery.draft else ()
    if choice := next((each for each in standing if each.number == number), None):
        return on_choice(choice, option, plan, by)
    if asked := _round_of(plan, number):
        return _answer(asked, number, option, by)
    texts = sorted(delivery.earlier.items(), reverse=True) if delivery else ()
    earlier = (each for _, text in texts for each in choices_in(text) if each.number == number)
    return next((on_choice(each, option, plan, by) for each in earlier), None)


def on_choice(choice: Choice, option: int, plan: Plan, by: str) -> Decision | None:
    """Where the issue's author had answered a question, it is that question that gets settled."""
    sides = {AGREED: unmarked(choice.text), OTHER_COURSE: choice.alternative}
    if not (text := sides.pop(option, "")):
        return None
    number = question_in(choice.text)
    if number and (asked := _round_of(plan, number)):
        for each in range(1, len(OPTION_LETTERS) + 1):
            answer = _answer(asked, number, each, by)
            if answer and gist(text) in (gist(answer.text), gist(answer.words)):
                return answer
    [other] = sides.values()
    return Decision(number=choice.number, option=option, text=text, other=other, by=by)


def is_made_by(choice: Choice, decision: Decision) -> bool:
    """Whether this choice under To confirm says just what was decided."""
    return gist(unmarked(choice.text)) == gist(decision.words)


def _round_of(plan: Plan, number: int) -> Round | None:
    return next((each for each in reversed(plan.inbox.rounds) if number in each.numbers), None)


def _answer(asked: Round, number: int, option: int, by: str = "") -> Decision | None:
    question = asked.offered.get(number)
    if not (question and 1 <= option <= len(question.options)):
        return None
    text, other = question.options[option - 1], other_option(question, option)
    return Decision(
        number=number, option=option, question=question.question, text=text, other=other, by=by
    )


def other_option(question: Question, taken: int) -> str:
    """The recommended one or, where that was taken, the first of the rest."""
    in_order = (question.recommended, *range(1, len(question.options) + 1))
    return next((question.options[each - 1] for each in in_order if each != taken), "")


def _name(login: str, plan: Plan) -> str:
    """The person at a terminal has no login."""
    return login if plan.origin.number else ""


def _summaries(thread: Thread) -> Iterator[Comment]:
    return (each for each in thread.comments if each.ours.state == State.DONE)
