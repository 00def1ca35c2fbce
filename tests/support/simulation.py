"""The real daemon and store with everything around them in this process, for sheer speed.

GitHub is the usual stand-in without its socket. Agents and checkouts are replaced, since a child
process for each would make ten thousand sequences take a day.
"""

import asyncio
import json
import re
from contextlib import AsyncExitStack, closing
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

import httpx

from ploomy.citations.check import check_plan
from ploomy.daemon.daemon import Daemon
from ploomy.github.connection import connect
from ploomy.model.answers import (
    Cases,
    Comparison,
    Edits,
    Explanation,
    Final,
    FirstDraft,
    Questions,
    Review,
    Revision,
)
from ploomy.model.jobs import Difference
from ploomy.model.outcomes import Answered, Failed, Interrupted, Paused, Report
from ploomy.settings import Credentials, Settings
from ploomy.store.store import Store
from tests.support.clock import ManualClock
from tests.support.github import StandInGitHub
from tests.support.phases import DRAFT, edits
from tests.support.world import ASKS, FILES, FINDING, READY

MOODS = ("plain", "curious", "miscites", "fails", "refuses", "outage", "limit", "signed out")
WORD = re.compile(r"word\d+\b")


@dataclass
class Call:
    key: str
    version: int
    answer_type: type
    prompt: str
    report: Report | None = None
    over: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def material(self):
        return json.loads(self.prompt.partition("\n## Material\n")[2])


class Agents:
    """Both CLIs. A plan repeats each marked word of its prompt, which shows what was heard."""

    def __init__(self, simulation):
        self.calls = {}
        self.mood = "plain"
        self.slow = False
        self._simulation = simulation

    async def check(self):
        return None

    async def secrets(self):
        return frozenset()

    async def run(self, request):
        key, run, _ = self._simulation.daemon.runs.started[request.folder.name]
        call = Call(key, run.version, request.answer_type, request.prompt)
        self.calls[request.folder] = call
        if not self.slow:
            self.finish(call, self.mood)
        try:
            await call.over.wait()
        finally:
            call.over.set()
        return call.report

    def report(self, folder, answer_type):
        call = self.calls.get(folder)
        return call.report if call and call.report else Report(Interrupted())

    @property
    def running(self):
        return [call for call in self.calls.values() if not call.over.is_set()]

    def finish(self, call, mood):
        now = self._simulation.clock.now()
        troubles = {
            "fails": Failed("It went wrong."),
            "refuses": Failed("It declined.", retry=False),
            "outage": Paused("outage", "It is down."),
            "limit": Paused("limit", "It is limited.", until=now + timedelta(minutes=10)),
            "signed out": Paused("login", "It is signed out."),
        }
        if mood in troubles:
            call.report = Report(troubles[mood])
        else:
            answer = call.answer_type.model_validate(_answer(call, mood))
            call.report = Report(
                Answered(answer),
                session="s",
                resumable=True,
                worked=True,
                output_tokens=1,
                cost=0.1,
            )
        call.over.set()


def _answer(call, mood):
    given = {name: part for name, part in call.material.items() if name != "draft"}
    heard = "Heard: " + " ".join(WORD.findall(json.dumps(given)))
    draft, text = DRAFT | {"plan": heard}, call.material.get("draft", "")
    was = re.search(r"Heard:.*", text)
    changed = edits((was[0], heard) if was else (text, f"{text}\n{heard}"))
    if mood == "miscites":
        draft["files"] = [DRAFT["files"][0] | {"symbol": "missing"}]
    asking = ASKS if mood == "curious" else READY
    return {
        Questions: asking,
        FirstDraft: draft,
        Review: {"findings": [] if mood == "plain" else [FINDING]},
        Cases: {"cases": []},
        Edits: changed,
        Revision: changed,
        Final: changed | {"questions": asking["questions"], "triage": []},
        Comparison: {"step_verdicts": []},
        Explanation: {"answer": "Because."},
    }[call.answer_type]


class Checkouts:
    def __init__(self, repo):
        self._repo = repo
        self._ready = set()

    def ready(self, repo_id, commit):
        return Path("checkout") if commit in self._ready else None

    async def prepare(self, repo_id, commit, remote):
        self._ready.add(commit)

    def texts(self, repo_id, commit, paths):
        return {}

    async def prepare_pull(self, repo_id, number, target, remote):
        pull = self._repo.issues[number]
        self._ready.add(pull.head)
        patches = {each.path: each.after.decode() for each in pull.changes()}
        return Difference(pull.head, patches, ()), pull.base, pull.head

    async def check(self, repo_id, commit, draft):
        return check_plan(draft, {"app.py": self._repo.git.find(commit, "app.py").sha}, FILES)

    async def absent(self, repo_id, commit):
        return ()

    async def tidy(self, needed):
        self._ready &= set(needed().get(self._repo.id, ()))


class Simulation:
    def __init__(self, root):
        self.clock = ManualClock()
        self.hub = StandInGitHub(root / "github", self.clock)
        self.repo = self.hub.repo("acme/widgets", files=FILES)
        self.agents = Agents(self)
        self.settings = Settings(
            github_api_url=self.hub.api_url.replace(":0/", "/"),
            home=root,
            db_path=root / "state.db",
            plans_dir=root / "plans",
            concurrency=1,
        )
        self.death = None  # (writes to let pass, whether the fatal one is applied)
        self.deaths = 0
        self._dead = False
        self._inner = self.hub.transport()

    async def start(self):
        self._resources = AsyncExitStack()
        self.store = self._resources.enter_context(
            closing(Store(self.settings.db_path, self.clock))
        )
        connecting = connect(self.settings, self.clock, httpx.MockTransport(self._carry))
        self.daemon = Daemon(
            self.settings,
            Credentials(str(self.hub.app_id), self.hub.private_key),
            self.store,
            await self._resources.enter_async_context(connecting),
            {"claude": self.agents, "codex": self.agents},
            Checkouts(self.repo),
        )
        await self.daemon.start()

    async def stop(self, *, killed):
        if killed:
            self._dead = True
            self.daemon.driver.record = self.store.set_pause = lambda *_: None
            self.daemon.driver.tend_runs = lambda _: None
        await self.daemon.stop()
        await self._resources.aclose()
        self._dead = False

    async def pass_time(self, seconds):
        self.clock.advance(seconds)
        self.daemon.beat()
        for _ in range(2000):
            await asyncio.sleep(0)
            if self._dead:
                await self.stop(killed=True)
                await self.start()
            elif not await self.daemon.wait_for_work(agents=False) and not self._ending():
                return
        raise AssertionError("the daemon never comes to rest")

    def _ending(self):
        return len(self.daemon.runs.running) > len(self.agents.running)

    async def _carry(self, request):
        await asyncio.sleep(0)
        if (
            self.death
            and request.method != "GET"
            and "graphql" not in request.url.path
            and not self._dead
        ):
            spared, applied = self.death
            self.death = (spared - 1, applied) if spared else None
            if not spared:
                self._dead, self.deaths = True, self.deaths + 1
                self.daemon.driver.record = self.store.set_pause = _cease
                if applied and not self.hub.offline:
                    await self._inner.handle_async_request(request)
        if self._dead:
            _cease()
        return await self._inner.handle_async_request(request)


def _cease(*_):
    raise asyncio.CancelledError
