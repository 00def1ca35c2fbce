"""The course of `ploomy plan`, `revise` and `answer`, which each make a version of a plan."""

import re
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from ploomy.checkouts.local import local_checkout
from ploomy.cli.answering import answer_in, choices_data, waiting_plan
from ploomy.cli.chosen import Chosen
from ploomy.cli.keyboard import Keyboard
from ploomy.cli.sitting import Asking, at_keyboard, open_store, say_caveats
from ploomy.cli.views.text import listed
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.plan import Plan
from ploomy.model.thread import Thread
from ploomy.settings import Settings
from ploomy.store.reader import issue_named
from ploomy.store.store import Store
from ploomy.templating import counted
from ploomy.terminal.channel import TerminalChannel, copy_of, terminal_key
from ploomy.terminal.place import Place, place_in
from ploomy.terminal.session import TerminalSession, revision_request
from ploomy.text.evidence import in_full
from ploomy.text.review import in_brief, review_data


@dataclass(frozen=True)
class Made:
    key: str
    markdown: str
    data: dict[str, Any]
    copy: Path


def make_plan(
    settings: Settings, request: str, ref: str | None, asking: Asking, *, run_tests: bool
) -> Made:
    async def make(keyboard: Keyboard) -> Made:
        checkout = await local_checkout(Path.cwd(), settings.environment)
        async with place_in(settings, checkout, ref, run_tests=run_tests) as place:
            issue = await _issue(settings, request, place, keyboard)
            _say_what_is_seen(place, keyboard)
            async with open_store(settings) as store:
                key = terminal_key(store, place, issue or request)
                session = _session(settings, store, key, place, keyboard)
                return _made(settings, await session.plan(issue or request), session, keyboard)

    return at_keyboard(settings, make, asking)


def revise_plan(chosen: Chosen, what: str, asking: Asking) -> Made:
    settings, origin = chosen.settings, chosen.plan.origin

    async def revise(keyboard: Keyboard) -> Made:
        checkout = await chosen.checkout()
        async with (
            place_in(settings, checkout, origin.ref, run_tests=origin.run_tests) as place,
            open_store(settings) as store,
        ):
            _say_what_is_seen(place, keyboard)
            session = _session(settings, store, chosen.plan.key, place, keyboard)
            return _made(settings, await session.revise(what), session, keyboard)

    return at_keyboard(settings, revise, asking)


def answer_plan(settings: Settings, ref: str | None, typed: str, asking: Asking) -> Made:
    async def answer(keyboard: Keyboard) -> Made:
        async with open_store(settings) as store:
            plan = await waiting_plan(settings, store, ref)
            words = answer_in(typed, plan.current_rounds[-1].numbered)
            origin = plan.origin
            folder = Path(origin.folder or "", origin.subfolder)
            checkout = await local_checkout(folder, settings.environment)
            async with place_in(
                settings, checkout, origin.ref, run_tests=origin.run_tests
            ) as place:
                _say_what_is_seen(place, keyboard)
                session = _session(settings, store, plan.key, place, keyboard)
                return _made(settings, await session.answer(words), session, keyboard)

    return at_keyboard(settings, answer, asking)


def queue_revision(chosen: Chosen, what: str) -> None:
    words = revision_request(chosen.plan, chosen.plan.work.order.by, what)
    with closing(Store(chosen.settings.db_path, Clock())) as store:
        store.request("revise", chosen.plan.key, words)


def _session(
    settings: Settings, store: Store, key: str, place: Place, keyboard: Keyboard
) -> TerminalSession:
    channel = TerminalChannel(settings, store.clock, key, place, keyboard)
    return TerminalSession(settings, store, channel, keyboard)


async def _issue(
    settings: Settings, request: str, place: Place, keyboard: Keyboard
) -> Thread | None:
    if re.fullmatch(r"\S+/pull/[0-9]+\S*", request):
        raise PloomyError(f"{request} is a pull request.", "Name an issue.")
    if number := re.fullmatch(r"#?([0-9]+)", request):
        whole = f"{place.name if '/' in place.name else 'owner/repo'}#{number[1]}"
        raise PloomyError(f"{request} names no repository.", f"Run `ploomy plan {whole}`.")
    if not (named := issue_named(request)):
        return None
    from ploomy.terminal.issue import read_issue

    issue = await read_issue(settings, *named)
    host = urlsplit(issue.url).netloc
    given = re.match(r"<?(?:\w+://)?([^/]+)/[^/]+/[^/]+/issues/", request)
    if given and given[1].casefold().removeprefix("www.") != host.casefold():
        cause = f"That issue is on {given[1]}, and Ploomy is set up for {host}."
        raise PloomyError(cause, "Give the request in words, or with --file.")
    keyboard.tell(f"Planning {issue.url}: {issue.title}\nNothing is posted there.")
    if "/" in place.name and place.name.casefold() != issue.repo.casefold():
        keyboard.tell(f"The code is this checkout's, whose origin is {place.name}.")
    return issue


def _say_what_is_seen(place: Place, keyboard: Keyboard) -> None:
    if place.source.beneath:
        keyboard.tell("The plan sees your uncommitted changes. With `--ref HEAD` it would not.")
    if place.unread:
        keyboard.tell(f"Not committed, and not read: {listed(place.unread)}.")
    say_caveats(place, keyboard)


def _made(settings: Settings, plan: Plan, session: TerminalSession, keyboard: Keyboard) -> Made:
    work = plan.work
    assert work.final and work.final.check and work.review and plan.delivery
    for change in work.changes:
        keyboard.tell(f"Changed: {session.runs.clean.redact(change)}")
    review = plan.delivery.reviews[-1]
    keyboard.tell(in_brief(review))
    keyboard.tell(in_full(work).replace("`", ""))
    runs = counted(work.spent.runs, "agent run")
    keyboard.tell(f"Done: {runs}, {work.spent.price}.")
    data = {
        "ref": plan.key,
        **work.final.draft.model_dump(mode="json", exclude={"numbers"}),
        "choices": choices_data(work.final.draft),
        "commit": work.beneath or work.commit,
        **review_data(review),
        "evidence": in_full(work),
        "tests": [each.model_dump(mode="json") for each in work.trial.kept] if work.trial else [],
        "citations": work.final.check.model_dump(mode="json"),
        "spent": work.spent.model_dump(mode="json"),
        "markdown": plan.delivery.text,
    }
    copy = settings.plans_dir / copy_of(plan.key)
    return Made(plan.key, plan.delivery.text, session.runs.clean.redact_all(data), copy)
