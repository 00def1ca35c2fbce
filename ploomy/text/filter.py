"""The one filter that all published text passes."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from textwrap import indent
from typing import Any

from ploomy.text.escaping import Page, defuse_block, defuse_line
from ploomy.text.markdown import as_fence, as_span, blocks, normalise
from ploomy.text.redaction import secret_patterns, without_paths, without_secrets

ELLIPSIS = "…"

_MAX_PASSES = 8
_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")
_FENCE = re.compile(r"^[ \t]*+(?:```|~~~)", re.MULTILINE)
_SENTENCE = re.compile(r"`|[-*] |\d+\. |\[[^ ]|\*\*\w|[A-Z][a-z]*+[,:]?\s(?!-)|[^\0-\x7f]")
_SHELL = re.compile(r"[=|$\"<>]| --?\w")
_FRAGILE = re.compile(r"[\n*_~\\<>&$\[@#`]|  |/ploomy")


@dataclass(frozen=True)
class Filter:
    """Each result stands alone, and is unchanged by a second pass through `block` or `line`."""

    secrets: frozenset[str] = field(repr=False)
    checkouts: str
    private_folders: tuple[str, ...]
    page: Page = field(default_factory=Page)

    def for_comment(self, repo_url: str, commit: str | None) -> "Filter":
        """Relative links will lead to the files at this commit."""
        return replace(self, page=Page(repo_url and f"{repo_url}/blob/{commit or 'HEAD'}"))

    def for_file(self, repo_url: str, commit: str | None) -> "Filter":
        """The same, but mentions, closing keywords and commands stay: none acts there."""
        page = self.for_comment(repo_url, commit).page
        return replace(self, page=replace(page, is_comment=False))

    def redact(self, text: str) -> str:
        """Plain text without secrets and local paths, for logs and the terminal."""
        text = without_secrets(text, secret_patterns(self.secrets))
        return without_paths(text, self.checkouts, self.private_folders)

    def redact_all(self, value: Any) -> Any:
        """Every string in a JSON value."""
        if isinstance(value, dict):
            return {name: self.redact_all(each) for name, each in value.items()}
        if isinstance(value, list):
            return [self.redact_all(each) for each in value]
        return self.redact(value) if isinstance(value, str) else value

    def block(self, markdown: str, limit: int | None = None) -> str:
        """A run of Markdown blocks, to be set off by blank lines."""
        return _fit(markdown, limit, self._block)

    def line(self, markdown: str, limit: int | None = None) -> str:
        """One line of inline Markdown, for a list item, a heading or the rest of a line."""
        return _fit(markdown, limit, self._line)

    def item(self, markdown: str, depth: int = 1) -> str:
        """The rest of an item in a list of "- ", in which fenced code keeps its lines."""
        if not _FENCE.search(markdown):
            return self.line(markdown)
        return "\n" + indent(self.block(markdown), "  " * depth, lambda line: line != "\n")

    def check(self, text: str) -> str:
        """A bare command or Markdown: one line, or blocks if the text has several lines."""
        text = text.strip()
        prose = re.sub(r"`[^`]*+`", "", text)
        is_markdown = _SENTENCE.match(text) or _FENCE.search(text) or not _FRAGILE.search(text)
        if is_markdown or (prose != text and not _SHELL.search(prose)):
            return self.block(text) if "\n" in text else self.line(text)
        return self.fenced(text) if "\n" in text else self.code(text)

    def code(self, text: str) -> str:
        """Any text as one code span."""
        return as_span(self._plain(self._plain(text).replace("\n", " ")))

    def fenced(self, text: str) -> str:
        """Any text as one fenced block."""
        return as_fence(self._plain(text))

    def _plain(self, text: str) -> str:
        return self.redact(_CONTROL.sub("", normalise(text)))

    def _block(self, text: str) -> str:
        settled = _settle(text, lambda text: defuse_block(self._plain(text), self.page))
        return self.fenced(text) if settled is None else settled

    def _line(self, text: str) -> str:
        settled = _settle(text, lambda text: defuse_line(self._plain(text), self.page))
        return self.code(text.replace("`", "'")) if settled is None else settled


def _settle(text: str, one_pass: Callable[[str], str]) -> str | None:
    """None for text so contrived that every pass uncovers more. It is then shown as code."""
    for _ in range(_MAX_PASSES):
        before, text = text, one_pass(text)
        if text == before:
            return text
    return None


def _fit(text: str, limit: int | None, clean: Callable[[str], str]) -> str:
    # Cleaned before the cut, so that no secret is halved, and after it, since code may be opened.
    whole = clean(text)
    if limit is None or len(whole) <= limit:
        return whole
    room = limit - len(ELLIPSIS)
    while room > 0:
        head = whole[: _cut(whole, room)].rstrip()
        ends_in_fence_mark = head.endswith(("```", "~~~"))
        fitted = clean(head + "\n" * ends_in_fence_mark + ELLIPSIS)
        if len(fitted) <= limit:
            return fitted
        room = _less_room(room, len(fitted), limit)
    return ELLIPSIS if limit > 0 else ""


def _cut(text: str, room: int) -> int:
    """The end of a line or else of a word, if that gives up little of the room."""
    for gap in "\n ":
        if (found := text.rfind(gap, room * 3 // 4, room + 1)) > 0:
            return found
    return room


def _less_room(room: int, length: int, limit: int) -> int:
    return min(room - 1, room * limit // length)


_AS_COMMENT = Filter(frozenset(), "", ())


def split(markdown: str, limit: int) -> list[str]:
    """A file as comments of at most `limit` characters, cut between blocks if possible."""
    markdown = _AS_COMMENT.block(markdown)
    if len(markdown) <= limit:
        return [markdown] if markdown.strip() else []
    starts = [block.start for block in blocks(markdown, html=False) if block.token.level == 0]
    parts = [""]
    for start, end in zip([0, *starts[1:]], [*starts[1:], len(markdown)], strict=True):
        block = markdown[start:end]
        length = len(block.rstrip("\n"))
        if len(parts[-1]) + length <= limit:
            parts[-1] += block
        elif length <= limit and not block[0].isspace():
            parts.append(block)
        else:
            parts += (piece + "\n\n" for piece in _pieces(block.rstrip("\n"), limit) if piece)
    return [part.strip("\n") for part in parts if part.strip()]


def _pieces(block: str, limit: int) -> Iterator[str]:
    """A block that cannot start a part as it is. A cut can expose code, so each is filtered."""
    while block:
        room = limit
        while True:
            cut = len(block) if len(block) <= room else _cut(block, room)
            piece = _AS_COMMENT.block(block[:cut] + "\n")
            if len(piece) <= limit or room == 1:
                break
            room = max(1, _less_room(room, len(piece), limit))
        yield piece
        block = _continued(block[:cut], block[cut:])


def _continued(head: str, rest: str) -> str:
    """The rest of a block, made to stand alone: under its fence's opening or its table's header."""
    found = blocks(head, html=False)
    if not rest or not found:
        return rest
    start, _, token = found[-1]
    lines = head[start:].split("\n")
    opening = []
    if token.type == "table" and rest.startswith("\n"):
        opening = lines[:2]
    elif token.type == "fence" and len(lines) == token.content.count("\n") + 1:
        opening = lines[:1]
    # Repeating more than was used up would never come to an end.
    if len("\n".join(opening)) + 1 >= len(head):
        opening = []
    rest = "\n".join([*opening, rest.removeprefix("\n")])
    margin = len(rest) - len(rest.lstrip(" "))
    if token.type == "code_block" or not margin:
        return rest
    nested = re.match(rf"(?: {{{margin}}}.*+|\n)*+", rest)
    end = nested.end() if nested else 0
    return re.sub(rf"(?m)^ {{{margin}}}", "", rest[:end]) + rest[end:]
