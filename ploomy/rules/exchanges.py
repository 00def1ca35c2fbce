"""How much of the earlier questions about a plan, and of their answers, a prompt is given."""

from collections.abc import Sequence
from functools import lru_cache

from ploomy.model.jobs import Exchange
from ploomy.text.clipping import clip
from ploomy.text.replies.read import visible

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


@lru_cache(256)
def as_read(answer: str) -> str:
    """Parsing a comment is slow, so it is done once, and not far past what a prompt is given."""
    return visible(answer[: 2 * MAX_ANSWER_CHARS]).strip()


def leading_to(question: str, exchanges: tuple[Exchange, ...]) -> tuple[Exchange, ...]:
    """The last question, asked again, is no follow-up to itself."""
    is_repeat = exchanges and exchanges[-1].question == clip(question, MAX_QUESTION_CHARS)
    return exchanges[:-1] if is_repeat else exchanges
