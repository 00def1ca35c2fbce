"""What a person meant by a comment."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from ploomy.planning.mail import added_lines, is_quoted
from ploomy.planning.markdown import MASK, Span, code_and_comments, normalise, replace_spans

COMMAND_START = r"(?:[^\S\n]|[\ufeff\u200b\u200e\u200f])*+/ploomy"

_PUNCTUATION = r"[.,:;!?…。、\uff01\uff0c\uff1a\uff1b\uff1f]"
_COMMAND = re.compile(
    rf"{COMMAND_START}{_PUNCTUATION}*+(?:\s++|$)(?P<verb>\w++(?:-\w++)*+)?{_PUNCTUATION}*+",
    re.IGNORECASE,
)
_OUR_MARKER = re.compile(r"<!--\s*+PLOOMY_")
# Options stop at J, so that "y", "n" and "k" are read as words.
_CHOICE = re.compile(
    r"(?:[Q#]?([1-9][0-9]?)[\s.:)=-]*+)?\(?([A-J])(?![A-Z])(?:[\s.,;!)/&、。]|and\b)*+",
    re.IGNORECASE | re.ASCII,
)


@dataclass(frozen=True)
class Command:
    verb: str
    """Casefolded, known or not, and empty for a bare /ploomy."""
    text: str
    """The rest of the line, and the lines up to the next command."""


@dataclass(frozen=True)
class Reply:
    text: str
    """What they wrote before any command, with the quotes that they answer."""
    has_words: bool
    """Whether `text` holds anything of their own."""
    commands: tuple[Command, ...]
    choices: dict[int, int] | None = None
    """Each question's chosen option, both from 1, if their own words are nothing but choices."""
    meant: str | None = None
    """The verb, empty if unclear, if the comment is only an attempt at a command."""


def visible(body: str) -> str:
    """An issue's body without the HTML comments, which no maintainer saw."""
    text = normalise(body)
    return _without_comments(text, code_and_comments(text)) if "<!--" in text else text


def read_reply(body: str, ours: Sequence[str] = (), slug: str = "ploomy") -> Reply:
    """`ours` holds the bodies of Ploomy's earlier comments, and `slug` is the App's name."""
    lines, masked = _shown_lines(normalise(body).lstrip("\ufeff"))
    added = added_lines(masked)
    words: list[str] = []
    commands: list[tuple[str, list[str]]] = []
    has_words = False
    for index, (line, prose) in enumerate(zip(lines, masked, strict=True)):
        if index in added:
            continue
        if command := _COMMAND.match(prose):
            commands.append(((command["verb"] or "").casefold(), [line[command.end() :]]))
        elif commands:
            commands[-1][1].append(line)
        else:
            words.append(line)
            has_words = has_words or (_is_filled(line) and not is_quoted(prose))
    return Reply(
        text="\n".join(words).rstrip().lstrip("\n"),
        has_words=has_words,
        commands=tuple(Command(verb, "\n".join(rest).strip()) for verb, rest in commands),
        choices=_choices(words),
    )


def typed_choices(reply: Reply) -> dict[int, int] | None:
    return reply.choices


def _choices(lines: list[str]) -> dict[int, int] | None:
    own = "\n".join(line for line in lines if not is_quoted(line))
    own = unicodedata.normalize("NFKC", own).strip()
    choices: dict[int, int] = {}
    position = 0
    while choice := _CHOICE.match(own, position):
        # Under a quote, a lone letter answers the quoted question, which may not be the first.
        if not choice[1] and (choice[0] != own or any(map(is_quoted, lines))):
            return None
        option = ord(choice[2].upper()) - ord("A") + 1
        if choices.setdefault(int(choice[1] or 1), option) != option:
            return None
        position = choice.end()
    return choices if choices and position == len(own) else None


def _is_filled(line: str) -> bool:
    return bool(line.replace("\u200b", "").replace("\ufeff", "").strip())


def _without_comments(text: str, spans: list[Span]) -> str:
    return replace_spans(text, ((span, "") for span in spans if span.kind == "comment"))


def _shown_lines(text: str) -> tuple[list[str], list[str]]:
    """The lines that show, up to any copy of our own comment, and the same with code masked."""
    spans = code_and_comments(text)
    masks = []
    line_end, quoted = -1, False
    for span in spans:
        if span.start > line_end:
            line_end = found if (found := text.find("\n", span.start)) >= 0 else len(text)
            quoted = is_quoted(text[text.rfind("\n", 0, span.start) + 1 : line_end])
        if _OUR_MARKER.match(text, span.start) and not quoted:
            text = text[: span.start]
            break
        masks.append((span, _mask(text, span, quoted)))
    shown = _without_comments(text, spans[: len(masks)])
    return shown.split("\n"), replace_spans(text, masks).split("\n")


def _is_in_quote(block: str) -> bool:
    """Not so for indented code that starts with a shell's ">" prompt."""
    return block.lstrip(" ").startswith(">") and not block.startswith("    ")


def _mask(text: str, span: Span, quoted: bool) -> str:
    if span.kind == "comment":
        return ""
    code = text[span.start : span.end]
    # Quoted code stays a quote, and a stray backtick in a quote takes no words typed under it.
    if quoted and (span.kind == "span" or _is_in_quote(code)):
        return code
    return re.sub(r"[^\n]", MASK, code)
