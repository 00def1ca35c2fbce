"""Puts backticks around each word of prose that GitHub would act on, or show otherwise.

Only links are rewritten. One change can uncover work for another, so the caller repeats a pass
until it changes nothing.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import quote

from ploomy.text.markdown import (
    CELL,
    MASK,
    Block,
    Span,
    as_span,
    blocks,
    inline_spans,
    replace_spans,
    self_contained,
)
from ploomy.text.references import CLOSING_KEYWORD

# Stands in for Markdown that is meant as such, as MASK does for code.
_MARKUP = "\x01"

_MARGIN = r"^(?:[ \t>]|[-+*][ \t]|\d{1,9}[.)][ \t])*+"
_NOT_AN_INDEX = r"(?<![A-Za-z0-9\])!\\\0])(?<![A-Za-z0-9_]_)"
_TEXT = r"\[(?P<text>(?:[^\[\]\\]|\[[^\[\]\\]*+\](?!\())*+)\]"
_TARGET = r"(?P<target><[^<>\\`\n\0]*+>|(?:[^\s()<\\`\0]|\([^\s()\\`\0]*+\))++)"
_TITLE = r"(?: ++(?:\"[^\"\\`\n\0]*+\"|'[^'\\`\n\0]*+'))?"
_LINK = re.compile(
    rf"{_NOT_AN_INDEX}{_TEXT}\( *+{_TARGET}{_TITLE} *+\)"
    r"|(?P<autolink><(?:(?:https?://|mailto:)[^\s<>`\0]++|\w[\w.+-]*+@[a-z0-9]++\.[a-z]++)>)"
    r"|(?:https?://|www\.)[^\s<]*[^\s<*_~.,:]",
    re.ASCII,
)
_DEFINITION = re.compile(rf"(?m)^ {{0,3}}\[([^\[\]^\n\0]++)\]: *+{_TARGET}{_TITLE} *+$\n?")
_REFERENCE = re.compile(rf"{_NOT_AN_INDEX}{_TEXT}(?:\[(?P<label>[^\[\]]*+)\])?+(?![(:])")
# Each use repeats its target, so there must be an end to them.
_MAX_REFERENCES = 200
_PATH = re.compile(r"(?!//)([^:#?]++)(?::(\d++)(?:[-:]\d++)?|([#?].*+))?")

_EMPHASIS = [
    re.compile(rf"{before}({mark})(?=[^\s{first}])((?:(?!\1)[\s\S])++)(?<![\s/\\])\1{after}")
    for before, marks, first, after in (
        (r"(?<![A-Za-z0-9)\]*\\])", (r"\*\*\*", r"\*\*", "~~"), "", "(?![A-Za-z0-9])"),
        (r"(?<![^\s(\x01])", (r"\*", r"__(?=[^\W_]++ )", "_"), "./_", r"(?!\.?[\w*/])"),
    )
    for mark in marks
]
# Where each character can open or close emphasis, a deletion or a formula.
_DELIMITERS = [
    re.compile(each) for each in (r"\*++", r"(?<![^\W_])_++|(?<!_)_++(?![^\W_])", "~++", r"\$")
]
_MISREAD = [
    re.compile(each, re.MULTILINE)
    for each in (
        r"`|~~~|\]\(|\\(?![A-Za-z0-9 ])|&#?[A-Za-z0-9]{1,32};",
        r"<(?:[!?]|/?[A-Za-z][A-Za-z0-9-]*+(?:\s|/?>|$)|[^\s<>]*+\0|[^\s<>:@]++[:@][^\s<>]*+>)",
        r"(?<![^\n\x01])\[(?:[^\[\]\\]|\\[\s\S])*+\]:",
        # A bare URL would take in the backtick that opens a span.
        r"(?:://|www\.)(?:(?!://|www\.)[^ \t\n<\0])*+\0",
    )
]
_MENTION_OR_COMMAND = re.compile(r"(?<![A-Za-z0-9])@[A-Za-z0-9]|(?<!\S)/(?i:ploomy)\b")
# Kept apart, since one search for both can take long, and no other thread runs during a search.
_CLOSING_KEYWORD = re.compile(CLOSING_KEYWORD, re.IGNORECASE)
_CLOSED_ISSUE = re.compile(
    r"[\s:*_~>]*+(?:\[[^\[\]]*+\]\()?[\[<]?"
    r"(?:[\w./-]{0,140}+#|GH-|\S{1,300}/(?:issues|pull)/)\d",
    re.IGNORECASE,
)
_LEAVES_ITS_LINE = re.compile(
    r"^(?:(?:\d{1,9}[.)]|#{1,6}|[-+*]|\[[ xX]\])(?!\S)|>|[-=_*|:][-=_*|:\s]*+$)|(?<= )#++$"
)
# Chinese and Japanese set no spaces between words.
_WORD = re.compile(
    r"(?:^\[ \]|<[A-Za-z/!?][^<>\n\x01]*+>|\[[^\[\]\n\x01]*+\](?=\()"
    r"|[^ \t\n\x01\u3000-\u9fff\uff00-\uffef])++"
)
_STOP = re.compile(r"(?<=[^\\.])[.,:]\Z")
# GitHub ends a span at a line that starts a block, and opens none with over 80 backticks.
_UNSURE_SPAN = re.compile(r"\A`{81}|\n[ \t>]*+(?:<|\[\^|[-|:][-|: \t]*+\n)")


@dataclass(frozen=True)
class Page:
    """Where a text will be shown."""

    files_url: str = ""
    """What relative links start from. Without it they stay as they are."""
    is_comment: bool = True


def defuse_block(text: str, page: Page) -> str:
    pieces = []
    for part, kind in _parts(*self_contained(_with_inline_links(text))):
        if kind == "table":
            rows = "\n".join(map(_with_whole_spans, part.split("\n")))
            pieces.append(CELL.sub(lambda cell: _prose(cell[0], page, "cell"), rows))
        else:
            pieces.append(_prose(part, page) if kind == "inline" else part)
    return "".join(pieces).strip("\n")


def defuse_line(text: str, page: Page) -> str:
    """For text that must stay within one line of someone else's block."""
    lines = _with_inline_links(text).split("\n")
    return _prose(" ".join(filter(None, map(str.strip, lines))), page, "line")


