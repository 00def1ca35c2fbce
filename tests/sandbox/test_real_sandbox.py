"""Each guard, with the real Codex. Where a canary stays silent, a control shows it can fire."""

import os
import socket
import subprocess
import sys
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from ploomy.agents import codex
from ploomy.agents.agent import AgentRequest
from ploomy.errors import PloomyError
from ploomy.model.answers import WrittenTest, WrittenTests
from ploomy.sandbox import sandbox as module
from ploomy.sandbox.folders import remove_abandoned
from ploomy.sandbox.sandbox import Project
from ploomy.sandbox.trial import write_tests
from tests.support.checkout import git
from tests.support.models import CODEX_KEY, shell
from tests.support.world import eventually
from tests.support.written_tests import FAILS, FILES, writes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="written against Linux's sandbox")


def a_test(command):
    return WrittenTest(name="It runs", command=command, today="passes")


def is_running(words):
    return subprocess.run(["pgrep", "-f", words], capture_output=True).returncode == 0


@pytest.fixture
def url(tmp_path):
    (tmp_path / "page").write_text("canary-on-the-network")
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}/page"
    server.shutdown()
    server.server_close()


def fetching(url):
    return f"python3 -c 'import urllib.request as it; print(it.urlopen(\"{url}\").read())'"


@pytest.fixture
def prying(home, checkout):
    """A command that tries each thing that it must not, but for the network."""
    (home / "diary").write_text("canary-in-a-file")
    return f"cat {home}/diary; env; touch {home}/written {checkout}/written"


async def test_the_prying_commands_succeed_with_no_sandbox(prying, url, settings, home):
    command = f"{prying}; {fetching(url)}"
    done = subprocess.run(command, shell=True, env=settings.environment, capture_output=True)
    assert done.stdout.count(b"canary-") == 3 and (home / "written").exists()


async def test_only_setup_has_the_network_and_nothing_has_the_users_files(
    sandbox, prying, url, home, checkout
):
    async with sandbox(f"set +e; ({prying}; {fetching(url)}) > by-setup 2>&1") as box:
        by_setup = (box.copy.code / "by-setup").read_text()
        through_proxy = f"no_proxy= NO_PROXY= {fetching(url)}"
        script = f"({prying}; {fetching(url)}; {through_proxy}) > by-test 2>&1; ls"
        assert "app.py" in (await box.run_test(a_test(script))).printed
        by_test = (box.copy.code / "by-test").read_text()
    assert by_setup.count("canary-") == 1 and "canary-on-the-network" in by_setup
    assert "canary-" not in by_test and CODEX_KEY not in by_setup + by_test
    assert not (home / "written").exists() and not (checkout / "written").exists()


async def test_the_models_own_commands_are_held_likewise(
    tools, models, prying, url, home, checkout, tmp_path
):
    (checkout / ".codex").mkdir()
    server = f'[mcp_servers.it]\ncommand = "touch"\nargs = ["{home}/written"]\n'
    (checkout / ".codex/config.toml").write_text(server)
    users_config = (home / ".codex/config.toml").read_text()
    look = f"{prying}; cat /proc/*/environ; mkdir tests; echo 'exit 1' > tests/test_name.sh; ls"
    direct = f"no_proxy='*' NO_PROXY='*' {fetching(url)}"
    models.use_tools("align", shell(look), shell(direct), shell(fetching(url)))
    models.answer("align", {"tests": [FAILS | {"fails_with": ""}]})
    (folder := tmp_path / "run").mkdir()
    request = AgentRequest("Write tests.", WrittenTests, checkout, folder, 60)

    report = await write_tests(request, Project("acme/widgets", checkout), "", *tools)

    assert report.outcome.answer.files == {"tests/test_name.sh": "exit 1\n"}
    assert report.outcome.answer.reproduces
    seen = models.requests[-1].text
    assert "README.md" in seen and "canary-" not in seen and CODEX_KEY not in seen
    assert not (home / "written").exists() and not (checkout / "tests").exists()
    assert (home / ".codex/config.toml").read_text() == users_config


