import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from typer.testing import CliRunner

from ploomy.cli.app import app
from ploomy.cli.views.text import plain
from ploomy.clock import Clock
from ploomy.daemon.log import log_entry
from ploomy.errors import PloomyError
from ploomy.model.delivery import Approval, Delivery, Drift, Pull
from ploomy.model.last_check import LastCheck
from ploomy.model.outcomes import Answered, Failed, Paused, Report
from ploomy.model.pauses import Hold, Pause, paused_by_user
from ploomy.model.plan import Failure
from ploomy.model.states import State
from ploomy.model.work import Published
from ploomy.store.lock import daemon_lock
from ploomy.store.reader import Reader
from ploomy.store.store import Store
from tests.support.clock import ManualClock
from tests.support.stored import changed, plan_with, run_of, save

WEB = "https://github.com/acme/widgets"
HOSTILE = "[red]x[/] \x1b]0;t\x07\x1b[2J\x9b1m \u202eevil\u2066\r\nnext :smile: " + "界" * 60


class World:
    def __init__(self, path):
        self.path, self.clock = path, ManualClock()
        self.store = Store(path, self.clock)

    def add(self, number, title="A change", state=State.PENDING, **facts):
        issue = {"key": f"7-{number}", "repo_id": 7, "repo": "acme/widgets"}
        facts = issue | {"url": f"{WEB}/issues/{number}"} | facts
        plan = plan_with(number=number, title=title, state=state, since=self.clock.now(), **facts)
        save(self.store, plan)
        return plan

    def change(self, plan, state=None, report=None, **changes):
        self.clock.advance(90)
        plan = changed(plan.enter(state, self.clock.now()) if state else plan, **changes)
        save(self.store, plan, report)
        return plan

    def run(self, plan, state, outcome, agent="claude", **used):
        now = self.clock.now()
        run = run_of(f"{now:%T}", state.lower(), agent, now)
        plan = self.change(plan, state, runs=(run,))
        cost = plan.total_cost + used.get("cost", 0)
        return self.change(plan, report=Report(outcome, **used), runs=(), total_cost=cost)


