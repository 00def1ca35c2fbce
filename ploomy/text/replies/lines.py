"""A comment as the lines that show, each with whose it is."""

import re
from collections import defaultdict
from dataclasses import dataclass
from enum import Enum, auto
from itertools import accumulate

from ploomy.text.markdown import MASK, Span, code_and_comments, normalise, replace_spans

QUOTE_MARKS = re.compile(r"(?:[\s\ufeff\u200b]*+>)++ ?")
_TAG = re.compile(
    r"<(/?)(pre|code|kbd|samp|tt|textarea|blockquote|q)(?:\s[^<>]*+)?>", re.IGNORECASE
)


class Kind(Enum):
    OWN = auto()
    SHOWN = auto()  # their own for all we know, but never a command
    QUOTE = auto()
    SIGNATURE = auto()
    TICK = auto()
    COPY = auto()  # of Ploomy's comment
    MAIL = auto()  # the header of such a copy, or GitHub's footer


@dataclass(frozen=True)
class Line:
    text: str
    prose: str
    """The text with its code masked."""
    kind: Kind

    @property
    def filled(self) -> bool:
        return bool(self.text.replace("\u200b", "").replace("\ufeff", "").strip())


def is_quoted(line: str) -> bool:
    return bool(QUOTE_MARKS.match(line))


def unquoted(line: str) -> str:
    return line[marks.end() :] if (marks := QUOTE_MARKS.match(line)) else line


def without_comments(text: str, spans: list[Span]) -> str:
    return replace_spans(text, ((span, "") for span in spans if span.kind == "comment"))


def lines_of(body: str) -> list[Line]:
    text = normalise(body).lstrip("\ufeff")
    spans = code_and_comments(text)
    masks = []
    line_end, quoted = -1, False
    for span in spans:
        if span.start > line_end:
            line_end = found if (found := text.find("\n", span.start)) >= 0 else len(text)
            quoted = is_quoted(text[text.rfind("\n", 0, span.start) + 1 : line_end])
        masks.append((span, _mask(text, span, quoted)))
    masked = replace_spans(text, masks).split("\n")
    shown = without_comments(text, spans).split("\n")
    return [Line(*each) for each in zip(shown, masked, _kinds(masked), strict=True)]


def _mask(text: str, span: Span, quoted: bool) -> str:
    if span.kind == "comment":
        return ""
    code = text[span.start : span.end]
    # Indented code that starts with a shell's ">" prompt is no quote.
    in_quote = code.lstrip(" ").startswith(">") and not code.startswith("    ")
    # Quoted code stays a quote, and a stray backtick in a quote takes no words typed under it.
    if quoted and (span.kind == "span" or in_quote):
        return code
    return re.sub(r"[^\n]", MASK, code)


def _kinds(masked: list[str]) -> list[Kind]:
    """Tells quotes, and what HTML sets as code, from the rest."""
    steps = {kind: [0] * (len(masked) + 1) for kind in (Kind.QUOTE, Kind.SHOWN)}
    for name, first, stop in _elements(masked):
        step = steps[Kind.QUOTE if name in ("blockquote", "q") else Kind.SHOWN]
        step[first] += 1
        step[stop] -= 1
    depths = zip(masked, accumulate(steps[Kind.QUOTE]), accumulate(steps[Kind.SHOWN]), strict=False)
    return [
        Kind.SHOWN if code else Kind.QUOTE if quote or is_quoted(line) else Kind.OWN
        for line, quote, code in depths
    ]


def _elements(masked: list[str]) -> list[tuple[str, int, int]]:
    """Each element's name and the lines that start within it."""
    found = []
    opened: dict[str, list[tuple[int, bool]]] = defaultdict(list)
    for index, line in enumerate(masked):
        indent, end = len(line) - len(line.lstrip()), len(line.rstrip())
        for tag in () if is_quoted(line) else _TAG.finditer(line):
            name, leads = tag[2].lower(), tag.start() == indent
            if not tag[1]:
                opened[name].append((index + (not leads), leads or tag.end() == end))
            elif opened[name]:
                first = opened[name].pop()[0]
                # Words after a quote's end are their own.
                words_follow = name in ("blockquote", "q") and tag.end() < end
                found.append((name, first, max(first, index + (not words_follow))))
    # A tag that is left open in mid-sentence is only being talked about.
    unclosed = ((name, first) for name in opened for first, apart in opened[name] if apart)
    return found + [(name, first, len(masked)) for name, first in unclosed]
