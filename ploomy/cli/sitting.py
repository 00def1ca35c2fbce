"""What every command that runs agents needs: a keyboard, the store, and a way to be stopped."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from typing import BinaryIO, TypeVar

import typer

from ploomy.cli.answering import questions_data
from ploomy.cli.asking import has_terminal
from ploomy.cli.keyboard import Keyboard
from ploomy.cli.views.screen import print_json
from ploomy.clock import Clock
from ploomy.pipeline.plancia_feed import feeding_plancia
from ploomy.pipeline.signals import cancel_on_signals
from ploomy.settings import Settings
from ploomy.store.store import Store
from ploomy.terminal.place import Place
from ploomy.terminal.session import RESUME, OpenQuestions

T = TypeVar("T")


@dataclass(frozen=True)
class Asking:
    """How a command's options have the planner's questions put."""

    yes: bool = False
    as_json: bool = False
    stdin_is_used: bool = False


NO_QUESTIONS = Asking()


def at_keyboard(
    settings: Settings,
    work: Callable[[Keyboard], Awaitable[T]],
    asking: Asking = NO_QUESTIONS,
) -> T:
    async def run(keyboard: Keyboard) -> T:
        cancel_on_signals()
        return await work(keyboard)

    with closing(Keyboard(_answers(asking), yes=asking.yes)) as keyboard:
        for warning in settings.warnings:
            keyboard.tell(warning)
        try:
            return asyncio.run(run(keyboard))
        except asyncio.CancelledError:
            keyboard.tell(f"\nStopped. {RESUME}")
            raise typer.Exit(130) from None
        except OpenQuestions as asked:
            if not asking.as_json:
                raise
            print_json({"ref": asked.key, "questions": questions_data(asked.questions)})
            raise typer.Exit(3) from None


@asynccontextmanager
async def open_store(settings: Settings) -> AsyncIterator[Store]:
    with closing(Store(settings.db_path, Clock())) as store:
        async with feeding_plancia(settings, store):
            yield store


def say_caveats(place: Place, keyboard: Keyboard) -> None:
    for caveat in place.caveats:
        keyboard.tell(caveat)


def _answers(asking: Asking) -> BinaryIO | None:
    """Unbuffered, since a thread that still waits on a buffered file would stall our exit."""
    # A program may hold stdin open for ever, and /dev/tty may be the screen of an agent above us.
    if asking.as_json and not (os.isatty(2) and (asking.stdin_is_used or has_terminal())):
        return None
    stdin_is_used = asking.stdin_is_used
    try:
        source = "/dev/tty" if stdin_is_used else sys.stdin.fileno()
        return open(source, "rb", buffering=0, closefd=stdin_is_used)
    except OSError:
        return None
