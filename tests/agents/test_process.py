"""A CLI that misbehaves costs one run at most, and nothing that it started is left behind."""

import asyncio
import os
import select
import sys
import tracemalloc

import pytest

from ploomy.agents import cli_agent, process
from ploomy.agents.claude import Claude
from ploomy.agents.codex import Codex
from ploomy.agents.spool import LONGEST_EVENT, EventReader
from ploomy.clock import Clock
from ploomy.model.answers import Draft, Review
from ploomy.model.outcomes import Answered, Failed, Interrupted, Paused
from tests.support.phases import DRAFT

STARTED = """echo '{"type":"system","session_id":"one"}'"""
READING = """echo '{"type":"assistant","message":{"content":[{"name":"Read","input":{"file_path":"a"}}]}}'"""  # noqa: E501
ANSWER = """echo '{"type":"result","is_error":false,"structured_output":{"findings":[]}}'"""
NO_FINDINGS = Answered(Review(findings=()))
DAEMON = """
import asyncio, pathlib, sys
from ploomy.agents import process
from ploomy.agents.process import Command, run_process
from ploomy.agents.spool import Spool
process.GRACE = 0.5
program, folder = sys.argv[1], pathlib.Path(sys.argv[2])
command = Command([program], {"PATH": sys.argv[3]}, folder, interrupt=True)
asyncio.run(run_process(command, Spool(folder), 60, lambda _: print(flush=True)))
"""


@pytest.fixture
def claude_that(clis, environment, tmp_path, monkeypatch):
    """Makes a Claude out of shell commands. It has a child, and neither heeds a polite signal.

    Both hold a FIFO open, so its end shows that they are gone.
    """
    monkeypatch.setattr(process, "GRACE", 0.05)
    os.mkfifo(fifo := tmp_path / "alive")
    alive = os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)

    def make(*commands):
        start = f"#!/bin/sh\ntrap '' TERM INT HUP\nexec 4>'{fifo}'\necho >&4\nsleep 60 &\n"
        (clis.bin / "claude").write_text(start + "\n".join(commands))
        return Claude(environment | {"PATH": f"{clis.bin}:{os.environ['PATH']}"}, None, Clock())

    def left_nothing():
        assert os.read(alive, 1) == b"\n"
        return bool(select.select([alive], [], [], 10)[0]) and os.read(alive, 1) == b""

    make.left_nothing = left_nothing
    yield make
    os.close(alive)


async def test_a_cli_that_hangs_is_ended_at_the_deadline(claude_that, ask):
    report = await claude_that(STARTED, "wait").run(ask(timeout=0.5))
    assert isinstance(report.outcome, Failed) and report.outcome.retry
    assert "PLANNER_AGENT_TIMEOUT" in report.outcome.remedy
    assert report.session == "one"
    assert claude_that.left_nothing()


async def test_a_cli_that_prints_nothing_is_ended_early_and_paused(claude_that, ask, monkeypatch):
    monkeypatch.setattr(cli_agent, "LONGEST_SILENCE", 0.5)
    report = await asyncio.wait_for(claude_that("wait").run(ask(timeout=60)), 20)
    assert isinstance(report.outcome, Paused) and report.only_met_a_pause
    assert "Claude printed nothing in its first 0.5 seconds" in report.outcome.cause
    assert claude_that.left_nothing()


async def test_a_cli_that_has_spoken_may_think_in_silence(claude_that, ask, monkeypatch):
    monkeypatch.setattr(cli_agent, "LONGEST_SILENCE", 0.5)
    assert (await claude_that(STARTED, "sleep 0.7", ANSWER).run(ask())).outcome == NO_FINDINGS


async def test_idle_sleep_is_held_off_during_a_run_and_only_then(
    claude_that, clis, environment, ask, tmp_path
):
    os.mkfifo(holding := tmp_path / "holding")
    tool = clis.bin / process.STAY_AWAKE.split()[0]
    tool.write_text(
        f"#!/bin/sh\nexec 4>'{tmp_path}/alive'\necho \"$*\" >>'{tmp_path}/calls'\n"
        f"echo >'{holding}'\nexec /bin/cat"
    )
    tool.chmod(0o755)
    assert await Claude(environment, None, Clock()).check() is None

    report = await claude_that(f"read -r _ <'{holding}'", ANSWER).run(ask(timeout=20))

    assert report.outcome == NO_FINDINGS
    [call] = (tmp_path / "calls").read_text().splitlines()
    assert call.split()[0] in ("-i", "--what=idle")
    assert claude_that.left_nothing()