def _with_inline_links(text: str) -> str:
    """A definition would reach into the texts around it, and be lost when its own is cut."""
    if "]:" not in text:
        return text
    masked = "".join(
        _masked(part) if kind in ("inline", "table") else MASK * len(part)
        for part, kind in _parts(text, blocks(text, html=False))
    )
    defined = {match[1].casefold(): match for match in _DEFINITION.finditer(masked)}
    edits: dict[Span, str] = {}
    for use in _REFERENCE.finditer(masked):
        found = defined.get((use["label"] or use["text"]).casefold())
        if (
            found
            and len(edits) < _MAX_REFERENCES
            and not found.start() <= use.start() < found.end()
        ):
            edits[Span(*found.span(), "block")] = ""
            edits[Span(use.end("text"), use.end(), "span")] = f"]({found['target']})"
    return replace_spans(text, sorted(edits.items()))


def _parts(text: str, found: list[Block]) -> Iterator[tuple[str, str]]:
    """The whole text by kind of block. What is nested deeper than the parser goes is prose."""
    before, done = "", 0
    for start, end, token in found:
        kind = token.type
        if kind == "code_block" and before not in ("", "fence"):
            # Parsers differ on indented code that no blank line sets off, or after an empty item.
            above = text[text.rfind("\n", 0, start - 1) + 1 : start]
            if above.strip("> \t\n")[:1] not in ("", "#") or before == "list_item_open":
                kind = "inline"
        if kind in ("inline", "table", "fence", "code_block", "hr"):
            yield from [(text[done:start], "inline"), (text[start:end], kind)]
            done = end
        before = kind
    yield text[done:], "inline"


