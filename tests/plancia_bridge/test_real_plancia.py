"""Against Plancia itself. Set PLANCIA_SOURCE to a checkout of it."""

import json
import os
import socket
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import httpx
import pytest

from ploomy.model.outcomes import Failed
from ploomy.pipeline.plancia_feed import feeding_plancia
from ploomy.settings import Settings
from tests.support.clock import ManualClock

SOURCE = os.environ.get("PLANCIA_SOURCE")
pytestmark = pytest.mark.skipif(not SOURCE, reason="PLANCIA_SOURCE names no checkout of Plancia")


@pytest.fixture
def clock():
    return ManualClock(datetime.now(UTC))  # Plancia's "today" is the real one


@pytest.fixture
def settings(home):
    # Never created. Plancia hides every session that ran under a temporary folder.
    return Settings(plancia=True, work_dir=Path("/nonexistent/ploomy/repos"))


@pytest.fixture
def launch(settings, home):
    """Plancia gets a scratch HOME, and a PATH on which it finds no `claude`, `codex` or `gh`."""
    command = [sys.executable, "-B", Path(SOURCE).absolute() / "bin" / "plancia"]
    environment = {"HOME": str(home), "PLANCIA_HOME": str(settings.plancia_home), "PATH": str(home)}
    environment |= {name: os.environ[name] for name in ["TZ"] if name in os.environ}
    return lambda *arguments: subprocess.Popen(
        [*command, *arguments], env=environment, cwd=home, stdout=subprocess.PIPE, text=True
    )


@pytest.fixture
def cli(launch):
    def cli(*arguments):
        process = launch(*arguments)
        output, _ = process.communicate(timeout=60)
        assert process.returncode == 0
        return output

    return cli


@pytest.fixture
def plancia(not_installed, cli):
    not_installed.configure(lingua="en", motore_riepilogo="template", gh_enabled=False)
    (not_installed.home / "seed.json").write_text('{"projects": []}')
    cli("task", "add", "Water the plants", "--priority", "1")
    cli("sync", "--modo", "caldo")
    return not_installed


async def test_the_board_log_runs_and_recap_show_a_day_of_plans(
    plancia, checkout, cli, settings, store, clock, issue
):
    theirs = plancia.rows("tasks")
    async with feeding_plancia(settings, store):
        done = issue(41).enter("PENDING", "DRAFTING").run(session="s1", output_tokens=900)
        done.run(task="reviewing", agent="codex", output_tokens=50).deliver().drift("a.py")
        issue(40).enter("PENDING").deliver("Add a `--csv` flag").approve()
        issue(42).enter("PENDING", "QUESTIONING", "AWAITING_USER")
        issue(43).enter("PENDING", "DRAFTING").run(Failed("Timed out.")).enter("CANCELLED")

    board, rows = cli("lavagna", "--stato", "tutti"), plancia.board()
    for line in (
        "bloccato  Ploomy: needs your answer on widgets issue 42  [widgets]",
        "fatto     Ploomy: plan approved for widgets issue 40, Add a csv flag  [widgets]",
        "aperto    Ploomy: plan may be stale for widgets issue 41  [widgets]",
        "sparito   Ploomy: cancelled widgets issue 43",
    ):
        assert line in board
    for sync in (["--modo", "caldo"], ["--modo", "freddo"], ["--full"]):
        cli("sync", "--skip-git", *sync)
        assert plancia.board() == rows
    assert plancia.rows("tasks")[:1] == theirs

    listed = cli("eventi", "--limite", "100").splitlines()
    assert [line.split()[-1] for line in listed] == [event["id"] for event in plancia.events()]
    assert cli("eventi", "--tipo", "lavoro.completato").count("Ploomy: ") == 2
    runs = [line.split()[1:4] for line in cli("lanci").splitlines()]
    assert runs == [
        ["claude", "ploomy", "fallito"],
        ["codex", "ploomy", "riuscito"],
        ["claude", "ploomy", "riuscito"],
    ]
    recap = cli("recap", "--engine", "template")
    assert "closed one task: Ploomy: plan approved for widgets issue 40, Add a csv flag." in recap
    assert "first up is Ploomy: needs your answer on widgets issue 42." in recap
    assert "try again" not in recap


async def test_a_transcript_from_our_checkout_is_counted_once_and_makes_no_project(
    plancia, checkout, cli, home, settings, store, clock, issue
):
    transcript = home / ".claude" / "projects" / "checkout" / "s1.jsonl"
    transcript.parent.mkdir(parents=True)
    turn = {
        "type": "assistant",
        "cwd": str(settings.work_dir / "7" / "widgets"),
        "timestamp": f"{clock.now():%Y-%m-%dT%H:%M:%SZ}",
        "message": {"usage": {"output_tokens": 100}},
    }
    plan = issue()
    for runs in (1, 2):
        transcript.write_text((json.dumps(turn, separators=(",", ":")) + "\n") * runs)
        async with feeding_plancia(settings, store):
            plan.enter("PENDING", "DRAFTING").run(session="s1", output_tokens=100)
        cli("sync", "--modo", "caldo")
        assert [session["out_tokens"] for session in plancia.rows("sessions")] == [100 * runs]
    assert [project["name"] for project in plancia.rows("projects")] == ["widgets", "Ploomy"]
    links = [link for link in plancia.rows("project_links") if link["project_id"] == 1]
    assert [link["value"] for link in links] == [str(checkout)]


async def test_a_running_server_shows_a_move_and_its_archiving_holds(
    plancia, launch, settings, store, clock, issue
):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (plancia.home / "token").write_text("scratch")
    server = launch("serve", "--port", str(port), "--no-sync")
    transport = httpx.HTTPTransport(retries=6)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}/api", transport=transport) as api:
            api.get("/recap", params={"engine": "template"}).raise_for_status()
            async with feeding_plancia(settings, store):
                plan = issue().enter("PENDING", "FAILED")
            title = "Ploomy: failed on widgets issue 42"
            assert api.get("/lavagna").json()["voci"][0]["titolo"] == title
            assert title in api.get("/recap", params={"engine": "template"}).json()["testo"]

            task, archive = f"/tasks/{plancia.task()['id']}", {"status": "archiviato"}
            token = {"X-Plancia-Token": "scratch"}
            api.patch(task, json=archive, headers=token).raise_for_status()
            async with feeding_plancia(settings, store):
                plan.enter("PENDING")
            assert [each["title"] for each in api.get("/tasks").json()] == ["Water the plants"]
    finally:
        server.terminate()
        server.communicate()