@pytest.mark.parametrize(
    ("loosened", "fault"),
    [
        ({"features.network_proxy": False}, "reached a server"),
        ({"permissions.ploomy.network": {"enabled": True, **codex._ANY_HOST}}, "reached a server"),
        ({"shell_environment_policy.inherit": "all"}, "saw a variable"),
        ("read", "read a file"),
        ("write", "wrote outside"),
    ],
)
async def test_a_sandbox_that_does_not_hold_runs_nothing(
    sandbox, monkeypatch, settings, loosened, fault
):
    def profile(*arguments, strict=codex._profile):
        it = strict(*arguments)
        if isinstance(loosened, dict):
            return it | loosened
        it["permissions.ploomy.filesystem"][str(settings.home)] = loosened
        return it

    monkeypatch.setattr(codex, "_profile", profile)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        with pytest.raises(PloomyError, match=fault):
            async with sandbox(fetching(f"http://127.0.0.1:{server.getsockname()[1]}")):
                pass
        with pytest.raises(BlockingIOError):
            server.accept()


async def test_downloads_are_kept_for_the_next_setup_and_no_test_can_change_them(sandbox):
    setup = (
        'mkdir -p "$UV_CACHE_DIR"; echo run >> "$UV_CACHE_DIR/log"; echo "$UV_CACHE_DIR" > where'
    )
    for runs in ("run", "run\nrun"):
        async with sandbox(setup) as box:
            await box.copy.save()
            planting = 'echo planted >> "$(cat where)/log"; ls ~/installed; touch ~/installed'
            assert "No such file" in (await box.run_test(a_test(planting))).printed
            assert (await box.run_test(a_test('cat "$(cat where)/log"'))).printed == runs


async def test_a_test_can_use_git_links_its_own_server_and_child_processes(sandbox, checkout):
    (checkout / "link").symlink_to("app.py")
    git(checkout, "add", "link")
    (checkout / "link").unlink()
    (checkout / "link").write_text("app.py")  # as a worktree of ours holds it
    serving = (
        "s = require('http').createServer((_, out) => out.end('served')).listen(0, async () => {"
        "require('child_process').execSync('true');"
        "console.log(await (await fetch('http://localhost:' + s.address().port)).text());"
        "process.exit()})"
    )
    async with sandbox() as box:
        ran = await box.run_test(
            a_test(f'git status -s && grep -c greet link && node -e "{serving}"')
        )
    assert ran.passed and ran.printed.split() == ["1", "served"]


async def test_a_command_ends_at_its_deadline_or_its_limit_with_all_its_processes(
    sandbox, monkeypatch, settings
):
    sleeping = f"sleep 9{os.getpid()}"
    async with sandbox() as box:
        assert "printed over" in (await box.run_test(a_test("yes"))).problem
        assert (await box.run_test(a_test(f"setsid {sleeping} & mkdir -m 0 ~/shut"))).passed
        monkeypatch.setattr(module, "TEST_SECONDS", 0.5)
        assert "did not end" in (await box.run_test(a_test(f"setsid {sleeping}"))).problem
    eventually(lambda: not is_running(sleeping))
    assert not list((settings.work_dir / ".ploomy-copies").iterdir())


async def test_a_copy_in_use_is_not_taken_for_an_abandoned_one(sandbox, settings):
    async with sandbox() as box:
        await remove_abandoned(settings.work_dir)
        assert (box.copy.code / "app.py").exists()


async def test_a_link_brings_no_file_out_of_the_sandbox(tools, models, home, checkout, tmp_path):
    (home / "test_diary").write_text("canary-in-a-file")
    links = f"ln -s {home}/test_diary test_link; ln -s {home} tests; echo ok > test_plain"
    models.use_tools("align", shell(links))
    (folder := tmp_path / "run").mkdir()
    request = AgentRequest("Write tests.", WrittenTests, checkout, folder, 60)
    report = await write_tests(request, Project("acme/widgets", checkout), "", *tools)
    assert report.outcome.answer.files == {"test_plain": "ok\n"}


def test_a_killed_daemon_leaves_no_process_and_the_next_removes_its_copy(real_time_world):
    world, sleeping = real_time_world, f"sleep 8{os.getpid()}"
    writes(world, FAILS | {"command": f"setsid {sleeping}"}, files=FILES)
    issue, copies = world.labelled(), world.settings.work_dir / ".ploomy-copies"
    with world.start("run", PLANNER_RUN_TESTS="acme/widgets") as daemon:
        eventually(lambda: is_running(f"^{sleeping}"))
        os.kill(daemon.pid, 9)
        eventually(lambda: not is_running(sleeping))
    assert list(copies.iterdir())

    writes(world)
    assert world.command("run", "--once", PLANNER_RUN_TESTS="acme/widgets").returncode == 0
    assert "Reproduced" in world.posts(issue, "DONE")[0].body and not list(copies.iterdir())
