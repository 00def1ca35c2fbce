"""The plan that a REF names."""

from ploomy.errors import PloomyError
from ploomy.store.reader import Card, Reader, issue_named


def find(reader: Reader, ref: str) -> Card:
    """An issue with no plan on GitHub names the latest that a terminal made of it."""
    try:
        return reader.find(ref)
    except PloomyError:
        if issue := issue_named(ref.casefold()):
            for card in (*reader.unfinished_cards(), *reader.finished_cards(None)):
                if not card.number and issue_named(card.url.casefold()) == issue:
                    return card
        raise
