"""One terminal at a time works on a plan. What a killed one left is finished by the next."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from filelock import FileLock, Timeout

from ploomy.checkouts import Checkouts
from ploomy.errors import PloomyError
from ploomy.model.jobs import Run
from ploomy.model.outcomes import Report
from ploomy.model.results import Cancel
from ploomy.model.steps import Update
from ploomy.pipeline.driver import Driver
from ploomy.sandbox.folders import remove_abandoned
from ploomy.settings import Settings
from ploomy.terminal.channel import terminal_folder

GOES_ON = "The same command goes on from there"
IN_USE = ("Another terminal is working on this very plan.", "Wait for that one.")
STOPPED = f"it was stopped in the terminal. {GOES_ON}"


@asynccontextmanager
async def working_on(settings: Settings, driver: Driver, key: str) -> AsyncIterator[None]:
    """Holds the plan for this terminal. Its checkouts are removed afterwards."""
    cancel_abandoned(settings, driver)
    await remove_abandoned(settings.work_dir)
    with claimed(settings, key) as ours:
        if not ours:
            raise PloomyError(*IN_USE)
        try:
            yield
        finally:
            await Checkouts(terminal_folder(settings, key), settings.environment).tidy(dict)


def cancel_abandoned(settings: Settings, driver: Driver) -> None:
    """A command that was killed must not stay on the board, nor its runs go uncounted."""
    store = driver.store
    keys = {plan.key for plan in store.busy() if plan.origin.number is None}
    for key in keys:
        with claimed(settings, key) as abandoned:
            if abandoned:
                driver.tend_runs(key)
                driver.record(key, Cancel(STOPPED))
    for key in {each.plan_key for each in store.pending_job_runs()}:
        with claimed(settings, key) as abandoned:
            # Read again, since its own terminal may have collected it before we had the lock.
            for each in store.pending_job_runs() if abandoned else ():
                if each.plan_key == key and each.pending:
                    collect_job_run(driver, key, each.pending)


def collect_job_run(driver: Driver, key: str, run: Run) -> Report:
    """Stores what the run cost and answered. A stored plan's total cost includes it."""
    store, runs = driver.store, driver.effects.runs
    for _, report, _ in runs.collect(run):
        answer = runs.clean.redact_all(report.answer_as_json)
        session = report.session if report.resumable else None
        session = run.resume if report.only_met_a_pause else session
        with store.transaction():
            if plan := store.plan(key):
                paid = plan.but(total_cost=plan.total_cost + (report.cost or 0))
                driver.record(key, Update(plan, paid))
            store.end_job_run(key, run, report, session, answer)
    return report


@contextmanager
def claimed(settings: Settings, key: str) -> Iterator[bool]:
    terminal_folder(settings, key).mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = FileLock(terminal_folder(settings, key) / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        yield False
        return
    try:
        yield True
    finally:
        lock.release()
