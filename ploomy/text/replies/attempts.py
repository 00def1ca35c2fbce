"""Recognises a command that was typed in a way that does not run."""

import re
from collections.abc import Sequence

from ploomy.text.markdown import MASK
from ploomy.text.replies.lines import Kind, Line

ACTS = ("approve", "review", "check", "split")
VERBS = ("plan", "go", "revise", "ask", *ACTS, "reject", "retry", "cancel", "help")
TAKE_TEXT = ("revise", "ask")

_WRAPPER = re.compile(r"^\s*+(?:```|~~~)[`~]*+\w*+\s*+$|</?(?:pre|code|kbd|b|strong)>")
_DECORATION = r"(?:[\s*_`\"'“•#+-]|\d++[.)])*+"
_ENDING = re.compile(r"[\s*_`\"'”.,!]*+(?:please[.!]?\s*+)?", re.IGNORECASE)
# A placeholder from the help, or a sentence that has the command as its subject.
_TALK = re.compile(
    r"\s*+<(?:what|question)>"
    r"|(?:[^`]*+`++|[*_\"'”]++)\s++(?:is|was|does|did|doesn|didn|isn|has|can|should|would|will"
    r"|seems|fails|failed|works|worked)\b"
)


def attempted_verb(own: Sequence[Line], slug: str) -> str | None:
    """The verb that a person's own lines try to give, or "" if it is not a known one."""
    attempt = re.compile(
        rf"{_DECORATION}(?P<sign>[/\\\uff0f!]++ ?|@/?)?(?:{re.escape(slug)}|plo++m++y)"
        rf"(?:\[bot\])?(?:[\s*_`,:/-]*+(?:please )?(?P<verb>{'|'.join(VERBS)})(?![^\W_]|[./-]\w)"
        r"|(?=[\s*_`]|$))",
        re.IGNORECASE,
    )
    shown = [(line, text) for line in own if (text := _WRAPPER.sub("", line.text).strip())]
    found = [(line, match) for line, text in shown if (match := attempt.match(text))]
    # Several commands are a list of them, as in the help.
    if len({(match["verb"] or "").casefold() for _, match in found}) != 1:
        return None
    line, match = found[0]
    sign, verb = match["sign"] or "", (match["verb"] or "").casefold()
    rest = match.string[match.end() :]
    addressed = sign.startswith("@") and line.kind is Kind.OWN and not line.prose.startswith(MASK)
    if (line is not shown[0][0] and not addressed) or _TALK.match(rest):
        return None
    if verb in TAKE_TEXT or (verb and _ENDING.fullmatch(rest) and (addressed or len(shown) == 1)):
        return verb
    is_slashed = bool(sign) and not sign.startswith("@")
    words_follow_code = bool(rest.partition("`")[2].strip("`. "))
    return verb if is_slashed and len(shown) == 1 and not words_follow_code else None
