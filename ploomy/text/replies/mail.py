"""Finds what a mail program or GitHub added to a reply that was sent by e-mail."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ploomy.text.replies.lines import Kind, Line, unquoted

_MAX_HEADER_LINES = 3
_MAX_HEADER_LENGTH = 300

# GitHub replaces each address in an e-mail reply with asterisks.
_GITHUB = re.compile(r"notifications@github\.|@(?:no)?reply\.github\.|\*\*\*@\*\*\*")
_SENDER = re.compile(
    r"@[^\s<>]++\s?>|\b(?:wrote|écrit|escribió|escreveu|scritto|schrieb|schreef|skrev|napisał)"
    r"|писал|写道|寫道|작성|メール"
)
_DATE = re.compile(r"(?<!\d)20\d\d(?!\d)|\d/\d\d?/\d\d")
# Some programs run the last words of an answer into the header.
_RUN_IN = re.compile(r".(?:On|Am|Le|El|Em|Op) ")
_FIELD = re.compile(r"\**[^\W\d][\w -]{0,20}\s?[:\uff1a]")
_RULE = re.compile(r"_{8,}+|-{4,}+|-{2,}+[^-]{1,40}+-{2,}+")
_FOOTER = re.compile(
    r"(?:— ?)?Reply to this email directly(?:,| or) view it on"
    r"|You are receiving this because you (?:were|are|authored|commented|modified|have)"
)
_FOOTER_REST = re.compile(
    r"<https?://\S++(?: or(?: unsubscribe)?)?$|\.$|,? ?(?:or )?unsubscribe\W*+(?:http\S++)?$"
    r"|GitHub\W*+(?:http|or|$)|(?:Message )?ID:|[^\s@]*+@\S*>$"
)
_SIGNATURE = re.compile(
    r"(?:(?:sent from|sent with|get outlook for|envoyé (?:de|depuis)|enviado (?:desde|do|de)"
    r"|inviato da|verstuurd vanaf|von meinem|отправлено \u0441) (?:(?:my|mon|mi|meu|mijn) )?"
    r"(?:iphone|ipad|ios|android|(?:mobile |cell |smart)?phone|mobile|samsung|galaxy|pixel"
    r"|outlook|gmail|mail|yahoo mail|proton ?mail)"
    r"(?: (?:for|on|ios|android|iphone|windows|galaxy|smartphone|phone|device|mobile|gesendet))*"
    r"|iphoneから送信|发自我的 ?iphone)\.?(?: ?<https?://\S+>)?",
    re.IGNORECASE,
)


def mark_footers(lines: Sequence[Line]) -> list[Line]:
    """Marks GitHub's footer and a mail program's signature."""
    marked = list(lines)
    within = False
    for index, line in enumerate(lines):
        prose = unquoted(line.prose).strip()
        if _FOOTER.match(prose) and line.kind is not Kind.SHOWN:
            within = True
            for above in range(max(0, index - 2), index):
                if unquoted(lines[above].prose).strip() in ("—", "--"):
                    marked[above] = replace(lines[above], kind=Kind.MAIL)
        elif not _FOOTER_REST.match(prose):
            within = False
        if within:
            marked[index] = replace(line, kind=Kind.MAIL)
        elif line.kind is Kind.OWN and _SIGNATURE.fullmatch(prose):
            marked[index] = replace(line, kind=Kind.SIGNATURE)
    return marked


def names_github(header: str) -> bool:
    return bool(_GITHUB.search(header))


def headers(lines: Sequence[Line]) -> Iterator[range]:
    """What may introduce a copy of a mail: "On … wrote:", or Outlook's fields in any language."""
    prose = [unquoted(line.prose).strip() for line in lines]
    index = 0
    while index < len(prose):
        found = _fields(prose, index) or _attribution(prose, index)
        if found:
            yield found
        index = max(index + 1, found.stop)


def _fields(prose: Sequence[str], first: int) -> range:
    ruled = bool(_RULE.fullmatch(prose[first]))
    start = first + ruled + (ruled and prose[first + 1 : first + 2] == [""])
    block = prose[start : start + 8]
    if not block or not _FIELD.match(block[0]) or not (ruled or "@" in block[0]):
        return range(0)
    block = block[: block.index("")] if "" in block else block
    fields = [index for index, line in enumerate(block) if _FIELD.match(line)]
    if len(fields) < 3:
        return range(0)
    # A long subject is wrapped, and ends with the number.
    wrapped = len(block) == fields[-1] + 2 and re.search(r"#\d++\)$", block[-1])
    return range(first, start + fields[-1] + 1 + bool(wrapped))


def _attribution(prose: Sequence[str], first: int) -> range:
    """Mail programs wrap a long one. Its date is on its first line."""
    line = prose[first]
    if len(line) > _MAX_HEADER_LENGTH or not (_DATE.search(line) or names_github(line)):
        return range(0)
    if _RUN_IN.search(line):
        return range(0)
    for last in range(first, min(len(prose), first + _MAX_HEADER_LINES)):
        if not prose[last] or (last > first and _DATE.search(prose[last])):
            break
        if prose[last].endswith((":", "\uff1a")):
            header = " ".join(prose[first : last + 1])
            fits = len(header) <= _MAX_HEADER_LENGTH and _SENDER.search(header)
            return range(first, last + 1) if fits else range(0)
    return range(0)
