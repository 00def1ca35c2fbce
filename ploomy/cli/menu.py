"""What `ploomy plan` offers on a terminal when the plan is made, a key each."""

import os
import termios
import tty
from contextlib import suppress

from ploomy.cli import paper
from ploomy.cli.answering import refuse_idle_labels
from ploomy.cli.chosen import Chosen, choose
from ploomy.cli.common import warn
from ploomy.cli.editing import edit_plan
from ploomy.cli.job_session import ask_about
from ploomy.cli.plan_session import revise_plan
from ploomy.cli.sitting import Asking
from ploomy.cli.views import screen
from ploomy.cli.views.screen import Line, wrapped
from ploomy.cli.views.text import plain
from ploomy.errors import PloomyError
from ploomy.settings import Settings
from ploomy.text.contents import choices_in
from ploomy.text.document import difference

KEYS = "[r] read  [a] ask  [v] revise  [e] edit  [h] hand off  [q] quit"
LATER = "Later: `ploomy read`, `ask`, `revise`, `edit`, `handoff` and `check`."
_QUIT = ("q", "\n", "\x04", "")


def offer(settings: Settings, key: str) -> None:
    while True:
        chosen = choose(settings, key)
        others = {str(it.number): it.alternative for it in choices_in(chosen.delivery.text)}
        others = {number: other for number, other in others.items() if other}
        screen.print_lines([Line()])
        # A key acts at once, so a number of two digits is typed after [v].
        digits = {each for each in others if len(each) == 1} - {n[0] for n in others if n[1:]}
        for number, other in others.items():
            keys = f"[{number}] " if number in digits else f"[v] {number}B "
            screen.print_lines(wrapped(f"Instead: {other}", screen.width(), keys))
        pressed = _key({*"raveh", *digits, *_QUIT})
        if pressed in ("h", *_QUIT):
            command = f'{settings.roles.planner} "$(ploomy handoff {key})"'
            lines = ["Give it to a coding agent, such as:", f"  {command}"] * (pressed == "h")
            return screen.print_lines(map(Line, [*lines, LATER]))
        try:
            _do(pressed, chosen)
        except PloomyError as error:
            warn(str(error))


def _do(pressed: str, chosen: Chosen) -> None:
    if pressed == "r":
        paper.show(chosen.delivery.text, paged=True)
    elif pressed == "e":
        version = edit_plan(chosen)
        warn(f"Stored as version {version}." if version else "Nothing was changed.")
    elif pressed == "a":
        if question := _typed("Your question:"):
            paper.show_answer(ask_about(chosen, question))
    elif pressed == "v":
        if typed := _typed("What should change?"):
            _revise(chosen, typed)
    else:
        _revise(chosen, f"{pressed}B")


def _revise(chosen: Chosen, what: str) -> None:
    refuse_idle_labels(what, chosen.plan)
    revise_plan(chosen, what, Asking())
    now = choose(chosen.settings, chosen.plan.key).delivery
    paper.show(difference(now.texts, chosen.delivery.version, now.version), as_diff=True)


def _typed(prompt: str) -> str:
    with suppress(ImportError):
        import readline  # noqa: F401 (with it, arrow keys move through the line)
    try:
        return plain(input(f"{prompt} ")).strip()
    except EOFError:
        return ""


def _key(allowed: set[str]) -> str:
    before = termios.tcgetattr(0)
    try:
        tty.setcbreak(0)  # which drops what was typed while the agents worked
        screen.print_lines([Line(KEYS, "bold")])
        # Read whole, so that the last letter of an arrow key or a paste is not taken for a key.
        while (pressed := os.read(0, 4096).decode(errors="replace").lower()) not in allowed:
            if pressed.strip() in allowed - {""}:
                return pressed.strip()
        return pressed
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, before)
