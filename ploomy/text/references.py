"""The issues, images and files that a Markdown text points to."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from ploomy.text.markdown import MASK, code_and_comments, normalise, replace_spans, unescape
from ploomy.text.replies.read import visible

CLOSING_KEYWORD = r"(?<![A-Za-z0-9])(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?![A-Za-z0-9])"

_NUMBER = r"[1-9][0-9]{0,9}(?![A-Za-z0-9])"
_URL = r"https?://[^\s<>()\[\]\"\0\x80-\U0010ffff]++"
# Every link and URL is matched whole, so that a "#12" within one is not taken for an issue.
_REFERENCE = re.compile(
    rf"(?P<closing>{CLOSING_KEYWORD}[*_]*+[ \t]*+:?[*_ \t]*+)?"
    rf"(?:(?:\[[^\[\]]*+\]\(|<)?(?P<url>{_URL})|\]\(#"
    rf"|(?<![A-Za-z0-9&/.-])(?:(?P<repo>[A-Za-z0-9][\w-]{{0,38}}/[\w.-]{{1,100}})?#|GH-)"
    rf"(?P<number>{_NUMBER}))",
    re.IGNORECASE | re.ASCII,
)
_NUMBERED = re.compile(r"[\s>]*+#([0-9]{1,4})[:.)]?\s++(.*)")
# A frame of gdb, ASan, Android, PHP or Dart, or a line of a Docker build.
_FRAME = re.compile(
    r"0x[0-9a-f]{4}|pc [0-9a-f]{8}|\{main\}|\[internal|\S+\([0-9]++\): "
    r"|[\w:.<>~]++ \([^()]*+\) (?:at|from) \S++$|\S++ \(\S+:[0-9]++\)$"
    r"|\[[\w -]*[0-9]/[0-9]++\] |DONE [0-9]|CACHED$|sha256:|[0-9]++\.[0-9]{3} "
)
_LOG = re.compile(r"\d:\d\d:\d\d|\b(?:TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL)\b")
_COUNTED = re.compile(
    r"\b(?:step|item|option|point|attempt|try|retry|run|build|job|test|case|example|question|line"
    r"|row|column|frame|thread|worker|process|argument|arg|parameter|order|invoice|user|rule|no"
    r"|number|screenshot|figure|colou?r|background|fill|stroke|solid|grey|gray)[\s:=\"']*+$",
    re.IGNORECASE,
)
_RANK_OR_COLOUR = re.compile(
    r"#(?:[0-9]{6}\b|[0-9]{8}\b|([0-9])\1\1\b|[0-9]{3};|[1-3] (?:priority|reason|cause|choice))"
)
_ATTACHMENT = re.compile(
    r"https?://[^/]++/(?:(?:user-attachments|[^/]++/[^/]++)/files/[0-9]++/[^/]++"
    r"|(?:user-attachments/assets|[^/]++/[^/]++/assets/[0-9]++)/[0-9a-f-]{36}"
    r"|[0-9]++/[0-9]++-[0-9a-f-]{36}\.(?:mp4|mov|webm))"
)
# A file's name may hold brackets, and any script.
_FILE_URL = re.compile(r"https?://(?:[^\s<>()\[\]\"'`\0]|\([^\s<>()]*+\))++")

_RENDERED_CODE = re.compile(r"(?:^|(?<=>))<pre\b(?:(?!</?pre\b).)*+</pre>", re.M | re.S)
_BRACKETED = r"(?:[^\[\]\\]|\\.)"
_TARGET = r"<[^<>\n]*+>|(?:[^\s()\0]|\([^\s()]*+\))++"
_DEFINITION = re.compile(rf"^[ >]*+\[({_BRACKETED}++)\]:\s*+({_TARGET})", re.MULTILINE)
# markdown-it would do, but it reads on from every "[", and takes seconds over a text of them.
_IMAGE = re.compile(
    r"\\[\\!<]|<img\s(?P<attributes>(?:[^<>\"']|\"[^\"]*+\"|'[^']*+')*+)"
    rf"|!\[(?P<alt>(?:{_BRACKETED}|\[{_BRACKETED}*+\])*+)\]"
    rf"(?:\(\s*+(?P<target>{_TARGET})\s*+(?:\"[^\"]*+\"|'[^']*+'|\([^()]*+\))?\s*+\)"
    rf"|\[(?P<label>{_BRACKETED}*+)\])?",
    re.IGNORECASE,
)
_ESCAPE = re.compile(r"\\(?=[^\w\s]|_)")
_ATTRIBUTE = re.compile(r"([^\s=]++)(?:\s*+=\s*+(?:\"([^\"]*+)\"|'([^']*+)'|(\S++)))?")
# The same texts are searched before each step, and an issue can have 2,500 comments.
_remembered = lru_cache(4096)


class _Reference(NamedTuple):
    number: int
    closes: bool
    doubtful: bool


@_remembered
def issues_named(markdown: str, repo: str, repo_url: str) -> tuple[int, ...]:
    """This repository's issues that the text refers to, once each. The doubtful come last."""
    found = sorted(_references(markdown, repo, repo_url), key=lambda each: each.doubtful)
    return tuple(dict.fromkeys(each.number for each in found))


