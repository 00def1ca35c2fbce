"""Whether the code at a cited line is still in a later copy of its file, in any language."""

import re
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import islice
from typing import Literal, NamedTuple

from ploomy.citations.symbols import defined_on, is_declaration, symbol_line

_PROSE = re.compile(
    r"(?i:\.(?:md|mdx|markdown|rst|adoc)|(?:^|/)(?:change(?:log|s)|news|history|readme)(?:\.txt)?)$"
)
_HAS_BACKTICK_STRINGS = re.compile(r"\.(?:[cm]?[jt]sx?|go|vue|svelte)$")
_STRING_OR_COMMENT = re.compile(
    r"""\"\"\"|'''|`|"(?:\\.|[^"\\])*+"?|'(?:\\.|[^'\\])*+'?|(?<!\S)(?:#|//|/\*|\* ).*|\\."""
)
_COMMENT = ("#", "//", "/*")
# At a definition's own indentation, these go on with it.
_CONTINUATION = re.compile(r"[)\]{}]|(?:end|where|rescue|ensure|throws)\b|(?:public|private):")
_MAX_NAMESAKES = 100


class Change(NamedTuple):
    kind: Literal["changed", "symbol gone"]
    symbol: str | None  # None where the cited line defines nothing


class Source:
    """A file's lines, whatever ends them."""

    def __init__(self, path: str, content: bytes) -> None:
        self._content = content
        self._is_prose = bool(_PROSE.search(path))
        self._long_quotes = ("`",) if _HAS_BACKTICK_STRINGS.search(path) else ('"""', "'''")
        lines = (line.decode(errors="replace") for line in content.splitlines())
        self._lines = [line.removeprefix("\ufeff").rstrip() for line in lines]

    def line_of(self, symbol: str) -> int | None:
        return symbol_line(symbol, self._content.decode(errors="replace"))

    def change_at(self, line: int, later: "Source") -> Change | None:
        """None if what stands at this line is in `later` too, wherever it has moved."""
        # A citation counts lines as git does, by line feeds alone.
        at = len(b"".join(islice(BytesIO(self._content), line - 1)).splitlines())
        if at >= len(self._lines) or not (cited := self._lines[at].strip()):
            return None
        if self._is_prose:  # new entries under a cited heading change nothing for the plan
            return None if later._starts(cited, None) else Change("changed", None)
        name = defined_on(cited)
        before, after = self._starts(cited, name), later._starts(cited, name)
        if name and not after:
            return Change("symbol gone", name)
        if len(before) > 1 or len(after) > 1:  # such as methods of one name in two classes
            owners, later_owners = self._owners(before), later._owners(after)
            before = [each for each in before if owners[each] == owners[at]]
            after = [each for each in after if later_owners[each] == owners[at]]
        # A citation leads to the first of a function's overloads, and means them all.
        overloads = [each for each in before if name and is_declaration(self._lines[each], name)]
        meant = overloads[:_MAX_NAMESAKES] if at in overloads else [at]
        kept = {later._block(each) for each in after[:_MAX_NAMESAKES]}
        return None if kept.issuperset(map(self._block, meant)) else Change("changed", name)

    def _starts(self, cited: str, name: str | None) -> list[int]:
        """The lines that define this name or, with none, that read like the cited one."""
        return [
            at
            for at, line in enumerate(self._lines)
            if (
                name in line and defined_on(line.strip()) == name if name else line.strip() == cited
            )
        ]

    def _block(self, start: int) -> tuple[str, ...]:
        """A line with its decorators and all that is indented below it, less blank lines."""
        lines, end = self._lines, len(self._lines) - 1
        margin = lines[start][: _indent(lines[start])]
        for at in self._code_lines(start + 1, self._open_quote(lines[start], "")):
            indent = _indent(lines[at])
            goes_on = indent == len(margin) and _CONTINUATION.match(lines[at], indent)
            if indent <= len(margin) and not goes_on:
                end = at - 1
                break
        # Comments below the last line of code introduce whatever comes next.
        while end > start and (not lines[end] or _is_comment(lines[end])):
            end -= 1
        whole = lines[self._decorated_from(start) : end + 1]
        return tuple(line.removeprefix(margin) for line in whole if line)

    def _decorated_from(self, start: int) -> int:
        """The line of a definition's first decorator, each of which may take several lines."""
        margin, is_inside = _indent(self._lines[start]), False
        for at in reversed(range(start)):
            line = self._lines[at]
            if is_inside and (not line or _indent(line) != margin):
                continue
            if _indent(line) != margin or not line.startswith(("@", ")", "]", "})"), margin):
                break
            if not (is_inside := line[margin] != "@"):
                start = at
        return start

    def _owners(self, starts: Sequence[int]) -> dict[int, tuple[str, ...]]:
        """For each of these lines, the names of the definitions that it is inside."""
        owners: dict[int, tuple[str, ...]] = dict.fromkeys(starts, ())
        outer: list[str] = []
        for at in self._code_lines(0, ""):
            line = self._lines[at]
            if _CONTINUATION.match(line, indent := _indent(line)):
                continue
            while outer and _indent(outer[-1]) >= indent:
                outer.pop()
            if at in owners:
                owners[at] = tuple(filter(None, (defined_on(each.strip()) for each in outer)))
            outer.append(line)
        return owners

    def _code_lines(self, start: int, quote: str) -> Iterator[int]:
        """Those whose indentation means something: not blank, a comment, or inside a string."""
        for at in range(start, len(self._lines)):
            line = self._lines[at]
            if line and not quote and not _is_comment(line):
                yield at
            quote = self._open_quote(line, quote)

    def _open_quote(self, line: str, quote: str) -> str:
        """The quote of the string that is open after this line, given the one before it."""
        at = 0 if any(each in line for each in self._long_quotes) else len(line)
        while at < len(line):
            pattern = re.compile(rf"\\.|{quote}") if quote else _STRING_OR_COMMENT
            if not (found := pattern.search(line, at)):
                break
            if found[0] in self._long_quotes:
                quote = "" if quote else found[0]
            at = found.end()
        return quote


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(_COMMENT) or (line.lstrip() + " ").startswith(("* ", "*/"))
