"""The person at the terminal during `ploomy plan`. All of this goes to stderr."""

import asyncio
import threading
from concurrent.futures import Future
from typing import BinaryIO

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ploomy.cli.sandbox import what_to_allow
from ploomy.cli.views.text import plain
from ploomy.model.answers import OPTION_LETTERS, Question
from ploomy.model.decisions import label
from ploomy.model.jobs import Run
from ploomy.rules.jobs import kind_of


class Keyboard:
    def __init__(self, answers: BinaryIO | None, *, yes: bool) -> None:
        self._answers = answers
        self._yes = yes
        self._console = Console(stderr=True, highlight=False)
        self._spinner = self._console.status("")
        self._runs: tuple[Run, ...] = ()
        # Codex's sandbox does not start inside another, and the planner then reviews in its place.
        self._sandbox_advice = what_to_allow()

    def close(self) -> None:
        self._spinner.stop()

    def tell(self, news: str) -> None:
        self._console.print(Text(plain(news)), soft_wrap=True)

    def show(self, runs: tuple[Run, ...]) -> None:
        for run in runs:
            if run not in self._runs:
                doing = kind_of(run.job).doing
                self.tell(f"{run.stand_in_reason} {run.agent.capitalize()} is {doing}.".strip())
                if run.stand_in_reason and self._sandbox_advice:
                    self.tell(self._sandbox_advice)
                    self._sandbox_advice = ""
                self.show_activity("thinking")
        self._runs = runs
        if runs and self._console.is_terminal:
            self._spinner.start()
        else:
            self._spinner.stop()

    def show_activity(self, activity: str) -> None:
        self._spinner.update(Text(plain(activity), "dim", no_wrap=True, overflow="ellipsis"))

    async def answer(self, questions: dict[int, Question]) -> str | None:
        if not (self._answers or self._yes):
            for number, question in questions.items():
                self._put(number, question)
            raise EOFError
        replies = []
        for number, question in questions.items():
            self._put(number, question)
            typed = "" if self._yes else await self._read(number, question)
            # A recommendation that is only waved through is not this person's own choice.
            if typed.upper().rstrip(".)") not in ("", "Y"):
                replies.append(_reply(number, question, typed))
        self._console.print()
        if self._yes:
            self.tell("Taking the recommended answers.")
        return "\n".join(replies) or None

    def _put(self, number: int, question: Question) -> None:
        self._console.print(Text(f"\n{number}. {plain(question.question)}", "bold"))
        options = Table.grid(padding=(0, 2))
        for option, text in enumerate(question.options, start=1):
            mark = " (recommended)" if option == question.recommended else ""
            options.add_row(OPTION_LETTERS[option - 1], Text.assemble(plain(text), (mark, "green")))
        self._console.print(Padding.indent(options, 3))
        why = f"Why {OPTION_LETTERS[question.recommended - 1]}: {plain(question.why)}"
        self._console.print(Padding.indent(Text(why, "dim"), 3))

    async def _read(self, number: int, question: Question) -> str:
        recommended = OPTION_LETTERS[question.recommended - 1]
        self._console.print(Text(f"A letter or your own words [{recommended}]: "), end="")
        line: Future[bytes] = Future()
        if answers := self._answers:
            # A thread of our own, since the loop's would keep Ctrl-C waiting for Enter.
            threading.Thread(
                target=lambda: line.set_result(answers.readline()), daemon=True
            ).start()
        typed = await asyncio.wrap_future(line) if answers else b""
        if not typed:
            self._console.print()
            raise EOFError
        answer = typed.decode(errors="replace").strip()
        if len(answer) == 1 and answer.isascii() and not _option(number, question, answer):
            self.tell(f"There is no option {answer}.")
            return await self._read(number, question)
        return answer


def _reply(number: int, question: Question, typed: str) -> str:
    """One line of the answer, as a person would write it on an issue."""
    option = _option(number, question, typed)
    return label(number, option) if option else f"{number}: {typed}"


def _option(number: int, question: Question, typed: str) -> int | None:
    chosen = dict.fromkeys(("", "Y"), question.recommended)
    for option in range(1, len(question.options) + 1):
        spellings = (OPTION_LETTERS[option - 1], str(option), label(number, option))
        chosen |= dict.fromkeys(spellings, option)
    return chosen.get(typed.upper().rstrip(".)"))
