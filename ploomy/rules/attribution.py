"""Decided holds only what maintainers decided. Any other choice stands under To confirm."""

from difflib import get_close_matches

from ploomy.model import who_decided as marks
from ploomy.model.answers import Choice
from ploomy.model.decisions import Decided, Decision
from ploomy.rules.decisions import is_made_by
from ploomy.rules.numbering import gist
from ploomy.text import manuscript
from ploomy.text.contents import choices_in, contents

_AS_REPLIED = "The plan follows their reply."
_SET_ASIDE = "Set that choice aside, and do what suits this code best."


def attributed(
    text: str, earlier: tuple[str, ...], said: Decided, authors: tuple[Choice, ...] = ()
) -> str:
    """`earlier` is Decided as it was before this version, and `authors` the planner's account."""
    written = contents(text).decisions
    kept: dict[str, str] = {}
    guesses = []
    gone = [each for each in earlier if each not in written]
    taken = {each.number for each in said.by_maintainers}
    options = [gist(each.text) for each in (*said.by_maintainers, *said.by_author) if each.text]
    for line in written:
        signer, speakers = marks.signer(line), said.maintainers_in_words
        is_repeated = line not in earlier and any(each in gist(line) for each in options)
        if marks.number_in(line) in taken:
            continue
        if line in earlier or (not speakers and get_close_matches(line, gone, cutoff=0.8)):
            kept[line] = line
        elif speakers and (signer is not None or not said.author_in_words):
            only = speakers[0] if len(speakers) == 1 else ""
            kept[line] = marks.signed(line, signer if signer and signer in speakers else only)
        elif said.author_in_words and not is_repeated:
            authors += (Choice(text=marks.unsigned(line)),)
        elif not options:  # where people chose by label, it only repeats them
            guesses.append(Choice(text=marks.unsigned(line)))
    added = [marks.maintainers_line(each) for each in said.by_maintainers]
    text = manuscript.with_decisions(text, kept, added)
    return manuscript.with_choices(_with_authors_choices(text, said, authors), guesses)


def with_confirmed(text: str, confirmed: tuple[Decision, ...]) -> str:
    """Those that still stand under To confirm move to Decided."""
    choices = choices_in(text)
    standing = tuple(it for it in confirmed if any(is_made_by(each, it) for each in choices))
    said = Decided(by_maintainers=standing)
    return attributed(text, contents(text).decisions, said) if standing else text


def _with_authors_choices(text: str, said: Decided, account: tuple[Choice, ...]) -> str:
    known = [_to_confirm(each) for each in said.by_author if each.option]
    in_words = [each for each in said.by_author if not each.option]
    fallback = in_words[0].other if len(in_words) == 1 else _SET_ASIDE
    told = [
        Choice(text=marks.as_the_authors(each.text), alternative=each.alternative or fallback)
        for each in account
        if said.author_in_words
    ]
    standing = choices_in(text)
    is_told = told or any(
        marks.is_the_authors(each.text) and not marks.question_in(each.text) for each in standing
    )
    known += [] if is_told else map(_to_confirm, in_words)
    answered = {each.number for each in (*said.by_maintainers, *said.by_author) if each.question}
    replaced = {gist(each.text) for each in said.by_maintainers if not each.question}

    def is_settled(choice: Choice) -> bool:
        return (
            marks.question_in(choice.text) in answered
            or gist(choice.alternative) in replaced
            or any(is_made_by(choice, each) for each in said.by_maintainers)
        )

    return manuscript.with_choices(manuscript.without_choices(text, is_settled), [*known, *told])


def _to_confirm(it: Decision) -> Choice:
    words = marks.as_the_authors(it.but(text=it.text or _AS_REPLIED).words, it.number)
    return Choice(text=words, alternative=it.other or _SET_ASIDE)
