"""The course of `ploomy ask` and `ploomy check`, each one job about a delivered plan."""

from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ploomy.checkouts.base import base_of
from ploomy.checkouts.local import at_ref
from ploomy.checkouts.pool import texts_in
from ploomy.checkouts.preferences import setup_of
from ploomy.cli.chosen import Chosen
from ploomy.cli.keyboard import Keyboard
from ploomy.cli.sitting import at_keyboard, open_store, say_caveats
from ploomy.errors import PloomyError
from ploomy.model.answers import Comparison, Explanation
from ploomy.model.evidence import Ran
from ploomy.model.jobs import Checkup, Job, Request
from ploomy.model.results import ActedOn
from ploomy.rules.checking import checkup
from ploomy.templating import counted
from ploomy.terminal.channel import USER, TerminalChannel
from ploomy.terminal.jobs import JobAnswer, JobRunner, PlanText
from ploomy.terminal.place import Place, place_of_plan, work_in
from ploomy.terminal.run_tests import run_on_work
from ploomy.text.tests_patch import read_patch


def ask_about(chosen: Chosen, question: str) -> str:
    settings, text = chosen.settings, chosen.text()

    async def ask(keyboard: Keyboard) -> str:
        job = Job(kind="explaining", request=Request(key="0-ask", by=USER, text=question))
        async with await _code_of(chosen) as place:
            answer = await _run_job(chosen, text, place, job, keyboard)
        return Explanation.model_validate(answer.fields).answer

    return at_keyboard(settings, ask)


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
    text = chosen.agreed_text()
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

    return at_keyboard(settings, check)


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
    say_caveats(code, keyboard)
    async with open_store(settings) as store:
        # The daemon keeps its own count for a plan on GitHub, and the conversation is there too.
        if not plan.origin.number:
            about = replace(about, spent=plan.work.spent, forgiven=plan.work.tries.forgiven)
            channel = TerminalChannel(settings, store.clock, plan.key, code, keyboard)
            if channel.is_begun:
                about = replace(about, background=partial(channel.background, plan))
        return await JobRunner(settings, store, keyboard, about, code, job).run(is_reusable)
