"""Finds copies of Ploomy's comments in a reply, and what was typed into them.

A mail program drops the Markdown, spells links out and wraps lines anew. So only letters and
digits are compared, and only a whole line of ours counts: "Yes" in a copy is an answer.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ploomy.text.markdown import unescape
from ploomy.text.replies.lines import QUOTE_MARKS, Kind, Line, is_quoted, unquoted
from ploomy.text.replies.mail import headers, names_github

_MAX_WRAPPED_LINES = 100
_MAX_COPIES = 3
# So many letters in a row are not the same by chance.
_TELLING = 16

BOX = r"\[ ?[xX✓✔] ?\]|[☑☒✅]\ufe0f?"
_UNSPOKEN = re.compile(
    rf"<!--[^<>]*+>|</?(?:details|summary|sub)>|\]\([^\s()]*+\)|{BOX}|```\w++$"
    r"|[<(](?:https?|mailto):[^\s<>()]*+[>)]"
)
_LAYOUT = re.compile(r"[\s\-=_*#>|`~•·.,:;()\[\]☐\u200b\ufeff]*+")
_LEAD_IN = re.compile(r"(?:\[[^\[\]]*+\])?\S++ left a comment \([^\s()]++\)\s*+(?:<\S++)?")
_OPTION = re.compile(r"^- \[[ xX]\] \*\*\d", re.MULTILINE)


class _Match(NamedTuple):
    key: str
    lines: range


def letters(line: str) -> str:
    return re.sub(r"[\W_]++", "", unescape(_UNSPOKEN.sub(" ", line))).casefold()


def mark_copies(lines: Sequence[Line], ours: Sequence[str], slug: str) -> list[Line]:
    marked = list(lines)
    keys = [letters(line.text) if line.kind is not Kind.MAIL else "" for line in lines]
    sources, every_key = _keys_of(tuple(ours))
    matches = list(_matches(keys, every_key))
    found = list(headers(lines))
    mail_starts = found[0].stop if found else len(lines)
    for _ in range(_MAX_COPIES if matches else 0):
        left = {match.key for match in matches}
        best = max(range(len(ours)), key=lambda i: (sum(map(len, sources[i] & left)), i))
        copy = _one_copy([each for each in matches if each.key in sources[best]], lines, ours[best])
        matches = [each for each in matches if each.key not in sources[best]]
        if copy and (header := _mark_copy(marked, keys, copy, ours[best], found, slug)):
            found.remove(header)
    for header in found:
        if names_github(_text(marked, header)):  # a copy of any other notification is kept
            for index in header:
                marked[index] = replace(marked[index], kind=Kind.QUOTE)
    # Whatever stands below a mail's header may be an earlier mail's, and is never a command.
    for index in range(mail_starts, len(marked)):
        if marked[index].kind is Kind.OWN:
            marked[index] = replace(marked[index], kind=Kind.SHOWN)
    return marked


@lru_cache(1)  # the same for every reply until our next comment
def _keys_of(ours: tuple[str, ...]) -> tuple[list[set[str]], list[str]]:
    sources = [set(_spelling(body)) for body in ours]
    return sources, sorted(set().union(*sources))


@lru_cache(128)
def _spelling(body: str) -> tuple[str, ...]:
    return tuple(map(letters, body.splitlines()))


def _matches(keys: Sequence[str], ours: Sequence[str]) -> Iterator[_Match]:
    """The runs of lines that spell one of our lines. `ours` is sorted."""
    first = 0
    while first < len(keys):
        spelt, match = "", None
        for last in range(first, min(len(keys), first + _MAX_WRAPPED_LINES) if keys[first] else 0):
            if not keys[last]:
                continue
            spelt += keys[last]
            place = bisect_left(ours, spelt)
            if place == len(ours) or not ours[place].startswith(spelt):
                break
            if ours[place] == spelt:
                match = _Match(spelt, range(first, last + 1))
        if match:
            yield match
        first = match.lines.stop if match else first + 1


def _one_copy(matches: list[_Match], lines: Sequence[Line], source: str) -> list[_Match]:
    """Leaves out a line of ours that the person repeats as their answer."""
    quoted = [each for each in matches if is_quoted(lines[each.lines.start].text)]
    room = Counter(_spelling(source))
    copy = []
    for match in reversed(quoted if 2 * len(quoted) >= len(matches) else matches):
        if room[match.key]:
            room[match.key] -= 1
            copy.append(match)
    return copy[::-1]


def _mark_copy(
    lines: list[Line],
    keys: Sequence[str],
    copy: list[_Match],
    source: str,
    found: Sequence[range],
    slug: str,
) -> range:
    """Marks the lines if they are more than a short quote. Gives the header that is theirs."""
    whole = "".join(_spelling(source))
    runs = {whole[at : at + _TELLING] for at in range(len(whole))}
    known = [[k[at : at + _TELLING] in runs for at in range(len(k) - _TELLING + 1)] for k in keys]
    heads = {index for each in found for index in each}
    depth = _depth(lines[copy[0].lines.start])

    def belongs(index: int) -> bool:
        line = lines[index]
        if line.kind is Kind.MAIL or _depth(line) != depth or index in heads:
            return False
        return bool(depth) or _is_layout(line) or any(known[index])

    start, stop = copy[0].lines.start, copy[-1].lines.stop
    while start and (belongs(start - 1) or not lines[start - 1].filled):
        start -= 1
    while stop < len(lines) and belongs(stop):
        stop += 1
    header = next((each for each in reversed(found) if each.stop <= start), range(0))
    touches = header.stop == start and all(map(_is_layout, lines[start : copy[0].lines.start]))
    if not (touches or f"{slug}[bot]" in _text(lines, header)):
        header = range(0)
    size = sum(len(match.key) for match in copy)
    most = len(copy) > 2 and 3 * size >= 2 * len(whole)
    if not (most or (header and size >= _TELLING)):
        return range(0)
    # Whoever quotes or pastes anything but the questions does so to point at it.
    ours = Kind.COPY if header or _OPTION.search(source) else Kind.QUOTE
    copied = {index for match in copy for index in match.lines if keys[index]}
    for index in range(start, stop):
        line, parts = lines[index], known[index]
        if index in copied or _is_layout(line):
            lines[index] = replace(line, kind=ours if line.filled else line.kind)
        elif line.kind is Kind.QUOTE and _depth(line) == depth and not (parts and all(parts)):
            lines[index] = replace(line, text=unquoted(line.text), kind=Kind.SHOWN)
        elif line.kind is Kind.OWN and parts and parts[0]:
            lines[index] = replace(line, kind=Kind.SHOWN)
    for index in header:
        lines[index] = replace(lines[index], kind=Kind.MAIL)
    _keep_questions(lines, copy, source, stop)
    return header


def _depth(line: Line) -> int:
    return marks[0].count(">") if (marks := QUOTE_MARKS.match(line.text)) else 0


def _is_layout(line: Line) -> bool:
    text = unquoted(line.text).strip()
    return bool(_LAYOUT.fullmatch(_UNSPOKEN.sub("", text)) or _LEAD_IN.fullmatch(text))


def _keep_questions(lines: list[Line], copy: list[_Match], source: str, stop: int) -> None:
    """Keeps, as a quote, the line and the heading of ours that typed words stand under."""
    written = {
        key: line for key, line in zip(_spelling(source), source.splitlines(), strict=True) if key
    }
    heading: list[_Match] = []
    is_cut_short = copy[-1].key != next(reversed(written))
    ends = [*(match.lines.start for match in copy[1:]), len(lines) if is_cut_short else stop]
    for match, end in zip(copy, ends, strict=True):
        if written[match.key].startswith(("#", "- [ ] **Go ahead", "- [x] **Go ahead")):
            heading = [match] if written[match.key].startswith("#") else []
        under = lines[match.lines.stop : end]
        if any(line.filled and line.kind in (Kind.OWN, Kind.SHOWN) for line in under):
            for index in (index for each in (*heading, match) for index in each.lines):
                if lines[index].kind is Kind.COPY:
                    quote = f"> {unquoted(lines[index].text).strip()}"
                    lines[index] = replace(lines[index], text=quote, kind=Kind.QUOTE)


def _text(lines: Sequence[Line], header: range) -> str:
    return " ".join(lines[index].text for index in header)
