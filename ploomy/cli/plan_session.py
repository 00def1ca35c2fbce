"""The commands that run agents, from the terminal's side: each is one session at the keyboard."""

import asyncio
import os
import re
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import (
    AbstractAsyncContextManager,
    asynccontextmanager,
    closing,
    nullcontext,
    suppress,
)
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from urllib.parse import urlsplit

import typer

from ploomy.checkouts.base import base_of
from ploomy.checkouts.local import at_ref, local_checkout
from ploomy.checkouts.pool import texts_in
from ploomy.checkouts.preferences import setup_of
from ploomy.cli.answering import answer_in, choices_data, questions_data, waiting_plan
from ploomy.cli.asking import has_terminal
from ploomy.cli.chosen import Chosen
from ploomy.cli.keyboard import Keyboard
from ploomy.cli.views.screen import print_json
from ploomy.cli.views.text import listed
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.answers import Comparison, Explanation
from ploomy.model.evidence import Ran
from ploomy.model.jobs import Checkup, Job, Request
from ploomy.model.plan import Plan
from ploomy.model.results import ActedOn
from ploomy.model.thread import Thread
from ploomy.pipeline.plancia_feed import feeding_plancia
from ploomy.pipeline.signals import cancel_on_signals
from ploomy.rules.checking import checkup
from ploomy.settings import Settings
from ploomy.store.reader import issue_named
from ploomy.store.store import Store
from ploomy.templating import counted
from ploomy.terminal.channel import USER, TerminalChannel, copy_of, terminal_key
from ploomy.terminal.jobs import JobAnswer, JobRunner, PlanText
from ploomy.terminal.place import Place, place_in, place_of_plan, work_in
from ploomy.terminal.run_tests import run_on_work
from ploomy.terminal.session import RESUME, OpenQuestions, TerminalSession, revision_request
from ploomy.text.evidence import in_full
from ploomy.text.review import in_brief, review_data
from ploomy.text.tests_patch import read_patch

T = TypeVar("T")


@dataclass(frozen=True)
class Made:
    key: str
    markdown: str
    data: dict[str, Any]
    copy: Path


@dataclass(frozen=True)
class Asking:
    """How a command's options have the planner's questions put."""

    yes: bool = False
    as_json: bool = False
    stdin_is_used: bool = False


NO_QUESTIONS = Asking()


def make_plan(
    settings: Settings, request: str, ref: str | None, asking: Asking, *, run_tests: bool
) -> Made:
    async def make(keyboard: Keyboard) -> Made:
        checkout = await local_checkout(Path.cwd(), settings.environment)
        async with place_in(settings, checkout, ref, run_tests=run_tests) as place:
            issue = await _issue(settings, request, place, keyboard)
            _say_what_is_seen(place, keyboard)
            async with _store(settings) as store:
                key = terminal_key(store, place, issue or request)
                session = _session(settings, store, key, place, keyboard)
                return _made(settings, await session.plan(issue or request), session, keyboard)

    return _at_keyboard(settings, make, asking)


def revise_plan(chosen: Chosen, what: str, asking: Asking) -> Made:
    settings, origin = chosen.settings, chosen.plan.origin

    async def revise(keyboard: Keyboard) -> Made:
        checkout = await chosen.checkout()
        async with (
            place_in(settings, checkout, origin.ref, run_tests=origin.run_tests) as place,
            _store(settings) as store,
        ):
            _say_what_is_seen(place, keyboard)
            session = _session(settings, store, chosen.plan.key, place, keyboard)
            return _made(settings, await session.revise(what), session, keyboard)

    return _at_keyboard(settings, revise, asking)


def answer_plan(settings: Settings, ref: str | None, typed: str, asking: Asking) -> Made:
    async def answer(keyboard: Keyboard) -> Made:
        async with _store(settings) as store:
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

    return _at_keyboard(settings, answer, asking)


def queue_revision(chosen: Chosen, what: str) -> None:
    words = revision_request(chosen.plan, chosen.plan.work.order.by, what)
    with closing(Store(chosen.settings.db_path, Clock())) as store:
        store.request("revise", chosen.plan.key, words)


def ask_about(chosen: Chosen, question: str) -> str:
    settings, text = chosen.settings, chosen.text()

    async def ask(keyboard: Keyboard) -> str:
        job = Job(kind="explaining", request=Request(key="0-ask", by=USER, text=question))
        async with await _code_of(chosen) as place:
            answer = await _run_job(chosen, text, place, job, keyboard)
        return Explanation.model_validate(answer.fields).answer

    return _at_keyboard(settings, ask)


