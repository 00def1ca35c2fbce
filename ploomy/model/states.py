"""The states of a plan."""

from enum import StrEnum
from typing import Literal

# How far the work on a delivered plan has come.
Stage = Literal["ready", "approved", "being built", "shipped", "turned down"]


class State(StrEnum):
    HELD = "HELD"
    PENDING = "PENDING"
    QUESTIONING = "QUESTIONING"
    AWAITING_USER = "AWAITING_USER"
    DRAFTING = "DRAFTING"
    REVIEWING = "REVIEWING"
    FINALIZING = "FINALIZING"
    AWAITING_USER_FINAL = "AWAITING_USER_FINAL"
    DONE = "DONE"
    ANSWERED = "ANSWERED"
    FAILED = "FAILED"
    CANCELLED = "CANCELLED"


# Why a plan is CANCELLED when its command has ended with nobody there to answer.
QUESTIONS_OPEN = "its questions are open. `ploomy answer` goes on from there"

WORKING = frozenset({State.QUESTIONING, State.DRAFTING, State.REVIEWING, State.FINALIZING})
QUEUED_OR_WORKING = WORKING | {State.PENDING}
AWAITING = frozenset({State.AWAITING_USER, State.AWAITING_USER_FINAL})
FINISHED = frozenset({State.DONE, State.ANSWERED, State.CANCELLED})
UNDER_WAY = QUEUED_OR_WORKING | AWAITING | {State.FAILED}
