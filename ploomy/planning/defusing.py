"""Rewrites Markdown so that it can only be read: it notifies, closes, loads and hides nothing.

Code is masked and the prose around it is rewritten. One rewrite can uncover work for another,
so the caller repeats a pass until it changes nothing.
"""

import html
import re
from collections.abc import Iterable
from itertools import pairwise

from ploomy.planning.markdown import (
    MASK,
    Block,
    Span,
    as_fence,
    blocks,
    inline_spans,
    normalise,
    replace_spans,
    spans_in,
)
from ploomy.planning.references import CLOSING_KEYWORD
from ploomy.planning.replies import COMMAND_START

# A zero-width space: the word looks the same, and no longer matches.
BREAK = "\u200b"

_CONTROL = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")
_MARKER = re.compile(
    r"<!--\s*+PLOOMY(?=_)|PLOOMY(?=\\?_(?:COMMENT|STATE|STATUS|KEY|PHASE))", re.IGNORECASE
)
_COMMAND = re.compile(f"^{COMMAND_START}", re.IGNORECASE | re.MULTILINE)

_ENTITY = r"&(?:#[0-9]{1,8}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z][A-Za-z0-9]{1,31});"
_LINE_START = r"^(?:[ \t>]|[-+*][ \t]|\d{1,9}[.)][ \t])*+"
_TARGET = r"(?:[^\s()\\\0]|\\[^\s\0]|\([^\s()\\\0]*+\))*+"
_LINK_TAIL = rf"\( *+{_TARGET}(?: ++(?:\"[^\"\\\n\0]*+\"|'[^'\\\n\0]*+'))? *+\)"
_AUTOLINK = (
    r"<(?:(?:https?|ftp|mailto):[^\s<>|`\0]*+"
    r"|[A-Za-z0-9][\w.+-]*+(?<=[A-Za-z0-9])@[A-Za-z0-9]{1,63}(?:[.-][A-Za-z0-9]{1,30}){1,8})>"
)
_URL_CHARACTER = r"(?:(?!&#96;)[^\s<>()\[\]|\"\\\0\x80-\U0010ffff])"
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=[A-Za-z0-9])")

_ESCAPE_OR_ENTITY = re.compile(rf"\\.|`|{_ENTITY}")
_IMAGE = re.compile(rf"\\.|!\[([^\[\]]*+)\](?:{_LINK_TAIL}|\[[^\[\]\0]*+\])|!\[")
_BRACKETED_TARGET = re.compile(r"\]\(<([^<>:\n\0]*+)>\)")
_UNSURE_LINK = re.compile(rf"\\.|\](?=\()(?!{_LINK_TAIL})\(")
_LIVE = re.compile(
    rf"(?P<keep>\\[^<@]|{_AUTOLINK})"
    rf"|(?P<url>https?://(?:{_URL_CHARACTER}|\({_URL_CHARACTER}*+\))++)"
    rf"|(?P<path>(?:(?<=\]\()(?!https?:)|\bwww\.){_URL_CHARACTER}++)"
    r"|(?P<tag>\\?<(?=[A-Za-z/!?]|\Z|[^\s<\0]*+\0))"
    r"|\\?@",
    re.ASCII,
)
_WORD_BEFORE_CODE = re.compile(
    rf"\\.|(?<!\])\[[^\[\]\\<|\n]*+\]{_LINK_TAIL}|{_AUTOLINK}|((?:://|www\.)[^ \t\n<\0]*+)(\0?)",
    re.IGNORECASE,
)
_DEFINITION = re.compile(rf"({_LINE_START})(?=\[(?:[^\[\]\\]|\\[\s\S])*+\]:|~~~)", re.MULTILINE)
_PADDING_AFTER_EMPTY_ITEM = re.compile(
    rf"({_LINE_START}(?:[-+*]|\d{{1,9}}[.)])?(?<=[-+*.) \t])\n(?:[ \t]*+>)*+)[ \t]++$", re.MULTILINE
)
_BLOCK_IN_SPAN = re.compile(r"\n[ \t>]*+(?:<|\[\^|[-|:][-|: \t]*+\n)")
_KEYWORD = re.compile(
    rf"{CLOSING_KEYWORD}(?=(?:[\s:*_~>\\]|(?!&#35;|&#x23;|&num;){_ENTITY})*+(.{{0,300}}))",
    re.IGNORECASE,
)
_ISSUE = re.compile(
    r"[\[<]*+(?:[\w.-]++(?:/[\w.-]++)?)?#\d|[\[<]*+GH-\d"
    r"|(?:\[[^\]]*+\]\()?[\[<]*+(?:https?://)?[^\s/]++/[^\s/]++/[^\s/]++/(?:issues|pull)/\d",
    re.IGNORECASE,
)
_BLOCK_START = re.compile(
    r"^(?:\d{1,9}(?=[.)](?:\s|$))"
    r"|(?=#{1,6}(?:\s|$)|>|[-+*](?:\s|$)|\[[ xX]\](?:\s|$)|[-=_*|:][-=_*|:\s]*$))"
)
_HEADING_END = re.compile(r"(?<=[ \t])(?=#++$)")


