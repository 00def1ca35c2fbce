"""A repository on the stand-in GitHub, stand-in CLIs, and the real daemon between them."""

import asyncio
import json
import os
import re
import shutil
import time
from contextlib import asynccontextmanager, closing, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path

from ploomy.checkouts import Checkouts
from ploomy.cli.views.show import print_plan
from ploomy.daemon.daemon import BEAT, Daemon
from ploomy.github.connection import connect
from ploomy.model.plan import issue_key
from ploomy.pipeline.runs import installed_agents
from ploomy.settings import Credentials, Settings
from ploomy.store.reader import Reader
from ploomy.store.store import Store
from tests.support.clis import StandInClis
from tests.support.forked import Forked
from tests.support.loopback import Loopback
from tests.support.phases import DEFAULT_ANSWERS

OPERATORS_OWN = re.compile(
    r"\$\d|PLANNER_|_API_KEY|npm install|auth login|codex login|ploomy (doctor|resume|service)"
)
FILES = {
    "README.md": "# Widgets\n",
    "app.py": '"""Greetings."""\n\n\ndef greet():\n    print("hello")\n',
}
QUESTION = {
    "question": "Should the name be required?",
    "options": ["Optional, so that present callers keep working", "Required"],
    "recommended": 1,
    "why": "Nothing else in `app.py` breaks a caller.",
}
READY = DEFAULT_ANSWERS["questions"]
ASKS = READY | {"questions": [QUESTION]}
FINDING = {
    "id": "F1",
    "kind": "missing",
    "severity": "medium",
    "problem": "No test is named.",
    "evidence": "The one step has no test file.",
    "suggestion": "Add a test for the default.",
}


