"""Reads Ploomy's own comments back: their hidden markers, and the boxes that people have ticked.

Every released format must go on being understood here.
"""

import re

from ploomy.model.answers import APPROVE, GO_AHEAD, OPTION_LETTERS, Question
from ploomy.model.thread import Ours

_MARKER = re.compile(r"^<!-- (\w+): (\S+) -->", re.MULTILINE)
_KEY = re.compile(r"v(\d{1,6})-(?:(?P<part>part-)|(?P<gave_up>failure-|plan-cap-))?")
_APPROVER = re.compile(r"^\*\*Approved\*\* by `([^`]+)`", re.MULTILINE)
_PLAN_LINK = re.compile(r"/([\w.-]+/[\w.-]+)/blob/([\w/-]+)/(\.plans/\d+\.plan\.md)\)")
_TICK = re.compile(r"^ *[-*] \[[xX]\] \*\*(?:(\d{1,3})([A-H])|Go ahead)\*\*", re.MULTILINE)
_OPTION = re.compile(r"^ *[-*] \[[ xX]\] \*\*(\d{1,3})[A-H]\*\* ([^\r\n]*)", re.MULTILINE)
_QUESTION = re.compile(r"^#+ (\d{1,3})\. ([^\r\n]*)", re.MULTILINE)
_RECOMMENDED = "**(recommended)**"
_ALTERNATIVE = re.compile(
    r"^ +[-*] \[[ xX]\] \*\*(\d{1,3})B\*\* (?:Instead: )?([^\r\n]*)", re.MULTILINE
)
_CHOICE = re.compile(r"^ +[-*] \[[ xX]\] \*\*(\d{1,3})A\*\* ([^\r\n]*)", re.MULTILINE)
_APPROVE_TICK = re.compile(r"[-*] \[[xX]\] \*\*Approve\*\*")


def read_ours(body: str) -> Ours:
    """Anyone can type a marker, so give this only comments that our App wrote."""
    header = body.replace("\r\n", "\n").partition("\n\n")[0]  # further down, code may quote one
    markers = dict(_MARKER.findall(header))
    key, cancelled = markers.get("PLOOMY_KEY"), markers.get("CANCELLED", "")
    of_version, approver = _KEY.match(key or ""), _APPROVER.search(body)
    link = _PLAN_LINK.search(body)
    rejected, _, rejected_by = markers.get("PLOOMY_REJECTED", "").partition(":")
    last = markers.get("PLOOMY_LAST_NUMBER", "")
    numbers = tuple(sorted({int(each) for each, _ in _OPTION.findall(_before_folds(body))}))
    return Ours(
        key=key,
        state=markers.get("PLOOMY_STATE"),
        version=int(of_version[1]) if of_version else 1,
        is_part=bool(of_version and of_version["part"]),
        is_reply=(key or "").startswith("reply-"),
        gave_up=bool(of_version and of_version["gave_up"]),
        cancelled_version=int(cancelled[:6]) if cancelled.isdecimal() else None,
        commit=markers.get("PLOOMY_VERSION"),
        approval_key=markers.get("PLOOMY_APPROVAL"),
        rejected={int(rejected[:6]): rejected_by} if rejected.isdecimal() else {},
        request_changed="PLOOMY_REQUEST" in markers,
        approved_commit=markers.get("PLOOMY_APPROVED"),
        approved_by=approver[1] if approver else None,
        plan_link=(link[1], link[2], link[3]) if link else None,
        numbers=numbers,
        last_number=int(last[:3]) if last.isdecimal() else max(numbers, default=0),
        questions=_questions(body),
        ticks=ticks_in(body),
        choices={int(number): text for number, text in _CHOICE.findall(_before_folds(body))},
        alternatives={
            int(number): text for number, text in _ALTERNATIVE.findall(_before_folds(body))
        },
    )


def ticks_in(body: str) -> tuple[tuple[int, int], ...]:
    """A model's words can look like a ticked box, but never stand where our boxes do."""
    options = tuple(
        (int(question), OPTION_LETTERS.index(letter) + 1) if question else GO_AHEAD
        for question, letter in _TICK.findall(_before_folds(body))
    )
    last_line = body.rstrip().rpartition("\n")[2]
    return (*options, APPROVE) if _APPROVE_TICK.match(last_line) else options


def _questions(body: str) -> tuple[Question, ...]:
    options, found = _OPTION.findall(_before_folds(body)), []
    for number, question in _QUESTION.findall(_before_folds(body)):
        own = [text for its, text in options if its == number][: len(OPTION_LETTERS)]
        best = next((n for n, text in enumerate(own, start=1) if _RECOMMENDED in text), 1)
        texts = tuple(text.replace(_RECOMMENDED, "").strip() for text in own)
        found.append(Question(question=question, options=texts, recommended=best))
    return tuple(found)


def _before_folds(body: str) -> str:
    return body.partition("\n<details>")[0]
