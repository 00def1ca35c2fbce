"""Titles and names as a voice can read them, for `ploomy recap` and for Plancia."""

import re
import unicodedata

MOST_CHARACTERS = 70

_UNSAID = re.compile(r"\w+://\S+|\bwww\.\S+|\b(?=[a-f]*[0-9])(?=[0-9]*[a-f])[0-9a-f]{7,}\b")
_ISSUE = re.compile(r"(?:\bissue +)?(?:\b[\w.-]+/[\w.-]+)?#(?=[0-9])", re.IGNORECASE)
_IN_WORDS = str.maketrans({"&": " and ", "+": " plus ", "%": " percent ", "\u2019": "'"})
# The marks that a voice reads well: those of "don't", "built-in", "3.12" and "this, that".
_HELPFUL_MARK = re.compile(r"(?<=[^\W_])['-](?=[^\W_])|(?<=\d)[.,](?=\d)|(?<=[^\W_]),(?= )")


def spoken(text: str) -> str:
    """A few words on one line, with no link, commit or symbol. It may be empty."""
    text = _ISSUE.sub(" issue ", _UNSAID.sub(" ", text[:500])).translate(_IN_WORDS)
    marks = {found.start() for found in _HELPFUL_MARK.finditer(text)}
    kept = (each if at in marks or _is_said(each) else " " for at, each in enumerate(text))
    line = " ".join("".join(kept).split())
    if len(line) > MOST_CHARACTERS:
        line = line[: MOST_CHARACTERS + 1].rsplit(" ", 1)[0][:MOST_CHARACTERS]
    return line.rstrip(",")


def repo_name(repo: str) -> str:
    """Without its owner, as people say it."""
    return spoken(repo.rpartition("/")[2])


def _is_said(character: str) -> bool:
    """Letters, digits, and the combining marks with which many scripts write their vowels."""
    return character.isalnum() or unicodedata.category(character) in ("Mn", "Mc")
