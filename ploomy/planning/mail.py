"""Finds what a mail program or GitHub added to a reply that was sent by e-mail."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

_MAX_HEADER_LINES = 3
_MAX_HEADER_LENGTH = 300

_QUOTED = re.compile(r"[\s\ufeff\u200b]*+>")
# GitHub replaces each address in an e-mail reply with asterisks.
_GITHUB = re.compile(r"notifications@|@(?:no)?reply\.|\*\*\*@\*\*\*|\[bot\] ?<")
_ADDRESS = re.compile(r"<\s?[^\s<>@]++@[^\s<>]++\s?>|\[bot\] ?(?:\S{1,20} ?)?[:\uff1a]$")
_YEAR = re.compile(r"(?<!\d)20\d\d(?!\d)|\d/\d\d?/\d\d")
_TIME = re.compile(r"\d[:.h]\d\d(?!\d)")
_WROTE = re.compile(
    r"(?:wrote|écrit|escribió|escreveu|scritto|napisał\S*|писал\S*|写道|寫道|작성|メール)\s?[:\uff1a]$"
    r"|\b(?:schrieb|schreef|skrev)\b"
)
_FIELD = re.compile(r"\**[^\W\d][\w -]{0,20}\s?[:\uff1a]")
_RULE = re.compile(r"_{8,}+|-{4,}+|-{2,}+[^-]{1,40}+-{2,}+")
_ORIGINAL = re.compile(r"-{2,} ?Original Message ?-{2,}", re.IGNORECASE)
_FOOTER = re.compile(
    r"(?:— ?)?Reply to this email directly(?:,| or) view it on GitHub"
    r"|You are receiving this because you"
)
_FOOTER_REST = re.compile(
    r"<?https?://\S+(?:$| or)|\.$|,? ?(?:or )?unsubscribe|(?:Message )?ID:|[^\s@]*@\S*>$"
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


def is_quoted(line: str) -> bool:
    return bool(_QUOTED.match(line))


def _original_start(lines: Sequence[str]) -> int:
    """The line at which an unquoted copy of the message being answered starts, or the end."""
    for index, line in enumerate(lines):
        if is_quoted(line):
            continue
        if _ORIGINAL.fullmatch(line.strip()) or _starts_fields(lines, index):
            return index
    return len(lines)


def _starts_fields(lines: Sequence[str], index: int) -> bool:
    """Outlook's From, Sent, To and Subject in any language, with the rule above them."""
    ruled = bool(_RULE.fullmatch(lines[index].strip()))
    if not ruled and "@" not in lines[index]:
        return False
    fields = [line for line in lines[index + ruled : index + 8] if line.strip()][:3]
    if len(fields) < 3 or not all(map(_FIELD.match, fields)):
        return False
    named = _ADDRESS.search(fields[0]) or fields[0].startswith("From:")
    return bool(_GITHUB.search(fields[0]) or (ruled and named))


def added_lines(lines: Sequence[str]) -> set[int]:
    """The numbers of the lines that the writer did not type. Code in `lines` is masked."""
    end = _original_start(lines)
    lines = [line.strip() for line in lines]
    added = set(range(end, len(lines)))
    added.update(i for i in range(end) if _SIGNATURE.fullmatch(lines[i]))
    footer = set(_footer(lines))
    added |= footer
    last_footer = max(footer, default=0)
    filled = [i for i in range(end) if lines[i] and i not in added]
    runs = [list(run) for _, run in groupby(filled, key=lambda i: is_quoted(lines[i]))]
    for position, run in enumerate(runs):
        if is_quoted(lines[run[0]]):
            continue
        added.update(_header(lines, run[-1]))
        if position == len(runs) - 1 and run[-1] < last_footer:
            added.update(_unquoted_original(lines, run))
    if runs and is_quoted(lines[runs[-1][0]]):
        added.update(_trailing_quotation(lines, runs[-1], runs[-2][-1] if runs[1:] else None))
    return added


def _footer(lines: Sequence[str]) -> Iterator[int]:
    within = False
    for index, line in enumerate(lines):
        if _FOOTER.match(line):
            within = True
            yield from (i for i in range(max(0, index - 2), index) if lines[i] in ("—", "--"))
        elif not _FOOTER_REST.match(line):
            within = False
        if within:
            yield index


def _header(lines: Sequence[str], last: int) -> range:
    """The lines of an "On … wrote:" that ends at `last`. Mail programs wrap long ones."""
    if not lines[last].endswith((":", "\uff1a")):
        return range(0)
    for first in range(last, max(-1, last - _MAX_HEADER_LINES), -1):
        line, header = lines[first], " ".join(lines[first : last + 1])
        if not line or len(header) > _MAX_HEADER_LENGTH:
            break
        year, time = _YEAR.search(line), _TIME.search(line)
        dated = (year and time) or ((year or time) and (first == last or line.startswith("On ")))
        if dated and (_GITHUB.search(header) or _ADDRESS.search(header) or _WROTE.search(header)):
            return range(first, last + 1)
    line = lines[last][-_MAX_HEADER_LENGTH:]
    undated = _WROTE.search(line) and (_GITHUB.search(line) or _ADDRESS.search(line))
    return range(last, last + 1) if undated else range(0)


def _unquoted_original(lines: Sequence[str], run: list[int]) -> range:
    """What stands between a header and GitHub's footer is the notification."""
    for index in run:
        if header := _header(lines, index):
            return range(header.start, run[-1] + 1)
    return range(0)


def _trailing_quotation(lines: Sequence[str], quote: list[int], before: int | None) -> list[int]:
    """A last quote that a mail program made. One that a person made shows what they answer."""
    inner = [lines[index].lstrip("> ") for index in quote]
    if before is not None and _header(lines, before):
        return quote
    # Apple Mail puts the header inside the quote.
    headed = any(_header(inner, last) for last in range(min(len(inner), _MAX_HEADER_LINES + 1)))
    return quote if headed or any(map(_FOOTER.match, inner)) else []