def eventually(condition):
    """For what another process does in its own time."""
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class World:
    def __init__(self, root, hub, clock):
        self.root = Path(root)
        self.hub = hub
        self.clock = clock
        self.clis = StandInClis(self.root / "clis")
        self.repo = hub.repo("acme/widgets", files=FILES)
        self.home = self.root / "home"
        self.home.mkdir(exist_ok=True)
        self.overrides = {}
        self.environment = {"HOME": str(self.home), "PATH": f"{self.clis.bin}:{self._git_only()}"}
        self._plain_environment = dict(self.environment)

    @property
    def settings(self):
        folder = self.home / ".ploomy"
        defaults = {
            "github_api_url": self.hub.api_url,
            "home": folder,
            "work_dir": folder / "repos",
            "db_path": folder / "state.db",
            "plans_dir": folder / "plans",
            "plancia": False,
            "environment": self.environment,
        }
        return Settings(**defaults | self.overrides)

    @asynccontextmanager
    async def daemon(self):
        """A started daemon that does nothing until it is given beats."""
        settings, clock = self.settings, self.clock
        credentials = Credentials(str(self.hub.app_id), self.hub.private_key)
        agents = installed_agents(settings, clock)
        for cli, agent in agents.items():
            agent.check = partial(self._check, cli, agent.check)
        checkouts = Checkouts(settings.work_dir, settings.environment)
        with closing(Store(settings.db_path, clock, as_daemon=True)) as store:
            async with connect(settings, clock, Loopback()) as connection:
                daemon = Daemon(settings, credentials, store, connection, agents, checkouts)
                try:
                    await daemon.start()
                    yield daemon
                finally:
                    await daemon.stop()

    async def once(self):
        """As `ploomy run --once`, in a new daemon, a moment later."""
        self.clock.advance(2)
        async with self.daemon() as daemon:
            await daemon.once()
        self.clock.advance(2)

    async def run(self, daemon, seconds, *, beat=BEAT, agents=True):
        """Let time pass for a running daemon. With `agents`, runs take no time."""
        end = self.clock.now().timestamp() + seconds
        while self.clock.now().timestamp() < end:
            self.clock.advance(beat)
            daemon.beat()
            while await daemon.wait_for_work(agents=agents):
                pass

    async def until_calls(self, daemon, count):
        """Run until the stand-in CLIs have been called so often; for runs that are held."""
        async with asyncio.timeout(20):
            await self.run(daemon, BEAT, agents=False)
            while len(self.calls) < count:
                await asyncio.sleep(0.005)
                await self.run(daemon, 0.1, beat=0.1, agents=False)

    def labelled(self, title="Greet people by name", body="Let `greet` take a name.", **options):
        repo = options.pop("repo", self.repo)
        issue = repo.issue(title=title, body=body, **options)
        issue.label()
        return issue

    async def planned(self, **options):
        issue = self.labelled(**options)
        await self.once()
        assert self.plan(issue).state == "DONE"
        return issue

    def posts(self, issue, state=None):
        """Our notifying comments, or those marked with this state."""
        marker = f"<!-- PLOOMY_STATE: {state} -->" if state else "<!-- PLOOMY_COMMENT -->"
        return [each for each in self._ours(issue) if marker in each.body.split("\n")[:3]]

    def status(self, issue):
        [comment] = [each for each in self._ours(issue) if "<!-- PLOOMY_STATUS -->" in each.body]
        return comment

    def shown(self, issue):
        """What `ploomy show` tells the operator, on one line. The issue has none of their part."""
        for comment in self._ours(issue):
            assert not OPERATORS_OWN.search(comment.body), comment.body
        with redirect_stdout(StringIO()) as printed:
            print_plan(self.settings.db_path, f"{issue.repo.full_name}#{issue.number}", False)
        return " ".join(printed.getvalue().split())

    def plan_file(self, issue):
        return issue.repo.file(f".plans/{issue.number}.plan.md", f"ploomy/issue-{issue.number}")

    def commits(self, issue):
        return issue.repo.commits(f"ploomy/issue-{issue.number}")

    def plan(self, issue):
        with self.store() as store:
            return store.plan(issue_key(issue.repo.id, issue.number))

    def lose_database(self):
        for file in self.settings.db_path.parent.glob("state.db*"):
            file.unlink()

    def store(self):
        return closing(Store(self.settings.db_path, self.clock))

    @property
    def reader(self):
        return Reader(self.settings.db_path)

    def states(self, issue):
        entries = self.reader.entries_of(issue_key(issue.repo.id, issue.number))
        return [entry.card.state for entry in entries if entry.kind == "state"]

    @property
    def calls(self):
        """Without the reviewer's cases, which run beside the draft and so have no fixed place."""
        return [call for call in self.clis.calls if call.phase not in ("cases", "tests")]

    @property
    def phases(self):
        return [call.phase for call in self.calls]

    def material(self, phase, index=-1):
        """The JSON that a prompt of this phase held."""
        prompt = [call.prompt for call in self.clis.calls if call.phase == phase][index]
        return json.loads(prompt.partition("\n## Material\n")[2])

    def said(self, phase):
        """What people had said, as a prompt of this phase told it."""
        turns = self.material(phase).get("conversation", [])
        return [turn["text"] for turn in turns if "text" in turn]

    async def asked(self, **options):
        """An issue that waits for the answer to one question."""
        self.clis.answer("questions", ASKS, READY)
        issue = self.labelled(**options)
        await self.once()
        assert self.plan(issue).state == "AWAITING_USER"
        return issue

    def writes(self):
        return [
            each
            for each in self.hub.requests
            if each.method != "GET"
            and not each.path.endswith(("/access_tokens", "/graphql", "-pack"))
        ]

    def tick(self, issue, *boxes):
        comment = [each for each in self.posts(issue) if "PLOOMY_STATE: AWAITING" in each.body][-1]
        body = comment.body
        for box in boxes:
            body, found = re.subn(rf"- \[ \] (?=\*\*{box}\*\*)", "- [x] ", body)
            assert found
        comment.edit(body)

    def process_environment(self, **variables):
        """For the real `ploomy` command, which needs a hub on the real clock."""
        key = self.root / "app.pem"
        key.write_text(self.hub.private_key)
        return self.environment | {
            "PLANNER_APP_ID": str(self.hub.app_id),
            "PLANNER_PRIVATE_KEY_PATH": str(key),
            "PLANNER_GITHUB_API_URL": self.hub.api_url,
            **{name: os.environ[name] for name in ["SSL_CERT_DIR"] if name in os.environ},
            **variables,
        }

    def start(
        self, *arguments, cwd=None, stdin="", max_file_bytes=None, terminal=None, **variables
    ):
        environment = self.process_environment(**variables)
        return Forked(
            arguments, environment, self.root, cwd or self.root, stdin, max_file_bytes, terminal
        )

    def command(self, *arguments, **options):
        with self.start(*arguments, **options) as process:
            return process.wait()

    async def _check(self, cli, probe):
        """Seven processes at each start, to the same end unless a test has changed the set-up."""
        as_made = self.settings.environment == self._plain_environment
        if as_made and self.clis.is_sound(cli) and not (self.home / f".{cli}").exists():
            return None
        return await probe()

    def _ours(self, issue):
        return [each for each in issue.comments if each.author == self.hub.bot_login]

    def _git_only(self):
        """A PATH with git on it, and none of the user's own `claude` and `codex`."""
        folder = self.root / "tools"
        folder.mkdir(exist_ok=True)
        if not (folder / "git").exists():
            (folder / "git").symlink_to(shutil.which("git"))
        return folder