async def _code_of(chosen: Chosen) -> AbstractAsyncContextManager[Place]:
    """The plan's commit from the checkout or else from GitHub, and failing both, today's code."""
    settings, commit, checkout = chosen.settings, chosen.delivery.commit, None
    with suppress(PloomyError):
        checkout = await chosen.checkout()
    is_here = checkout and await at_ref(checkout, commit or "", settings.environment)
    if chosen.card.number and commit and not is_here:
        from ploomy.terminal.issue import place_on_github

        with suppress(PloomyError) if checkout else nullcontext():
            return nullcontext(await place_on_github(settings, chosen.plan, commit))
    return place_of_plan(settings, checkout or await chosen.checkout(), chosen.delivery)


def check_work(chosen: Chosen, base: str | None = None, *, run_tests: bool = False) -> Checkup:
    settings, delivery = chosen.settings, chosen.delivery
    text = delivery.approval.text if delivery.approval else chosen.text()
    patch = read_patch(delivery.tests)
    if run_tests and not chosen.tests().tests:
        remedy = "Leave out --run-tests. They come from `plan --run-tests` or PLANNER_RUN_TESTS."
        raise PloomyError(f"{chosen.card.ref} has no tests.", remedy)

    async def check(keyboard: Keyboard) -> Checkup:
        checkout = await chosen.checkout(Path.cwd())
        # A plan that was made on the work's own branch does not say where the work will go.
        is_own = not chosen.card.number and delivery.branch == checkout.branch
        branch, planned_at = (
            None if is_own else delivery.branch,
            delivery.beneath or delivery.commit,
        )
        start = await base_of(
            checkout, base, branch, planned_at, settings.environment, chosen.upstream
        )
        async with work_in(settings, checkout, start, text, patch.files) as (place, change):
            change = change.but(test_files=patch.fate_in(texts_in(checkout.root, patch.files)))
            ran: tuple[Ran, ...] = ()
            if run_tests:
                keyboard.tell(f"Running the plan's {counted(len(patch.tests), 'test')}.")
                setup = await setup_of(checkout, start, settings.environment)
                ran = await run_on_work(settings, chosen.plan.origin, patch, setup, place, change)

            def result(answer: JobAnswer) -> Checkup:
                verdicts = Comparison.model_validate(answer.fields)
                return checkup(verdicts, text, change, delivery.version, answer.by)

            # A later version may have been written with part of the work in sight.
            is_first = delivery.version == 1 and checkout.commit == delivery.commit
            if is_first and not (change.diff or change.cut or change.unread):
                nothing = Comparison(step_verdicts=())
                return checkup(nothing, text, change, delivery.version, None).but(tests=ran)
            job = Job(kind="checking", change=change)
            answer = await _run_job(
                chosen, text, place, job, keyboard, lambda known: result(known).is_conclusive
            )
        found = result(answer).but(tests=ran)
        chosen.record(ActedOn(delivery.version, found))
        return found

    return _at_keyboard(settings, check)


async def _run_job(
    chosen: Chosen,
    text: str,
    code: Place,
    job: Job,
    keyboard: Keyboard,
    is_reusable: Callable[[JobAnswer], bool] = bool,
) -> JobAnswer:
    settings, plan, delivery = chosen.settings, chosen.plan, chosen.delivery
    about = PlanText(plan.key, plan.origin, delivery.version, text, delivery.request)
    _say_caveats(code, keyboard)
    async with _store(settings) as store:
        # The daemon keeps its own count for a plan on GitHub, and the conversation is there too.
        if not plan.origin.number:
            about = replace(about, spent=plan.work.spent, forgiven=plan.work.tries.forgiven)
            channel = TerminalChannel(settings, store.clock, plan.key, code, keyboard)
            if channel.is_begun:
                about = replace(about, background=partial(channel.background, plan))
        return await JobRunner(settings, store, keyboard, about, code, job).run(is_reusable)


def _at_keyboard(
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


def _session(
    settings: Settings, store: Store, key: str, place: Place, keyboard: Keyboard
) -> TerminalSession:
    channel = TerminalChannel(settings, store.clock, key, place, keyboard)
    return TerminalSession(settings, store, channel, keyboard)


@asynccontextmanager
async def _store(settings: Settings) -> AsyncIterator[Store]:
    with closing(Store(settings.db_path, Clock())) as store:
        async with feeding_plancia(settings, store):
            yield store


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
    _say_caveats(place, keyboard)


def _say_caveats(place: Place, keyboard: Keyboard) -> None:
    for caveat in place.caveats:
        keyboard.tell(caveat)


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