def _with_whole_spans(row: str) -> str:
    """In a table a "|" ends the cell even within code, and what follows may be dropped."""
    spans = inline_spans(row, 0, len(row), html=False)
    return replace_spans(
        row, ((span, re.sub(r"(?<!\\)\|", r"\\|", row[span.start : span.end])) for span in spans)
    )


def _masked(text: str) -> str:
    spans = inline_spans(text, 0, len(text), html=False)
    sure = (span for span in spans if not _UNSURE_SPAN.search(text[span.start : span.end]))
    return replace_spans(text, ((span, MASK * (span.end - span.start)) for span in sure))


def _prose(text: str, page: Page, place: str = "block") -> str:
    """Every stand-in is as long as what it hides, so that a position holds in the text too."""
    if not text.strip():
        return text
    edits: list[tuple[Span, str]] = []

    def hide_link(link: re.Match[str]) -> str:
        if link["text"] is None:
            return _MARKUP * len(link[0]) if link["autolink"] else re.sub("[*_~$]", "-", link[0])
        if (target := _destination(link["target"], page.files_url)) is None:
            return link[0]
        edits.append((Span(*link.span("target"), "span"), target))
        return _MARKUP + link["text"] + _MARKUP * (link.end() - link.end("text"))

    masked = _masked(text).replace("\\|", "xx") if place == "cell" else _masked(text)
    keywords = _CLOSING_KEYWORD.finditer(masked) if page.is_comment else ()
    risky = [each for each in keywords if _CLOSED_ISSUE.match(masked, each.end())]
    bare = _LINK.sub(hide_link, masked)
    if place == "line":
        risky += _LEAVES_ITS_LINE.finditer(masked)
    else:
        bare = re.sub(_MARGIN, lambda margin: _MARKUP * len(margin[0]), bare, flags=re.MULTILINE)
    patterns = [*_MISREAD, *(each for each in _DELIMITERS if _can_pair(each, bare))]
    for emphasis in _EMPHASIS:
        bare = emphasis.sub(lambda match: match[2].center(len(match[0]), _MARKUP), bare)
    risky += (match for pattern in patterns for match in pattern.finditer(bare))
    if page.is_comment:
        risky += _MENTION_OR_COMMAND.finditer(bare.replace(_MARKUP, " "))
    starts = {match.start() for match in risky}
    for word in _WORD.finditer(bare) if starts else ():
        if not starts.isdisjoint(range(*word.span())):
            start, end = word.start(), word.end() - bool(_STOP.search(word[0]))
            edits.append((Span(start, end, "span"), _as_code(text[start:end], bare[start:end])))
    return replace_spans(text, sorted(edits))


def _can_pair(delimiter: re.Pattern[str], text: str) -> bool:
    later = list(delimiter.finditer(text))[1:]
    return any(not text[each.start() - 1].isspace() for each in later)


def _as_code(word: str, masked: str) -> str:
    """Two spans cannot touch, so those within the word become part of the new one."""
    spans = (Span(*each.span(), "span") for each in re.finditer(f"{MASK}+", masked))
    inner = ((span, word[span.start : span.end].strip("`")) for span in spans)
    unpadded = ((span, re.sub(r"\A (.+) \Z", r"\1", code)) for span, code in inner)
    return as_span(replace_spans(word, unpadded))


def _destination(target: str, files_url: str) -> str | None:
    """None for what must not be a link."""
    address = target.removeprefix("<").removesuffix(">")
    if re.match(r"(?i)https?://|mailto:|#", address):
        return target
    if not (found := _PATH.fullmatch(address)) or re.search(r"&#?\w*+;|&#", address):
        return None
    if not files_url:
        return None if found[2] and "." not in found[1] else target
    path = posixpath.normpath(f"/{found[1].lstrip('/')}")
    rest = f"#L{found[2]}" if found[2] else found[3] or ""
    return files_url + quote(path, safe="/%") + quote(rest, safe="#?=&%")