async def test_a_cli_that_lingers_after_its_answer_is_ended(claude_that, ask, monkeypatch):
    monkeypatch.setattr(process, "GRACE", 0)
    run = claude_that(ANSWER, "wait").run(ask(timeout=60))
    assert (await asyncio.wait_for(run, 20)).outcome == NO_FINDINGS
    assert claude_that.left_nothing()


async def test_a_run_ends_when_its_cli_exits_and_takes_the_children(claude_that, ask, monkeypatch):
    monkeypatch.setattr(process, "LOOK_EVERY", 60)
    assert (await asyncio.wait_for(claude_that(ANSWER).run(ask()), 20)).outcome == NO_FINDINGS
    assert claude_that.left_nothing()


async def test_a_cli_killed_by_someone_else_is_tried_again(claude_that, ask):
    outcome = (await claude_that(STARTED, "kill -s KILL $$").run(ask())).outcome
    assert isinstance(outcome, Failed) and outcome.retry
    assert claude_that.left_nothing()


@pytest.mark.parametrize(
    ("printed", "outcome"),
    [(ANSWER, NO_FINDINGS), ("""printf '{"type":"result","is_err'""", Interrupted())],
)
async def test_a_cancelled_run_is_ended_and_a_finished_answer_kept(
    claude_that, ask, printed, outcome
):
    busy = asyncio.Event()
    request = ask(on_activity=lambda _: busy.set())
    agent = claude_that("{", STARTED, READING, printed, "} >all", "cat all", "wait")
    run = asyncio.create_task(agent.run(request))
    await busy.wait()
    run.cancel()
    with pytest.raises(asyncio.CancelledError):
        await run
    assert claude_that.left_nothing()
    report = agent.report(request.folder, Review)
    assert (report.outcome, report.session, report.resumable) == (outcome, "one", True)


async def test_a_cli_is_interrupted_and_then_dies_with_a_daemon_that_is_killed(
    claude_that, clis, tmp_path
):
    heeds = "import signal, time; signal.signal(2, lambda *_: print('the cost', flush=True))"
    claude_that(
        f'''exec {sys.executable} -uISc "{heeds}; print('{{\\"a\\":1}}'); time.sleep(60)"'''
    )
    arguments = (clis.bin / "claude", tmp_path, os.environ["PATH"])
    daemon = await asyncio.create_subprocess_exec(
        sys.executable, "-c", DAEMON, *arguments, stdout=asyncio.subprocess.PIPE
    )
    assert await daemon.stdout.readline()
    daemon.kill()
    await daemon.wait()
    assert claude_that.left_nothing()
    assert "the cost" in (tmp_path / "stdout").read_text()


async def test_a_line_of_50_megabytes_is_not_held_in_memory(claude_that, ask):
    agent = claude_that("head -c 50000000 /dev/zero | tee /dev/stderr", "echo", ANSWER)
    request = ask()
    tracemalloc.start()
    try:
        report = await agent.run(request)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert report.outcome == NO_FINDINGS
    assert peak < 1.5 * LONGEST_EVENT
    for name in ("stdout", "stderr"):
        (request.folder / name).unlink()


@pytest.mark.parametrize("cli", [Claude, Codex])
async def test_a_plan_of_a_megabyte_stays_whole_however_it_is_escaped(clis, environment, ask, cli):
    plan = "\x01" * (1 << 20)
    clis.answer("draft", DRAFT | {"plan": plan})
    assert (await cli(environment, None, Clock()).run(ask(Draft))).outcome.answer.plan == plan


def test_an_event_is_read_once_it_is_whole_and_noise_is_skipped(tmp_path):
    file = tmp_path / "stdout"
    reader = EventReader(file)
    assert list(reader.new_events()) == []
    printed = b"a warning\n[1]\n\xff\n" + '{"text":"a\u2028b"}\n'.encode()
    file.write_bytes(printed[:-5])
    assert list(reader.new_events()) == []
    file.write_bytes(printed)
    assert list(reader.new_events()) == [{"text": "a\u2028b"}]
    assert list(reader.new_events()) == []
