"""What `ploomy plan` offers on a terminal when the plan is made, a key each."""

import os
import termios
import tty
from contextlib import suppress

from ploomy.cli import paper
from ploomy.cli.chosen import Chosen, choose
from ploomy.cli.common import warn
from ploomy.cli.editing import edit_plan
from ploomy.cli.plan_session import Asking, ask_about, revise_plan
from ploomy.cli.views import screen
from ploomy.cli.views.screen import Line, wrapped
from ploomy.cli.views.text import plain
from ploomy.errors import PloomyError
from ploomy.rules.alternatives import in_words, spelt_out
from ploomy.settings import Settings
from ploomy.text.contents import contents
from ploomy.text.document import difference

KEYS = "[r] read  [a] ask  [v] revise  [e] edit  [h] hand off  [q] quit"
LATER = "Later: `ploomy read`, `ask`, `revise`, `edit`, `handoff` and `check`."
_QUIT = ("q", "\n", "\x04", "")


def offer(settings: Settings, key: str) -> None:
    while True:
        chosen = choose(settings, key)
        others = _alternatives(chosen)
        screen.print_lines([Line()])
        for digit, other in others.items():
            screen.print_lines(wrapped(f"Instead: {other}", screen.width(), f"[{digit}] "))
        pressed = _key({*"raveh", *others, *_QUIT})
        if pressed in ("h", *_QUIT):
            command = f'{settings.roles.planner} "$(ploomy handoff {key})"'
            lines = ["Give it to a coding agent, such as:", f"  {command}"] * (pressed == "h")
            return screen.print_lines(map(Line, [*lines, LATER]))
        try:
            _do(pressed, chosen)
        except PloomyError as error:
            warn(str(error))


def _do(pressed: str, chosen: Chosen) -> None:
    draft = contents(chosen.delivery.text)
    if pressed == "r":
        paper.show(chosen.delivery.text, paged=True)
    elif pressed == "e":
        version = edit_plan(chosen)
        warn(f"Stored as version {version}." if version else "Nothing was changed.")
    elif pressed == "a":
        if question := _typed("Your question:"):
            paper.show_answer(ask_about(chosen, question))
    elif pressed == "v":
        if (typed := _typed("What should change?")) and (what := in_words(typed, draft)):
            _revise(chosen, what)
        elif typed:
            warn(f"The plan has no alternative {typed}.")
    else:
        _revise(chosen, spelt_out(draft, int(pressed)))


def _revise(chosen: Chosen, what: str) -> None:
    revise_plan(chosen, what, Asking())
    now = choose(chosen.settings, chosen.plan.key).delivery
    paper.show(difference(now.texts, chosen.delivery.version, now.version), as_diff=True)


def _alternatives(chosen: Chosen) -> dict[str, str]:
    draft = contents(chosen.delivery.text)
    return {str(n): draft.alternative(n) for n in range(1, 10) if draft.alternative(n)}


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