@pytest.fixture
def db(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PLANNER_DB_PATH", str(tmp_path / "odd ?#% name.db"))
        patch.setenv("COLUMNS", "80")
        patch.setenv("LINES", "24")
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield tmp_path / "odd ?#% name.db"
    time.tzset()


@pytest.fixture
def world(db, monkeypatch):
    world = World(db)
    monkeypatch.setattr(Clock, "now", lambda _: world.clock.now())
    yield world
    world.store.close()


def busy_day(world):
    limit = Paused("limit", "Claude has reached its usage limit.")
    used = {"model": "opus", "input_tokens": 41200, "output_tokens": 3100, "cost": 1.25}
    plan = world.add(42, "Export the report as CSV")
    plan = world.run(plan, State.DRAFTING, limit)
    plan = world.change(plan, hold=Hold(kind="claude", cause=limit.cause))
    plan = world.change(plan, hold=None)
    plan = world.run(plan, State.DRAFTING, Answered(None), **used)
    plan = world.run(plan, State.REVIEWING, Failed("Codex gave no answer"), "codex")
    plan = world.run(plan, State.REVIEWING, Answered(None), "codex")
    url = f"{WEB}/blob/ploomy/issue-42/.plans/42.plan.md"
    delivery = Delivery(version=1, published=Published(url=url))
    plan = world.change(plan, State.DONE, delivery=delivery)
    delivery = delivery.but(drift=(Drift(path="src/report.py", change="changed"),))
    plan = world.change(plan, delivery=delivery)
    pull = Pull(number=50, url=f"{WEB}/pull/50", head="h", merged=False, files=())
    world.change(plan, delivery=delivery.but(pulls=(pull,)))

    until = world.clock.now() + timedelta(hours=2)
    hold = Hold(kind="claude", cause=limit.cause, until=until)
    world.change(world.add(43, "Dark mode"), State.DRAFTING, hold=hold)
    world.store.set_pause("claude", Pause(hold=hold, since=world.clock.now(), retry_at=until))
    world.change(world.add(44, "Let teams share a dashboard by its link"), State.AWAITING_USER)
    failure = Failure(cause="Claude gave no valid answer.", remedy="", sweeps_left=None)
    world.change(world.add(45, "Faster search"), State.FAILED, failure=failure)
    world.change(world.add(46, "Retry uploads"), State.FAILED, failure=failure.but(sweeps_left=2))
    world.change(world.add(47), State.CANCELLED, cancelled_because="the label was removed")
    held = Hold(
        kind="label", cause="No maintainer applied the label.", remedy="Say `/ploomy plan`."
    )
    world.add(48, "Please add my feature", State.HELD, hold=held)
    world.add(49, "Planned on another machine", State.DONE)
    long = {"key": "8-1", "repo_id": 8, "repo": "a-long-organisation/and-a-longer-repository"}
    world.add(1, "Upgrade the parser", **long)
    terminal = {"key": "terminal-0a1b2c3d", "repo_id": None, "repo": "gadgets", "url": ""}
    world.change(
        world.add(None, "Add a flag", folder="/src/gadgets", **terminal), State.AWAITING_USER
    )


def view(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def data(*arguments):
    return json.loads(view(*arguments, "--json"))


def start(*arguments):
    command = [sys.executable, "-m", "ploomy", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def test_a_busy_day_reads_well_in_local_time_at_80_columns(world, snapshot):
    busy_day(world)
    commands = [
        "board",
        "board --all",
        "show acme/widgets#42",
        "show terminal-0a1b2c3d",
        "recap",
        "events",
    ]
    with daemon_lock(world.path):
        for command in commands:
            output = view(*command.split())
            assert output == snapshot(name=command)
            assert all(len(line) <= 80 or "https://" in line for line in output.splitlines())


def test_json_keeps_its_documented_shape(world, snapshot):
    busy_day(world)
    board, shown = data("board"), data("show", "acme/widgets#42")
    events = [json.loads(line) for line in view("events", "--after", "1", "--json").splitlines()]
    assert [event["id"] for event in events] == list(range(2, Reader(world.path).last_id() + 1))
    assert events[0] == shown["events"][1]
    assert list(events[0]) == ["id", "uid", "at", "plan_key", "kind", "card", "detail"]
    assert board | {"plans": board["plans"][:1]} == snapshot(name="board")
    assert shown["runs"][1] == snapshot(name="run")
    assert data("recap") == snapshot(name="recap")


def test_the_boards_json_lists_20_finished_plans_and_every_stale_one(world):
    drifted = Delivery(version=1, drift=(Drift(path="a.py", change="changed"),))
    for number in range(1, 24):
        world.clock.advance(60)
        world.add(number, state=State.DONE, delivery=drifted if number == 1 else None)
    assert [plan["number"] for plan in data("board")["plans"]] == [*range(23, 3, -1), 1]
    assert data("board")["not_listed"] == 2
    assert len(data("board", "--all")["plans"]) == 23


def every_stage(world):
    now, plain = world.clock.now(), Delivery(version=1)
    given = Approval(key="k", by="ada", at=now, commit="0123456789", text="")
    check = LastCheck(at=now, steps=5, remaining=("2", "3", "4", "5"), pull=90)
    merged = Pull(number=91, url=f"{WEB}/pull/91", head="h", merged=True, files=())
    for number, (title, delivery, facts) in enumerate(
        [
            ("Nobody has read it", plain, {}),
            ("Approved", plain.but(approval=given), {}),
            ("Handed off", plain.but(approval=given, acted_on=True), {}),
            ("Falls short", plain.but(last_check=check), {}),
            ("Merged", plain.but(pulls=(merged,)), {}),
            ("Completed", plain, {"closed": True}),
            ("Rejected", plain.but(rejected="ada"), {}),
            ("Not planned", plain, {"closed": True, "closed_as": "not planned"}),
        ],
        start=1,
    ):
        world.clock.advance(600)
        world.add(number, title, State.DONE, delivery=delivery, total_cost=1.5, **facts)


def test_groups_follow_the_work_and_the_json_keeps_its_values(world, snapshot):
    every_stage(world)
    assert view("board") == snapshot
    assert [(it["stage"], it["group"], it["phase"]) for it in data("board")["plans"]] == [
        ("being built", "ready", "done"),
        ("ready", "ready", "done"),
        ("turned down", "finished", "done"),
        ("turned down", "finished", "done"),
        ("shipped", "finished", "done"),
        ("shipped", "finished", "done"),
        ("being built", "finished", "approved"),
        ("approved", "finished", "approved"),
    ]
    assert "Checked pull request 90: 1 of 5 steps done." in view("show", "acme/widgets#4")
    rejected = view("show", "acme/widgets#7")
    assert "turned down by ada" in rejected and "handoff" not in rejected


def test_cards_from_an_earlier_release_get_a_stage(world):
    every_stage(world)
    with closing(sqlite3.connect(world.path)) as db, db:
        db.execute("UPDATE plans SET card = json_remove(card, '$.stage')")
    stages = {it["number"]: it["stage"] for it in data("board")["plans"]}
    assert [stages[number] for number in (1, 2, 6)] == ["ready", "approved", "shipped"]


def test_a_backlog_is_one_screen_with_true_counts_and_each_cause_once(world, snapshot, monkeypatch):
    for name, value in {"APP_ID": "1", "PRIVATE_KEY_PATH": "/key.pem"}.items():
        monkeypatch.setenv(f"PLANNER_{name}", value)
    every_stage(world)
    cap = Hold(
        kind="daily-cap",
        cause="Ploomy has reached its daily cap of $50.",
        remedy="To go on sooner, raise `PLANNER_MAX_DAILY_USD` and restart Ploomy.",
    )
    for number in range(100, 300):
        world.add(number, hold=cap if number < 239 else None)
    for number in range(300, 362):
        repo = "acme/gadgets" if number % 2 else "acme/widgets"
        world.add(number, state=State.DONE, delivery=Delivery(version=1), repo=repo)
    for number in range(400, 403):
        world.add(number, state=State.AWAITING_USER)
    board = view("board")
    assert board == snapshot
    assert len(board.splitlines()) < 24 and board.count("daily cap") == 1
    assert "Ready for you (63)" in board and "139 paused" in board and "not running" in board
    everything = view("board", "--all")
    assert everything.count("  acme/") == 273 and everything.count("daily cap") == 1
    for name in ("gadgets", "ACME/Gadgets"):
        one = view("board", "--repo", name)
        assert "Ready for you (31)" in one and "widgets" not in one
    assert data("board", "--repo", "gadgets")["not_listed"] == 11
    assert "No plans in gadget." in view("board", "--repo", "gadget")


def test_stale_plans_share_one_note_and_do_not_crowd_out_those_to_approve(world):
    for number in range(100, 160):
        drift = (Drift(path=f"{number}.py", change="changed"),) * (number % 3 == 0)
        world.add(number, state=State.DONE, delivery=Delivery(version=1, drift=drift))
    board = view("board")
    assert "Ready for you (60): 20 may be stale" in board
    stale, fresh = board.split("20 plans: May be stale. `ploomy show REF` says why")
    assert stale.count("  acme/") == fresh.count("  acme/") == 10


def test_a_pause_shows_only_while_it_is_in_force(world):
    now = world.clock.now()
    outage = Hold(kind="github", cause="GitHub is down.")
    limit = Hold(kind="codex", cause="Limit.", until=now + timedelta(hours=1))
    world.store.set_pause("github", Pause(hold=outage, since=now, retry_at=now))
    world.store.set_pause("codex", Pause(hold=limit, since=now, retry_at=limit.until))
    world.store.set_pause("user", paused_by_user(now))
    seen = []
    for minutes in (9, 2, 50):
        world.clock.advance(minutes * 60)
        seen.append([pause["hold"]["kind"] for pause in data("board")["pauses"]])
    assert seen == [["user", "github", "codex"], ["user", "codex"], ["user"]]
    assert data("recap")["next"] == ["You paused Ploomy. Run `ploomy resume` to go on."]


def test_the_recap_keeps_to_the_local_day_and_to_plans_finished_here(world):
    world.change(world.add(1), State.DONE)
    world.change(world.add(2, state=State.HELD), State.DONE)
    world.clock.advance(6 * 3600)  # past midnight here, not in UTC
    world.add(3, state=State.DONE)
    assert view("recap").startswith("Today Ploomy did no planning.")
    assert data("recap", "--day", "Yesterday")["finished"] == ["acme/widgets#1"]
    assert data("recap", "--day", "2027-01-04") == data("recap", "--day", "yesterday")


@pytest.mark.parametrize("day", ["soon", "2027-02-30", "9999-12-31", "0001-01-01"])
def test_a_day_that_cannot_be_told_is_refused(db, day):
    with pytest.raises(PloomyError, match="today, yesterday"):
        view("recap", "--day", day)


def test_a_cursor_from_another_database_is_refused(world):
    world.add(1)
    assert view("events", "--after", "1") == ""
    with pytest.raises(PloomyError, match="from 0 to 1"):
        view("events", "--after", "2")


def test_issue_text_is_printed_as_text(world):
    plan = world.run(world.add(1, HOSTILE), State.DRAFTING, Failed(HOSTILE), model=HOSTILE)
    world.change(plan, State.FAILED, failure=Failure(cause=HOSTILE, remedy="", sweeps_left=None))
    world.add(2, "界" * 200)
    for command in (["board"], ["show", "acme/widgets#1"], ["events"]):
        assert "[red]x[/]" in view(*command) and ":smile:" in view(*command)
        assert view(*command).replace("\n", "").isprintable()
        assert view(*command, "--json").replace("\n", "").isprintable()
        assert max(cell_len(line) for line in view(*command).splitlines()) <= 80
    assert data("board")["plans"][0]["title"] == HOSTILE


@given(st.text(st.characters() | st.sampled_from("\x1b\x9b\r\u202e\u2067\u200f\u2028")))
def test_no_control_or_bidi_character_is_left(text):
    for character in plain(text).replace("\n", "").replace("\t", ""):
        assert unicodedata.category(character) not in ("Cc", "Cs", "Zl")
        assert character not in "\u202e\u2067\u200f"


def test_ordinary_text_in_any_script_is_kept():
    text = "می\u200cروم 👩\u200d💻\n\tcafé"
    assert plain(text) == text


@pytest.mark.parametrize("old_daemon", [False, True])
def test_before_the_first_plan_the_views_are_empty_and_create_nothing(db, old_daemon):
    if old_daemon:
        with closing(sqlite3.connect(db)) as old:
            old.executescript("PRAGMA journal_mode=WAL; CREATE TABLE issue_tasks (id)")
    before = {path: path.read_bytes() for path in db.parent.iterdir()}
    assert "No plans yet" in view("board") and "daemon" not in view("board")
    assert "did no planning" in view("recap")
    assert (view("events"), view("events", "--json")) == ("No events yet.\n", "")
    assert {path: path.read_bytes() for path in db.parent.iterdir()} == before


@pytest.mark.parametrize("command", ["board", "recap", "events", "show a/b#1"])
def test_a_damaged_database_is_named_and_left_alone(db, command):
    db.write_bytes(b"rubbish" * 999)
    with pytest.raises(PloomyError, match="is damaged"):
        view(*command.split())
    assert db.read_bytes() == b"rubbish" * 999


def test_a_ref_is_understood_however_it_is_typed_or_pasted(world):
    world.change(world.add(42, repo="acme/old.name"), repo="acme/widgets")
    world.add(9, repo="acme/old.name", state=State.DONE)
    reader = Reader(world.path)
    for ref in (
        " ACME/Widgets#42\n",
        f"{WEB}/issues/42/",
        f"{WEB}/issues/42#issuecomment-1",
        "https://git.example.com:8443/acme/widgets/issues/42?q=1",
        "github.com/acme/widgets/issues/42",
        "acme/old.name#42",
        "7-42",
    ):
        assert reader.find(ref).key == "7-42"
    assert reader.find("acme/widgets#9").key == "7-9"
    for ref in ("", "42", "acme/widgets", f"{WEB}/pull/42", "a/b#" + "9" * 30):
        with pytest.raises(PloomyError, match="owner/repo#42"):
            reader.find(ref)
    with pytest.raises(PloomyError, match="no plan"):
        reader.find("acme/widgets#4")


def test_a_former_name_works_until_another_repository_takes_it(world):
    world.change(world.add(42, repo="acme/Old"), repo="acme/widgets")
    assert Reader(world.path).find("acme/old#42").key == "7-42"
    world.add(1, key="8-1", repo_id=8, repo="acme/old")
    with pytest.raises(PloomyError, match="no plan"):
        Reader(world.path).find("acme/old#42")


def test_another_thread_can_read_while_the_daemon_writes(world):
    world.add(1)
    world.add(2, state=State.DONE, closed=True)
    reader = Reader(world.path)
    with closing(sqlite3.connect(world.path)) as writer, ThreadPoolExecutor() as pool:
        writer.execute("DELETE FROM plans")
        assert [card.number for card in pool.submit(reader.open_cards).result()] == [1]
    assert reader.entries(0, 1)[0].at == datetime(2027, 1, 4, 9, tzinfo=UTC)


def test_following_prints_new_events_and_ends_quietly_when_the_pipe_closes(world):
    world.add(1)
    with start("events", "--follow") as process:
        assert "acme/widgets#1" in process.stdout.readline()
        world.add(2)
        assert "acme/widgets#2" in process.stdout.readline()
        process.stdout.close()
        assert (process.wait(10), process.stderr.read()) == (0, "")


def test_watching_ends_quietly_on_ctrl_c_and_never_loads_the_heavy_modules(world, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    with start("board", "--watch", "--json") as process:
        assert json.loads(process.stdout.readline())["plans"] == []
        os.kill(process.pid, signal.SIGINT)
        errors = process.communicate(timeout=10)[1]
    assert all(line.startswith("import time:") for line in errors.splitlines())
    assert "ploomy.store.reader" in errors
    assert "sqlalchemy" not in errors and "ploomy.model.plan\n" not in errors


def test_an_answered_issue_is_finished_and_says_how_to_get_a_plan(world):
    world.change(world.add(42), State.ANSWERED)
    world.add(43, state=State.ANSWERED)
    listed = [(plan["group"], plan["phase"]) for plan in data("board")["plans"]]
    assert listed == [("finished", "answered")] * 2
    assert Reader(world.path).unfinished_cards() == []
    shown = view("show", "acme/widgets#42")
    assert "Answered, with no plan." in shown and "`/ploomy plan`" in shown
    assert "handoff" not in shown
    assert (data("recap")["answered"], data("recap")["finished"]) == (["acme/widgets#42"], [])


def test_two_runs_at_once_are_told_apart(world, caplog):
    draft, cases = (run_of(job, job, "claude", world.clock.now()) for job in ("drafting", "cases"))
    plan = world.change(world.add(42), State.DRAFTING, runs=(draft, cases))
    plan = world.change(plan, report=Report(Answered(None)), runs=(draft,))
    world.change(plan, report=Report(Failed("Late.")), runs=())
    caplog.set_level("INFO", "ploomy")
    for entry in Reader(world.path).entries(0, 10):
        log_entry(entry)
    for told in (view("events"), caplog.text):
        assert "finished listing cases to test" in told and "failed while drafting" in told