@_remembered
def issues_closed(markdown: str, repo: str, repo_url: str) -> frozenset[int]:
    """This repository's issues that a pull request with this body closes."""
    return frozenset(each.number for each in _references(markdown, repo, repo_url) if each.closes)


@_remembered
def others_named(markdown: str, repo: str, repo_url: str) -> tuple[str, ...]:
    """Other repositories' issues, and any pull request or discussion. None of these is read."""
    site = re.escape(repo_url.partition("://")[2].partition("/")[0])
    page = re.compile(
        rf"https?://(?:www\.)?{site}/([\w.-]+/[\w.-]+)/(issues|pull|discussions)/({_NUMBER})", re.I
    )
    found = []
    for match in _REFERENCE.finditer(_prose(markdown)):
        link = page.match(match["url"] or "")
        where, kind, number = link.groups() if link else (match["repo"], "issues", match["number"])
        if where and (where.casefold() != repo.casefold() or kind != "issues"):
            found.append(f"{where}#{number}")
    return tuple(dict.fromkeys(found))


def _prose(markdown: str) -> str:
    text = normalise(markdown)
    return replace_spans(
        text, ((span, " " if span.kind == "comment" else MASK) for span in code_and_comments(text))
    )


def _references(markdown: str, repo: str, repo_url: str) -> Iterator[_Reference]:
    lines = list(_without_frames(_prose(markdown).split("\n")))
    prose = "\n".join(lines)
    ends = list(accumulate(len(line) + 1 for line in lines))
    logged = [bool(_LOG.search(line)) for line in lines]
    address = re.escape(repo_url.partition("://")[2].rstrip("/"))
    own_url = re.compile(rf"https?://(?:www\.)?{address}/issues/({_NUMBER})", re.IGNORECASE)
    for match in _REFERENCE.finditer(prose):
        if match["url"] and (issue := own_url.match(match["url"])):
            yield _Reference(int(issue[1]), bool(match["closing"]), doubtful=False)
        elif match["number"] and (match["repo"] or repo).casefold() == repo.casefold():
            at = match.start()
            doubtful = match[0].startswith("#") and bool(
                logged[bisect_right(ends, at)]
                or _COUNTED.search(prose, max(0, at - 20), at)
                or _RANK_OR_COLOUR.match(prose, at)
            )
            yield _Reference(int(match["number"]), bool(match["closing"]), doubtful)


def _without_frames(lines: list[str]) -> Iterator[str]:
    """Takes the number off each line that reads like a frame, or counts on from one."""
    following = 0
    for line in lines:
        numbered = _NUMBERED.match(line)
        if numbered and (int(numbered[1]) in (0, following) or _FRAME.match(numbered[2][:300])):
            following = int(numbered[1]) + 1
            yield numbered[2]
        else:
            following = following if line.strip() else 0
            yield line


@_remembered
def files_in(markdown: str) -> tuple[str, ...]:
    """The URLs of the attachments that are not shown as images, in order and once each."""
    urls = (url.rstrip(".,:;!?*") for url in _FILE_URL.findall(visible(markdown)))
    attached = dict.fromkeys(filter(_ATTACHMENT.fullmatch, urls))
    images = set(images_in(markdown) if attached else ())
    return tuple(url for url in attached if url not in images)


@_remembered
def images_in(markdown: str) -> tuple[str, ...]:
    """The URLs of the images in Markdown or in GitHub's HTML of it, in order and once each."""
    if "![" not in markdown and "<img" not in markdown.lower():
        return ()
    # A blank line within rendered code would end the HTML, and what follows be read as Markdown.
    prose = _prose(_RENDERED_CODE.sub("", markdown))
    defined = {_label(name): target for name, target in reversed(_DEFINITION.findall(prose))}
    urls: list[str] = []
    for image in _IMAGE.finditer(prose):
        if image["attributes"]:
            attributes = _ATTRIBUTE.findall(image["attributes"])
            urls += ("".join(values) for name, *values in attributes if name.lower() == "src")
        elif image["alt"] is not None:
            target = image["target"] or defined.get(_label(image["label"] or image["alt"]), "")
            urls.append(_ESCAPE.sub("", target.strip("<>")))
    return tuple(dict.fromkeys(filter(None, (unescape(url).strip() for url in urls))))


def _label(written: str) -> str:
    return " ".join(written.split()).casefold()
