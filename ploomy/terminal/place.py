"""The code that a terminal's agents read: the checkout that the user is in, or GitHub's."""

from collections import Counter
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from ploomy.checkouts import GitFailed, Remote
from ploomy.checkouts.comparing import compare
from ploomy.checkouts.deny_rules import denial_here
from ploomy.checkouts.git import Git
from ploomy.checkouts.local import LocalCheckout, at_ref, changed_in_submodules
from ploomy.checkouts.partial import download
from ploomy.checkouts.preferences import preferences_of, setup_of
from ploomy.checkouts.snapshots import Snapshots, snapshots_of
from ploomy.checkouts.untracked import part_of_the_work
from ploomy.errors import PloomyError
from ploomy.model.delivery import Delivery
from ploomy.model.jobs import Change
from ploomy.model.repo_config import RepoConfig
from ploomy.model.thread import Source
from ploomy.rules.checking import change_from
from ploomy.settings import Settings
from ploomy.templating import counted
from ploomy.text.clipping import named, printable
from ploomy.text.plan_file import parse

_SNAPSHOTS = ".terminal/snapshots"
_CHANGED_SINCE = "The code has changed since the plan was written, and is read as it is now."


@dataclass(frozen=True)
class Place:
    name: str
    folder: Path | None
    source: Source
    remote: Remote
    ref: str | None = None
    unread: tuple[str, ...] = ()  # untracked files, and changed ones that git would filter
    caveats: tuple[str, ...] = ()  # sentences, for the user and the agents alike
    subfolder: str = ""  # that the user is in
    run_tests: bool = False  # they have asked for it

    @property
    def absent(self) -> tuple[str, ...]:
        sentence = f"Not committed, and not read: {', '.join(named(self.unread))}."
        return (sentence, *self.caveats) if self.unread else self.caveats


@asynccontextmanager
async def place_in(
    settings: Settings, checkout: LocalCheckout, ref: str | None = None, *, run_tests: bool = False
) -> AsyncIterator[Place]:
    """The code as it stands or, with `ref`, as it is committed there."""
    if ref is not None:
        if not (there := await at_ref(checkout, ref, settings.environment)):
            cause = f"{ref!r} is no commit or branch of {checkout.root}."
            raise PloomyError(cause, "See `git branch -a`, or run `git fetch`.")
        checkout = there
    async with _reading(settings, checkout, checkout.commit) as (snapshots, config):
        commit, lacking = await snapshots.take()
        place = await _place(checkout, snapshots, commit, config)
        if run_tests or settings.runs_tests_of(place.name):
            setup = await setup_of(checkout, checkout.commit, settings.environment)
            place = replace(place, source=place.source.but(config__setup=setup))
        yield replace(
            place, run_tests=run_tests, ref=ref, unread=_printable(*lacking, *checkout.untracked)
        )


@asynccontextmanager
async def place_of_plan(
    settings: Settings, checkout: LocalCheckout, delivery: Delivery
) -> AsyncIterator[Place]:
    """The code that the plan was written against or, where git has not kept it, today's."""
    there = await at_ref(checkout, delivery.commit or "", settings.environment)
    async with _reading(settings, there or checkout, checkout.commit) as (snapshots, config):
        commit, _ = await snapshots.take()
        place = await _place(checkout, snapshots, commit, config)
        changed = () if commit == delivery.commit else (_CHANGED_SINCE,)
        yield replace(place, caveats=(*place.caveats, *changed))


@asynccontextmanager
async def work_in(
    settings: Settings, checkout: LocalCheckout, base: str, plan_text: str, tests: Collection[str]
) -> AsyncIterator[tuple[Place, Change]]:
    """The code as it stands, committed or not, and how it differs from `base`."""
    environment = settings.environment
    async with _reading(settings, checkout, base) as (snapshots, config):
        new = part_of_the_work(checkout, parse(plan_text), tests)
        commit, lacking = await snapshots.take(new)
        denial = denial_here(environment, checkout.root / checkout.subfolder)
        found = await compare(Git.isolated(environment), snapshots.path, base, commit, denial)
        in_submodules = await changed_in_submodules(checkout, environment)
        unread = _printable(*lacking, *in_submodules, *sorted(set(checkout.untracked) - set(new)))
        change = change_from(found, plan_text, base, checkout.commit, unread)
        yield await _place(checkout, snapshots, change.commit, config), change


@asynccontextmanager
async def _reading(
    settings: Settings, checkout: LocalCheckout, preferences_at: str
) -> AsyncIterator[tuple[Snapshots, RepoConfig]]:
    environment, root = settings.environment, settings.work_dir / _SNAPSHOTS
    try:
        for commit in {checkout.commit, preferences_at}:
            await download(checkout, commit, environment)
        config = await preferences_of(replace(checkout, commit=preferences_at), environment)
        async with snapshots_of(checkout, root, environment) as snapshots:
            yield snapshots, config
    except GitFailed as error:
        cause = f"git cannot read {checkout.root}: {error}"
        raise PloomyError(cause, "Mend that, and run this again.") from None


async def _place(
    checkout: LocalCheckout, snapshots: Snapshots, commit: str, config: RepoConfig
) -> Place:
    stand_in, missing = await snapshots.stand_in(commit)
    beneath = checkout.commit if commit != checkout.commit else None
    return Place(
        name=checkout.origin or checkout.root.name,
        folder=checkout.root,
        source=Source(branch=checkout.branch, commit=commit, beneath=beneath, config=config),
        remote=Remote(str(snapshots.path), None, checkout.root / checkout.subfolder, stand_in),
        caveats=(_not_downloaded(missing),) if missing else (),
        subfolder=checkout.subfolder,
    )


def _not_downloaded(paths: Sequence[str]) -> str:
    counts = Counter(f"{path.partition('/')[0]}/" for path in _printable(*paths))
    where = named([f"{counted(count, 'file')} in {folder}" for folder, count in counts.items()])
    return f"Outside this sparse checkout, not downloaded, and not read: {', '.join(where)}."


def _printable(*paths: str) -> tuple[str, ...]:
    return tuple(map(printable, paths))
