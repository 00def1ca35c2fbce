"""Where the code and the hidden comments are in a Markdown text.

markdown-it finds the blocks. It keeps no positions within a block, so spans are scanned here.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from html import unescape as unescape_html
from itertools import accumulate, count
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote, table
from markdown_it.token import Token

# Stands in for code while the text around it is read. `normalise` leaves none in a text.
MASK = "\0"

_MAX_LAZY_LINES = 10
_TICKS = re.compile(r"`+")
_OPENER = re.compile(r"\\.|`+|<!--")
CELL = re.compile(r"(?:\\\||[^|\n])++")
# Only whole entities: in a URL, "&copy=1" is a parameter. And Python refuses a very long number.
_ENTITY = re.compile(r"&#?\w{1,32};")
_MAY_HOLD_SPANS = re.compile(r"`|~~~|<!--|\t| {4}")


class Span(NamedTuple):
    start: int
    end: int
    kind: Literal["block", "span", "comment"]


def _bounded_quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """markdown-it's rule reads ahead over all lines without a ">", which can take square time."""
    if not blockquote(state, start, end, True):
        return False
    if silent:
        return True
    stop, lazy = start, 0
    while stop < end and lazy < _MAX_LAZY_LINES and not state.isEmpty(stop):
        lazy += not blockquote(state, stop, end, True) or state.sCount[stop] < state.blkIndent
        stop += 1
    return blockquote(state, start, stop, False)


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """One token a table: markdown-it's rule makes three a cell, even for cells that rows omit."""
    if not table(state, start, end, True):
        return False
    if silent:
        return True
    enders = state.md.block.ruler.getRules("blockquote")
    stop = start + 2
    while (
        stop < end
        and not state.isEmpty(stop)
        and 0 <= state.sCount[stop] - state.blkIndent < 4
        and not any(ender(state, stop, end, True) for ender in enders)
    ):
        stop += 1
    state.push("table", "table", 0).map = [start, stop]
    state.line = stop
    return True


def _block_parser(*, html: bool) -> MarkdownIt:
    made = MarkdownIt("commonmark", {"html": html}).enable("table").disable(["inline", "reference"])
    made.block.ruler.at("blockquote", _bounded_quote, {"alt": ["paragraph", "blockquote", "list"]})
    made.block.ruler.at("table", _whole_table, {"alt": ["paragraph"]})
    return made


_BLOCK_PARSERS = {html: _block_parser(html=html) for html in (True, False)}


class Block(NamedTuple):
    """Whole lines, with the marks of the lists and quotes around them, less the last newline."""

    start: int
    end: int
    token: Token


class _Tokens(list[Token]):
    """Keeps only those needed: there can be so many that collecting garbage stalls all threads."""

    def __init__(self, *, containers: bool) -> None:
        self._containers = containers

    def append(self, token: Token) -> None:
        if token.nesting == 0 or (token.nesting == 1 and self._containers):
            super().append(token)


def normalise(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").replace(MASK, "")


def unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: unescape_html(entity[0]), text)


def blocks(text: str, *, html: bool, containers: bool = True) -> list[Block]:
    """The blocks of a normalised text, each container before what it holds."""
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    parser, tokens = _BLOCK_PARSERS[html], _Tokens(containers=containers)
    parser.block.parse(text + "\n", parser, {}, tokens)
    return [
        Block(starts[token.map[0]], starts[token.map[1]] - 1, token)
        for token in tokens
        if token.map
    ]


def inline_spans(text: str, start: int, end: int, *, html: bool) -> Iterator[Span]:
    """The code spans of one paragraph, heading or cell, and with `html` its comments."""
    runs: dict[int, list[int]] = defaultdict(list)
    for run in _TICKS.finditer(text, start, end):
        runs[len(run[0])].append(run.start())
    last_comment_end = text.rfind("-->", start, end) if html else -1
    while opener := _OPENER.search(text, start, end):
        start = opener.end()
        if opener[0] == "<!--" and last_comment_end >= opener.start() + 2:
            start = text.index("-->", opener.start() + 2) + 3
            yield Span(opener.start(), start, "comment")
        elif opener[0][0] == "`":
            closers = runs[len(opener[0])]
            if (index := bisect_left(closers, start)) < len(closers):
                start = closers[index] + len(opener[0])
                yield Span(opener.start(), start, "span")


def _html_comments(text: str, start: int, end: int) -> Iterator[Span]:
    while (opened := text.find("<!--", start, end)) >= 0:
        closed = text.find("-->", opened + 2)
        start = closed + 3 if closed >= 0 else len(text)
        yield Span(opened, start, "comment")


def spans_in(text: str, found: Iterable[Block], *, html: bool) -> Iterator[Span]:
    """The code and comments of these blocks, in order and never overlapping."""
    done = 0
    for block_start, end, token in found:
        start = max(block_start, done)
        spans: list[Span] = []
        if start >= end:
            continue
        if token.type in ("fence", "code_block"):
            spans = [Span(start, end, "block")]
        elif token.type == "html_block":
            spans = list(_html_comments(text, start, end))
        elif token.type == "inline":
            spans = list(inline_spans(text, start, end, html=html))
        elif token.type == "table":
            for cell in CELL.finditer(text, start, end):
                spans += inline_spans(text, *cell.span(), html=html)
        yield from spans
        done = spans[-1].end if spans else done


def code_and_comments(text: str) -> list[Span]:
    """What is code or hidden when GitHub shows a normalised text."""
    if not _MAY_HOLD_SPANS.search(text):
        return []
    return list(spans_in(text, blocks(text, html=True, containers=False), html=True))


def replace_spans(text: str, replacements: Iterable[tuple[Span, str]]) -> str:
    pieces, done = [], 0
    for span, replacement in replacements:
        pieces += [text[done : span.start], replacement]
        done = span.end
    return "".join(pieces) + text[done:]


def as_span(line: str) -> str:
    taken = set(map(len, _TICKS.findall(line)))
    ticks = "`" * next(length for length in count(1) if length not in taken)
    padded = line.strip(" ") and (line[0] in "` " or line[-1] in "` ")
    return f"{ticks} {line} {ticks}" if padded else f"{ticks}{line or ' '}{ticks}"


def as_fence(text: str) -> str:
    fence = "`" * (max(map(len, ["``", *_TICKS.findall(text)])) + 1)
    return "\n".join([fence, text.removesuffix("\n"), fence])


def self_contained(text: str) -> tuple[str, list[Block]]:
    """The text, made safe to set between others, and its blocks, which are slow to find again."""
    found = blocks(text, html=False)
    mended = _with_sound_ends(text, found) if found else ""
    return mended, found if mended == text else blocks(mended, html=False)


def _with_sound_ends(text: str, found: list[Block]) -> str:
    """Closes a last fence, and unindents a first block, which a list before it would take in."""
    start, end, token = found[-1]
    lines = text[start:end].split("\n")
    if token.type == "fence" and len(lines) < token.content.count("\n") + 2:
        margin = re.sub(r"[^>\t]", " ", lines[0].partition(token.markup)[0])
        if not text[end:].strip():
            text = text[:end].removesuffix("\n") + f"\n{margin}{token.markup}"
    start, end, token = found[0]
    if token.type == "code_block":
        return as_fence(token.content) + text[end:]
    first = text[start:end]
    if indent := len(first) - len(first.lstrip(" ")):
        return re.sub(rf"(?m)^ {{1,{indent}}}", "", first) + text[end:]
    return text[start:]
