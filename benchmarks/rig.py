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
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ploomy.clock import Clock
from tests.support.clis import Slow
from tests.support.github import StandInGitHub
from tests.support.phases import DEFAULT_ANSWERS
from tests.support.world import World

PROJECT = Path(__file__).parents[1]
LATENCY = 0.03
FILES = {"app.py": 'def greet():\n    return "Hello, world"\n'}

log = logging.getLogger(__name__)


class Stalled(Exception):
    """What a measure waited for did not happen in time."""


@contextmanager
def scratch_world(repos=1, clock=None):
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


def add_repos(world, total):
    for number in range(len(world.hub.repos), total):
        world.hub.repo(f"acme/repo-{number}", FILES)


def repos_of(world):
    return list(world.hub.repos.values())


def timed_agents(world, seconds, **answers):
    for phase, answer in (DEFAULT_ANSWERS | answers).items():
        world.clis.answer(phase, Slow(seconds, answer))


def environment(world, **variables):
    return world.process_environment(PYTHONPATH=str(PROJECT), **variables)


@contextmanager
def running(world, command=("ploomy", "run"), **variables):
    """The daemon's process, from the moment it first looks at a repository."""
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
        _stop(process)
        _report_trouble(world)


def wait_for(what, condition, seconds=90, every=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise Stalled(f"waited {seconds} s for {what}")
        time.sleep(every)
    return found


def is_look(request):
    """Whether it lists a repository's labelled issues."""
    return "labels" in request.query


def comment_requests(world, issue, method):
    """When each request for the issue's comments was answered."""
    path = f"/repos/{issue.repo.full_name}/issues/{issue.number}/comments"
    requests = world.hub.requests
    return [
        each.time.timestamp() for each in requests if (each.method, each.path) == (method, path)
    ]


def posted(world, issue):
    return comment_requests(world, issue, "POST")


def delivered(world, issues):
    return all(world.posts(issue, "DONE") for issue in issues)


def labelled(world, repo):
    """A new labelled issue, whose title tells its prompts from all others."""
    return world.labelled(title=f"Greet people by name, case {world.hub.next_id()}", repo=repo)


def runs_with(text, calls):
    return [call for call in calls if text in call.prompt]


def runs_of(issue, calls):
    """Another issue's first prompt has this title too, among the recent ones."""
    return runs_with(f'"title": "{issue.title}"', calls)


def resident_mb(process):
    kibibytes = subprocess.check_output(["ps", "-o", "rss=", "-p", str(process.pid)])
    return int(kibibytes) * 1024 / 1e6


def _stop(process):
    process.terminate()
    try:
        process.wait(20)
    except subprocess.TimeoutExpired:
        log.warning("The daemon was still running 20 s after SIGTERM.")
        process.kill()
        process.wait()


def _report_trouble(world):
    for file in world.settings.home.glob("logs/daemon.err.log"):
        for line in file.read_text().splitlines():
            log.warning("%s", line)
    for issue in (issue for repo in repos_of(world) for issue in repo.issues.values()):
        first_bodies = Counter([*each.edits, each.body][0] for each in issue.comments)
        if max(first_bodies.values(), default=0) > 1:
            log.warning("%s#%s has a comment twice.", issue.repo.full_name, issue.number)
