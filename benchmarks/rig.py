"""The set-up that the measures share.

The daemon is `python -m ploomy run`, a process of its own with a scratch home folder and, unless a
measure says otherwise, default settings. GitHub is the tests' stand-in on loopback, which holds
each request for 30 ms. All repositories belong to one installation, so they share one pacer.
`claude` and `codex` are the tests' stand-ins: real child processes that sleep and then answer.
Plancia is not installed. MB means 1,000,000 bytes.

Warnings in the daemon's log, and comments that it posted twice, are listed under the table.
"""

import logging
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from ploomy.clock import Clock
from tests.support.clis import Call, Slow
from tests.support.github import StandInGitHub
from tests.support.github.hub import Seen
from tests.support.github.issues import Issue
from tests.support.github.repos import Repo
from tests.support.phases import DEFAULT_ANSWERS, UNCHANGED
from tests.support.world import FINDING, World

PROJECT = Path(__file__).parents[1]
LATENCY = 0.03
VERDICT = {"finding_id": FINDING["id"], "decision": "accept", "reason": "It needs a test."}
# With these answers a plan takes five runs, since the review's finding must be weighed.
WITH_A_FINDING = {
    "review": {"findings": [FINDING]},
    "final": UNCHANGED | {"triage": [VERDICT], "questions": []},
}
FILES = {"app.py": 'def greet():\n    return "Hello, world"\n'}

T = TypeVar("T")

log = logging.getLogger(__name__)


class Stalled(Exception):
    """What a measure waited for did not happen in time."""


@contextmanager
def scratch_world(repos: int = 1, clock: Clock | None = None) -> Iterator[World]:
    clock = clock or Clock()
    with (
        TemporaryDirectory(prefix="ploomy-benchmark-") as root,
        StandInGitHub(Path(root, "github"), clock) as hub,
    ):
        hub.latency = LATENCY
        world = World(root, hub, clock)
        world.repo.push(FILES)
        add_repos(world, repos)
        yield world


def add_repos(world: World, total: int) -> None:
    for number in range(len(world.hub.repos), total):
        world.hub.repo(f"acme/repo-{number}", FILES)


def repos_of(world: World) -> list[Repo]:
    return list(world.hub.repos.values())


def timed_agents(world: World, seconds: float, **answers: object) -> None:
    for phase, answer in (DEFAULT_ANSWERS | answers).items():
        world.clis.answer(phase, Slow(seconds, answer))


def environment(world: World, **variables: str) -> dict[str, str]:
    return dict(world.process_environment(PYTHONPATH=str(PROJECT), **variables))


@contextmanager
def running(
    world: World,
    command: tuple[str, ...] = ("ploomy", "run"),
    *,
    killed: bool = False,
    **variables: str,
) -> Iterator[subprocess.Popen[bytes]]:
    """The daemon's process, from the moment it first looks at a repository.

    With `killed`, it is given no chance to save anything at the end.
    """
    output, before = world.root / "daemon.out", len(world.hub.requests)
    with output.open("w") as file:
        process = subprocess.Popen(
            [sys.executable, "-m", *command],
            env=environment(world, **variables),
            cwd=world.root,
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
        )
    try:
        wait_for("the first look", lambda: any(map(is_look, world.hub.requests[before:])))
        yield process
    finally:
        if process.poll() is not None:
            log.warning("The daemon exited by itself: %s", output.read_text()[-500:])
        if killed:
            process.kill()
        _stop(process)
        _report_trouble(world)


def wait_for(
    what: str, condition: Callable[[], T | None], seconds: float = 90, every: float = 0.05
) -> T:
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise Stalled(f"waited {seconds} s for {what}")
        time.sleep(every)
    return found


def is_look(request: Seen) -> bool:
    """Whether it lists a repository's issues."""
    return request.method == "GET" and request.path.endswith("/issues")


def is_write(request: Seen) -> bool:
    """A GraphQL query, a token and a fetch are sent by POST too, and change nothing."""
    reads = ("/graphql", "/access_tokens", "/git-upload-pack")
    return request.method != "GET" and not request.path.endswith(reads)


def points(request: Seen) -> int:
    """What it costs towards GitHub's limit of 900 a minute."""
    return 5 if is_write(request) else 1


def comment_requests(world: World, issue: Issue, method: str) -> list[float]:
    """When each request for the issue's comments was answered."""
    path = f"/repos/{issue.repo.full_name}/issues/{issue.number}/comments"
    requests = world.hub.requests
    return [
        each.time.timestamp() for each in requests if (each.method, each.path) == (method, path)
    ]


def posted(world: World, issue: Issue) -> list[float]:
    return comment_requests(world, issue, "POST")


def delivered(world: World, issues: Iterable[Issue]) -> bool:
    return all(world.posts(issue, "DONE") for issue in issues)


def labelled(world: World, repo: Repo) -> Issue:
    """A new labelled issue, whose title tells its prompts from all others."""
    issue: Issue = world.labelled(
        title=f"Greet people by name, case {world.hub.next_id()}", repo=repo
    )
    return issue


def runs_with(text: str, calls: Iterable[Call]) -> list[Call]:
    return [call for call in calls if text in call.prompt]


def runs_of(issue: Issue, calls: Iterable[Call]) -> list[Call]:
    """Another issue's first prompt has this title too, among the recent ones."""
    return runs_with(f'"title": "{issue.title}"', calls)


def resident_mb(process: subprocess.Popen[bytes]) -> float:
    kibibytes = subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])
    return int(kibibytes) * 1024 / 1e6


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        log.warning("The daemon was still running 20 s after SIGTERM.")
        process.kill()
        process.wait()


def _report_trouble(world: World) -> None:
    for file in world.settings.home.glob("logs/daemon.err.log"):
        for line in file.read_text().splitlines():
            log.warning("%s", line)
    for issue in (issue for repo in repos_of(world) for issue in repo.issues.values()):
        first_bodies = Counter([*each.edits, each.body][0] for each in issue.comments)
        if max(first_bodies.values(), default=0) > 1:
            log.warning("%s#%s has a comment twice.", issue.repo.full_name, issue.number)
