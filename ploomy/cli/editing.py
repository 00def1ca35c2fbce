"""The next version of a terminal's plan, written by its user in their own editor."""

import os
import shlex

from ploomy.cli.chosen import Chosen
from ploomy.cli.foreground import run_in_foreground
from ploomy.errors import PloomyError
from ploomy.model.results import Cancel, Edited
from ploomy.store.files import PlanFiles
from ploomy.terminal.channel import copy_of, terminal_folder
from ploomy.terminal.claims import IN_USE, STOPPED, claimed

MAX_PLAN_BYTES = 1_000_000


def edit_plan(chosen: Chosen) -> int | None:
    """The new version's number, or None if nothing was changed."""
    settings, key, delivery = chosen.settings, chosen.plan.key, chosen.delivery
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not (editor or os.isatty(0)):
        raise PloomyError("There is no terminal to edit in.", "Run this in one, or set EDITOR.")
    with claimed(settings, key) as ours:
        if not ours:
            raise PloomyError(*IN_USE)
        file = terminal_folder(settings, key) / f"plan-{delivery.version}.md"
        if not file.exists():  # else it holds the edits of a try that failed
            file.write_text(delivery.text, encoding="utf-8")
        kept = f"Nothing is stored. `ploomy edit` opens your text again, from {file}."
        command = f"{editor or 'vi'} {shlex.quote(str(file))}"
        if status := run_in_foreground(command):
            raise PloomyError(f"The editor ({editor or 'vi'}) ended with status {status}.", kept)
        try:
            text = file.read_text("utf-8-sig").strip() + "\n"
        except UnicodeError:
            raise PloomyError("The plan was not saved as UTF-8.", kept) from None
        if len(text.encode()) > MAX_PLAN_BYTES:
            raise PloomyError(f"The plan is over {MAX_PLAN_BYTES:,} bytes.", kept)
        changed = text.strip() not in ("", delivery.text.strip())
        if changed:
            chosen.record(Cancel(STOPPED))  # a revision that was killed
            chosen.record(Edited(text))
            PlanFiles(settings.plans_dir).keep_copy(copy_of(key), text)
        file.unlink()
    return chosen.plan.work.version + 1 if changed else None