def printable(text: str) -> str:
    return _CONTROL.sub("", normalise(text))


def without_markers(text: str) -> str:
    """Programs look for these without reading the Markdown, so code is no shelter."""
    text = _MARKER.sub(lambda match: match[0][:-5] + BREAK + match[0][-5:], text)
    return _COMMAND.sub(lambda match: match[0][:-6] + BREAK + match[0][-6:], text)


def defuse_block(text: str) -> str:
    """One pass over a run of blocks."""
    found = blocks(text, html=False)
    if (whole := _self_contained(text, found)) != text:
        text, found = whole, blocks(whole, html=False)
    sure = found[:1] + [b for a, b in pairwise(found) if not _doubtful_code(text, a, b)]
    return _around_code(text, spans_in(text, sure, html=False)).strip("\n")


def defuse_line(text: str) -> str:
    """One pass over text that must stay within one line of someone else's block."""
    text = " ".join(filter(None, (line.strip() for line in text.split("\n"))))
    text = _around_code(text, inline_spans(text, 0, len(text), html=False))
    text = _HEADING_END.sub(r"\\", _BLOCK_START.sub(r"\g<0>\\", text))
    escapes_what_follows = (len(text) - len(text.rstrip("\\"))) % 2
    return text + "\\" * escapes_what_follows


def _self_contained(text: str, found: list[Block]) -> str:
    """Closes a last fence, and unindents a first block, which a list before it would take in."""
    if not found:
        return ""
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


def _doubtful_code(text: str, before: Block, block: Block) -> bool:
    """Parsers differ on indented code that no blank line sets off, so it is treated as prose."""
    if block.token.type != "code_block" or text.startswith("#", before.start):
        return False
    line_before = text[text.rfind("\n", 0, block.start - 1) + 1 : block.start]
    return bool(line_before.strip("> \t\n"))


def _around_code(text: str, spans: Iterable[Span]) -> str:
    code = [span for span in spans if span.kind == "block" or _is_sure_span(text, span)]
    prose = _defuse_prose(replace_spans(text, ((span, MASK) for span in code)))
    originals = (text[span.start : span.end] for span in code)
    return re.sub(MASK, lambda _: next(originals), prose)


def _is_sure_span(text: str, span: Span) -> bool:
    """GitHub ends a span at a line that starts a block, and opens none with over 80 backticks."""
    return not text.startswith("`" * 81, span.start) and not _BLOCK_IN_SPAN.search(
        text, span.start, span.end
    )


def _defuse_prose(prose: str) -> str:
    prose = _ESCAPE_OR_ENTITY.sub(_spelled_out, prose)
    prose = _BRACKETED_TARGET.sub(lambda match: f"]({match[1].replace(' ', '%20')})", prose)
    prose = _IMAGE.sub(_alt_text, prose)
    prose = _LIVE.sub(_inert, prose)
    # A link's target or a bare URL would take in the backtick that opens a span.
    prose = _UNSURE_LINK.sub(lambda match: "]\\(" if match[0] == "](" else match[0], prose)
    prose = _WORD_BEFORE_CODE.sub(
        lambda match: f"{match[1]} {MASK}" if match[2] else match[0], prose
    )
    prose = _DEFINITION.sub(r"\1\\", prose)
    # For GitHub alone, a blank line that is indented keeps an empty list item open.
    prose = _PADDING_AFTER_EMPTY_ITEM.sub(r"\1", prose)
    return _KEYWORD.sub(_not_closing, prose)


def _spelled_out(match: re.Match[str]) -> str:
    """Stray backticks become entities, and entities that could disguise a word become letters."""
    if match[0].endswith("`"):
        return "&#96;"
    if match[0].startswith("\\"):
        return match[0]
    shown = html.unescape(match[0])
    if not printable(shown):
        return ""
    return shown if re.fullmatch(r"[A-Za-z0-9@_./]+", shown) else match[0]


def _alt_text(match: re.Match[str]) -> str:
    if match[0] == "![":
        return "!\\["
    return match[0] if match[1] is None else match[1]


def _inert(match: re.Match[str]) -> str:
    found = match[0]
    if match["keep"]:
        return found
    if match["tag"]:
        return "&lt;"
    if match["path"]:
        return _MENTION.sub("%40", found)
    if match["url"]:
        if not _MENTION.search(found):
            return found
        # In angle brackets it is a link wherever it stands, and a link mentions nobody.
        is_target = match.string.endswith("](", 0, match.start())
        url = found if is_target else found.rstrip(".,:;!?*_~'")
        return f"<{url}>{found[len(url) :]}"
    return found + BREAK if _MENTION.match(match.string, match.end() - 1) else found


def _not_closing(match: re.Match[str]) -> str:
    """With a word in between, GitHub still links the issue but does not close it."""
    following = re.sub(r"[\\*~]", "", html.unescape(match[1]))
    return f"{match[0]} issue" if _ISSUE.match(following) else match[0]
