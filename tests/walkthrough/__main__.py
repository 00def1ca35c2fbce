import asyncio
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from ploomy.store.lock import daemon_lock
from tests.support.clock import ManualClock
from tests.support.github import StandInGitHub
from tests.support.world import World
from tests.walkthrough.story import play


def tell(heading, text):
    print(f"\n━━ {heading} (scripted) ".ljust(80, "━"))
    if text:
        print(text.rstrip())


print("This is scripted: the daemon is real, but GitHub is a stand-in and no model is called.")
clock = ManualClock(datetime.now(UTC) - timedelta(minutes=8))
with TemporaryDirectory() as folder, StandInGitHub(Path(folder) / "github", clock) as hub:
    world = World(folder, hub, clock)
    with daemon_lock(world.settings.db_path):
        asyncio.run(play(world, tell))
