"""How long a colleague with only a clone waits.

clone: the daemon delivers five plans, which are approved. Each of `read`, `handoff --approved` and
`next` then runs five times into a pipe, each time in a new clone that was made before the plans,
with a new home folder, no App and no token. It is timed from the start of its process to its exit.
The median time of a plain `git fetch` in five more such clones is taken off.
"""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from tempfile import mkdtemp

from benchmarks import rig
from benchmarks.report import Row
from tests.support.world import World

PLOOMY = (sys.executable, "-m", "ploomy")
COMMANDS = (("read", "1"), ("handoff", "1", "--approved"), ("next",))
TIMES = 5


def clone() -> Iterator[Row]:
    with rig.scratch_world() as world:
        world.repo.private = False
        app = world.hub.bot_login.removesuffix("[bot]")
        world.repo.push({".github/ploomy.toml": f'app = "{app}"\n'})
        subprocess.run(["git", "clone", "-q", world.repo.clone_url], cwd=world.root, check=True)
        _approve_plans(world)
        fetch = median(_time(world, "git", "fetch", "-q")[0] for _ in range(TIMES))
        for command in COMMANDS:
            runs = [_time(world, *PLOOMY, *command) for _ in range(TIMES)]
            assert all(b"acme/widgets#1" in printed for _, printed in runs)
            times = [seconds - fetch for seconds, _ in runs]
            yield Row(
                f"A first `ploomy {command[0]}` in a fresh clone, beyond `git fetch`",
                f"median {median(times):.2f} s, worst {max(times):.2f} s",
                "under 1 s",
                median(times) < 1,
            )


def _approve_plans(world: World) -> None:
    def sweep() -> None:
        command, environment = [*PLOOMY, "run", "--once"], rig.environment(world)
        subprocess.run(command, env=environment, cwd=world.root, capture_output=True, check=True)

    issues = [world.labelled() for _ in range(5)]
    sweep()
    for issue in issues:
        issue.say("/ploomy approve")
    sweep()


def _time(world: World, *command: str) -> tuple[float, bytes]:
    home = Path(mkdtemp(dir=world.root))
    folder = shutil.copytree(world.root / world.repo.name, home / "clone")
    environment = rig.environment(world, HOME=str(home), PLANNER_APP_ID="")
    start = time.perf_counter()
    done = subprocess.run(command, env=environment, cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - start, done.stdout
