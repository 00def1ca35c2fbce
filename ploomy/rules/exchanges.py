"""How much of the earlier questions about a plan, and of their answers, a prompt is given."""

from collections.abc import Sequence

from ploomy.model.jobs import Exchange
from ploomy.text.clipping import clip

MAX_EXCHANGES = 10
MAX_QUESTION_CHARS = 2_000
MAX_ANSWER_CHARS = 4_000


def latest(exchanges: Sequence[Exchange]) -> tuple[Exchange, ...]:
    return tuple(
        Exchange(
            question=clip(each.question, MAX_QUESTION_CHARS),
            answer=clip(each.answer, MAX_ANSWER_CHARS),
        )
        for each in exchanges[-MAX_EXCHANGES:]
    )


def leading_to(question: str, exchanges: tuple[Exchange, ...]) -> tuple[Exchange, ...]:
    """The last question, asked again, is no follow-up to itself."""
    is_repeat = exchanges and exchanges[-1].question == clip(question, MAX_QUESTION_CHARS)
    return exchanges[:-1] if is_repeat else exchanges
