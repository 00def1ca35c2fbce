"""What a person meant by a comment."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace

from ploomy.model.thread import UNNUMBERED, Command, Reply
from ploomy.text.markdown import code_and_comments, normalise
from ploomy.text.replies.attempts import TAKE_TEXT, attempted_verb
from ploomy.text.replies.copies import mark_copies
from ploomy.text.replies.lines import Kind, Line, lines_of, without_comments
from ploomy.text.replies.mail import mark_footers
from ploomy.text.replies.ticks import read_ticks

COMMAND_START = r"(?:[^\S\n]|[\ufeff\u200b\u200e\u200f])*+/ploomy"

_PUNCTUATION = r"[.,:;!?…。、\uff01\uff0c\uff1a\uff1b\uff1f]"
_UNSPACED = "[\u0e00-\u0e7f\u2e80-\ud7af]"  # Thai, Chinese, Japanese and Korean
# What an input method types for ASCII, one character for one.
_FULL_WIDTH = {0x3000: " "} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
_COMMAND = re.compile(
    rf"{COMMAND_START}{_PUNCTUATION}*+(?:\s++|$)(?P<verb>[a-z]++(?={_UNSPACED})|\w++(?:-\w++)*+)?{_PUNCTUATION}*+",
    re.IGNORECASE,
)
# Each one costs a step. Any more are read as words of the last.
_MAX_COMMANDS = 50
_NOT_THEIRS = (Kind.QUOTE, Kind.COPY, Kind.MAIL)
# Options stop at J, so that "y", "n" and "k" are read as words.
_CHOICE = re.compile(
    r"(?:[Q#]?([1-9][0-9]{0,2})[\s.:)=-]*+)?\(?([A-J])(?![A-Z])(?:[\s.,;!)/&、。]|and\b)*+",
    re.IGNORECASE | re.ASCII,
)


def mentions_ploomy(body: str) -> bool:
    """A quick sign that a comment may hold a command."""
    return "ploomy" in body.translate(_FULL_WIDTH).lower()


def visible(body: str) -> str:
    """An issue's body without the HTML comments, which no maintainer saw."""
    text = normalise(body)
    return without_comments(text, code_and_comments(text)) if "<!--" in text else text


def read_reply(body: str, ours: Sequence[str] = (), slug: str = "ploomy") -> Reply:
    """`ours` holds the bodies of Ploomy's earlier comments, and `slug` is the App's name."""
    ticks = read_ticks(mark_copies(mark_footers(lines_of(body)), ours, slug), ours)
    words: list[Line] = []
    parts: list[tuple[str, list[Line]]] = []
    for line in ticks.lines:
        above = parts[-1][1] if parts and line.kind is not Kind.TICK else words
        may_command = line.kind is Kind.OWN and len(parts) < _MAX_COMMANDS
        if may_command and (command := _COMMAND.match(line.prose.translate(_FULL_WIDTH))):
            verb = (command["verb"] or "").casefold()
            quote = _take_quote(above) if verb in TAKE_TEXT else []
            parts.append((verb, [*quote, replace(line, text=line.text[command.end() :].lstrip())]))
        else:
            above.append(line)
    commands = [Command(verb, _command_text(lines)) for verb, lines in parts]
    if ticks.go and all(command.verb != "go" for command in commands):
        commands.append(Command("go", ""))
    own = [line for line in words if line.filled and line.kind in (Kind.OWN, Kind.SHOWN)]
    return Reply(
        text=_joined(words),
        has_words=bool(own) or any(line.kind is Kind.TICK for line in words),
        commands=tuple(commands),
        choices=None if ticks.labels is None else _choices(own, ticks.labels, words),
        meant=None if commands else attempted_verb(own, slug),
    )


def _take_quote(above: list[Line]) -> list[Line]:
    """Takes the quote that a command stands under, with a blank line to end it."""
    start = len(above)
    while start and _is_quote_or_gap(above[start - 1]):
        start -= 1
    quote = [replace(line, kind=Kind.QUOTE) for line in above[start:] if line.kind is not Kind.MAIL]
    # What stands above may have announced the quote, and then needs it too.
    if not (start and above[start - 1].text.rstrip().endswith(":")):
        del above[start:]
    return [*quote, Line("", "", Kind.OWN)] if quote and quote[-1].filled else quote


def _is_quote_or_gap(line: Line) -> bool:
    """A command with no words is no gap: the quote above it is its own."""
    return line.kind in _NOT_THEIRS or not (line.filled or _COMMAND.match(line.prose))


def _joined(lines: Sequence[Line]) -> str:
    kept: list[str] = []
    in_gap = False
    for line in lines:
        if line.kind in (Kind.COPY, Kind.MAIL):
            in_gap = True
        elif line.filled or not (in_gap and kept and not kept[-1].strip()):
            kept.append(line.text)
            in_gap = in_gap and not line.filled
    return "\n".join(kept).rstrip().lstrip("\n")


def _command_text(lines: Sequence[Line]) -> str:
    unsigned = _joined([line for line in lines if line.kind is not Kind.SIGNATURE]).strip()
    return unsigned and _joined(lines).strip()


def _choices(
    own: Sequence[Line], ticked: Sequence[str], words: Sequence[Line]
) -> dict[int, int] | None:
    typed = "\n".join([*ticked, *(line.text for line in own)])
    # One by one, since Python takes square time to put a run of accents in order.
    typed = "".join(unicodedata.normalize("NFKC", character) for character in typed).strip()
    choices: dict[int, int] = {}
    position = 0
    while choice := _CHOICE.match(typed, position):
        # Under a quote, a lone letter answers the quoted question, which may not be the first.
        if not choice[1] and (choice[0] != typed or any(w.kind is Kind.QUOTE for w in words)):
            return None
        option = ord(choice[2].upper()) - ord("A") + 1
        if choices.setdefault(int(choice[1] or UNNUMBERED), option) != option:
            return None
        position = choice.end()
    return choices if choices and position == len(typed) else None
