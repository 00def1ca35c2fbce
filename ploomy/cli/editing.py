"""The next version of a terminal's plan, written by its user in their own editor."""

import asyncio
import os
import shlex
import time
from contextlib import suppress

from ploomy.checkouts import Checkouts, CommitGone, GitFailed, Unreachable
from ploomy.cli.asking import has_terminal, read_line
from ploomy.cli.chosen import Chosen
from ploomy.cli.common import warn
from ploomy.cli.foreground import run_in_foreground
from ploomy.cli.views.text import plain
from ploomy.errors import PloomyError
from ploomy.model.answers import Draft
from ploomy.model.citations import Check
from ploomy.model.results import Cancel, Edited
from ploomy.rules.lifecycle import with_text
from ploomy.store.files import PlanFiles
from ploomy.terminal.channel import TerminalChannel, copy_of, terminal_folder
from ploomy.terminal.claims import IN_USE, STOPPED, claimed
from ploomy.terminal.place import place_of_plan

MAX_PLAN_BYTES = 1_000_000
QUICKER_THAN_A_PERSON = 3  # seconds


def edit_plan(chosen: Chosen) -> int | None:
    """The new version's number, or None if nothing was changed."""
    settings, key, delivery = chosen.settings, chosen.plan.key, chosen.delivery
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR")
    if not (editor or has_terminal()):
        raise PloomyError("There is no terminal to edit in.", "Run this in one, or set EDITOR.")
    with claimed(settings, key) as ours:
        if not ours:
            raise PloomyError(*IN_USE)
        # The file is never deleted, since an editor may have it open long after it has returned.
        if not (file := chosen.unstored_edit()):
            file = terminal_folder(settings, key) / f"plan-{delivery.version}.md"
            file.write_text(delivery.text, encoding="utf-8")
        kept = f"Nothing is stored. `ploomy edit` opens your text again, from {file}."
        command = f"{editor or 'vi'} {shlex.quote(str(file))}"
        opened_at = time.monotonic()
        if status := run_in_foreground(command):
            raise PloomyError(f"The editor ({editor or 'vi'}) ended with status {status}.", kept)
        if time.monotonic() - opened_at < QUICKER_THAN_A_PERSON and not chosen.unstored_edit():
            _wait_for_window(editor or "vi")
        try:
            text = file.read_text("utf-8-sig").strip() + "\n"
        except UnicodeError:
            raise PloomyError("The plan was not saved as UTF-8.", kept) from None
        if len(text.encode()) > MAX_PLAN_BYTES:
            raise PloomyError(f"The plan is over {MAX_PLAN_BYTES:,} bytes.", kept)
        changed = text.strip() not in ("", delivery.text.strip())
        if changed:
            chosen.record(Cancel(STOPPED))  # a revision that was killed
            chosen.record(Edited(text, _checked(chosen, text)))
            PlanFiles(settings.plans_dir).keep_copy(copy_of(key), text)
    return chosen.plan.work.version + 1 if changed else None


def _wait_for_window(editor: str) -> None:
    """Without `--wait`, editors such as `code` and `zed` open a window and return at once."""
    if has_terminal():
        warn(f"If {editor} still has the plan open, save it there. Then press Enter.")
        with suppress(EOFError):
            read_line()
    else:
        warn(f"If {editor} did not wait for you, save the plan there and run `ploomy edit` again.")


def _checked(chosen: Chosen, text: str) -> Check | None:
    """Says what is wrong with the citations. The edit is stored whatever comes of this."""
    draft = with_text(chosen.delivery, text).draft
    assert draft
    try:
        check = asyncio.run(check_citations(chosen, draft))
    except (PloomyError, CommitGone, GitFailed, Unreachable, OSError) as error:
        warn(f"The citations were not checked. {error}")
        return None
    for problem in check.problems:
        warn(plain(f"Could not be verified: {problem.sentence}"))
    if any(problem.mendable for problem in check.problems):
        warn("Your edit is kept. Edit again to mend that; a file to create has (new) after it.")
    return check


async def check_citations(chosen: Chosen, draft: Draft) -> Check:
    settings, clone = chosen.settings, TerminalChannel.clone_id
    checkouts = Checkouts(terminal_folder(settings, chosen.plan.key), settings.environment)
    async with place_of_plan(settings, await chosen.checkout(), chosen.delivery) as place:
        for caveat in place.caveats:
            warn(caveat)
        try:
            await checkouts.prepare(clone, place.source.commit, place.remote)
            return await checkouts.check(clone, place.source.commit, draft)
        finally:
            await checkouts.tidy(dict)
