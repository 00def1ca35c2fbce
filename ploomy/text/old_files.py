"""What releases up to 0.2.0 put in a plan's file, and no agent that writes may be given.

That is the issue's title, which may be an outsider's, and the review, with the suggestions that
were rejected. Editors rewrap these, change their bullets and drop their blank lines and comments.
"""

import re

from ploomy.text.markdown import blocks

_TITLE = re.compile(
    r"^ {0,3}(?:#{1,3} [^\w\n]*+Plan\W?:.*|Plan:.*(?:\n.+){0,5}?\n=+$)", re.MULTILINE
)
_AFTER_TITLE = re.compile(r"\n\n|\n(?=For \[|For <|Version \d|Written\s|#)|\Z")
_FIRST_SECTION = re.compile(r"^#+ (?:Why|Steps)$", re.MULTILINE)
_SHORTEST_WRAPPED_LINE = 60
_HEADING = r"^ {0,3}(?:#{1,3} [^\w\n]*+Review[^\w\n]*+|\*\*Review\*\*|Review\n[-=]+)\n"
_REVIEWER = r"Reviewed\s+by\s+(?:Codex|Claude,\s+in\s+a\s+fresh)"
_REVIEW = re.compile(rf"{_HEADING}\s*+{_REVIEWER}", re.MULTILINE)
_REVIEW_IN_PART = re.compile(
    rf"(?:{_HEADING}\s*+)?^(?:{_REVIEWER}|The\s+reviewer\s+could\s+not\s+verify:"
    r"|<details>\s*+<summary>Findings|[-*+] +\*\*\S+,\s+(?:\w+,\s+)?(?:high|medium|low)\.\*\*)",
    re.MULTILINE,
)
_END = re.compile(r"^ *\\?<!--\s*end\s+of\s+review\s*--\\?>$", re.MULTILINE)
_LEADS_A_LIST = re.compile(r"The\s+reviewer\s+could\s+not|What\s+the\s+planner\s+did\s+not")
_OURS = re.compile(
    rf"\W*+(?:Review\W*+\Z|(?:Review\W++)?{_REVIEWER}|{_LEADS_A_LIST.pattern}|details>|summary>"
    r"|Findings(?:\s+on\s+version\s+\d+)?$|Earlier\s+versions|(?:Evidence|Suggestion):"
    r"|(?:Accepted(?: in part)?|Rejected|Open):[*_]{2}"
    r"|[^\n]{1,60}?,\s+(?:high|medium|low)\.[*_]{2})",
    re.MULTILINE,
)


def without_old_parts(text: str, title: str) -> str:
    """Takes a tidied text. One that has neither part comes back as it is."""
    code = [
        range(start, end)
        for start, end, token in blocks(text, html=False, containers=False)
        if token.type in ("fence", "code_block")
    ]

    def in_prose(pattern: re.Pattern[str]) -> list[re.Match[str]]:
        return [x for x in pattern.finditer(text) if not any(x.start() in each for each in code)]

    top = min((each.start() for each in in_prose(_FIRST_SECTION)), default=len(text))
    heading = next((each for each in in_prose(_TITLE) if each.start() < top), None)
    reviews = in_prose(_REVIEW)[-1:]
    if not reviews and (heading or in_prose(_END)):
        # Someone has changed the review's opening, or left a fence open above it.
        reviews = in_prose(_REVIEW_IN_PART)[:1] or list(_REVIEW.finditer(text))[-1:]
    if reviews:
        start = reviews[0].start()
        text = (text[:start] + _written_by_people(text[start:])).rstrip("\n") + "\n"
    if heading:
        end = heading.end()
        if len(heading[0]) >= _SHORTEST_WRAPPED_LINE and (rest := _AFTER_TITLE.search(text, end)):
            end = rest.start()
        text = f"{text[: heading.start()]}# {title}{text[end:]}"
    return text


def _written_by_people(review: str) -> str:
    """Of the review and all that follows it. The first release did not mark where it ends."""
    *_, end = None, *_END.finditer(review)
    inside, after = (review[: end.start()], review[end.end() :]) if end else (review, "")
    parts = [
        block
        for block in blocks(inside, html=False)
        if block.token.level == (block.token.type == "list_item_open")
        and not block.token.type.endswith("list_open")
    ]
    kept, is_marked, in_our_list = [], bool(end), False
    for part, stop in zip(parts, [*(each.start for each in parts[1:]), len(inside)], strict=True):
        words, kind = inside[part.start : stop], part.token.type
        if _OURS.match(words):
            in_our_list = bool(_LEADS_A_LIST.search(words))
        elif not (in_our_list and kind == "list_item_open"):
            in_our_list, is_marked = False, is_marked and kind != "heading_open"
            if not is_marked:
                kept.append(words)
    return "".join(kept) + after.lstrip("\n")
