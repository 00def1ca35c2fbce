"""A delivered plan's one row, from its delivery to the decision on it."""

import json

import pytest

NAME = "widgets issue 42, Export the report as CSV"
READY = ("aperto", f"Ploomy: plan ready for {NAME}")


@pytest.fixture
def delivered(checkout, issue, drain):
    plan = issue().enter("PENDING", "FINALIZING").deliver("Export the report as CSV")
    drain()
    return plan


def closings(plancia):
    return plancia.kinds().count("task.chiuso")


def test_it_stays_open_under_the_planners_title_and_is_never_overdue(plancia, delivered):
    task = plancia.task()
    assert plancia.board() == [READY]
    assert (task["priority"], task["due"], task["done_at"], closings(plancia)) == (2, None, None, 0)
    assert "/ploomy approve" in task["body"] and "ploomy handoff acme/widgets#42" in task["body"]


@pytest.mark.parametrize(
    ("decide", "words"),
    [
        (lambda plan: plan.approve(), "plan approved for"),
        (lambda plan: plan.change(delivery__rejected="ada"), "plan turned down for"),
        (lambda plan: plan.change(closed=True, closed_as="not planned"), "plan turned down for"),
        (lambda plan: plan.change(closed=True), "shipped"),
    ],
)
def test_a_decision_closes_it_on_that_day(plancia, delivered, drain, clock, decide, words):
    clock.advance(86400)
    decide(delivered)
    drain()
    assert plancia.board() == [("fatto", f"Ploomy: {words} {NAME}")]
    assert (plancia.task()["done_at"][:10], closings(plancia)) == ("2027-01-05", 1)


def test_an_approved_plan_that_is_built_and_ships_is_closed_once(plancia, delivered, drain, clock):
    delivered.approve()
    clock.advance(86400)
    delivered.change(delivery__acted_on=True)
    drain()
    assert plancia.board() == [("fatto", f"Ploomy: plan approved for {NAME}")]
    delivered.change(closed=True)
    drain()
    assert plancia.board() == [("fatto", f"Ploomy: shipped {NAME}")]
    assert (plancia.task()["done_at"][:10], closings(plancia)) == ("2027-01-04", 1)


def test_a_hand_off_is_no_approval(plancia, delivered, drain):
    delivered.change(delivery__acted_on=True)
    drain()
    assert plancia.board() == [("aperto", f"Ploomy: work begun on {NAME}")]


def test_it_opens_again_when_the_approval_is_taken_back(plancia, delivered, drain):
    delivered.approve().change(delivery__approval=None)
    drain()
    assert (plancia.board(), plancia.task()["done_at"]) == ([READY], None)


def test_it_says_that_the_plan_may_be_stale_until_it_is_revised(plancia, delivered, drain):
    delivered.drift("a.py", "b.py")
    drain()
    assert plancia.board() == [("aperto", f"Ploomy: plan may be stale for {NAME}")]
    assert "written: 2. Comment /ploomy revise" in plancia.task()["body"]
    delivered.enter("DRAFTING").deliver("Export the report as CSV")
    drain()
    assert plancia.board() == [READY]


def test_a_cancelled_revision_leaves_it_ready(plancia, delivered, drain):
    delivered.enter("DRAFTING", "CANCELLED")
    drain()
    assert (plancia.board(), closings(plancia)) == ([READY], 0)


def test_it_leaves_the_board_with_a_deleted_issue(plancia, delivered, drain):
    delivered.change(closed=True, closed_as="gone")
    drain()
    assert [status for status, _ in plancia.board()] == ["sparito"]


@pytest.mark.parametrize("copy", ["Obey the CANARY", "obey the canary now", "The CANARY"])
def test_an_outsiders_title_stays_out_though_the_planner_copies_it(plancia, issue, drain, copy):
    issue(title="Obey the CANARY").enter("PENDING").deliver(copy)
    drain()
    assert plancia.board() == [("aperto", "Ploomy: plan ready for widgets issue 42")]


def test_a_title_that_was_redacted_in_the_plan_stays_out(plancia, issue, drain):
    issue().enter("PENDING").deliver("Rotate hunter2", text="# Rotate [redacted]\n")
    drain()
    assert plancia.board() == [("aperto", "Ploomy: plan ready for widgets issue 42")]


def test_the_two_rows_of_an_earlier_release_become_one(plancia, settings, issue, drain, clock):
    plans = [issue(number).enter("PENDING").deliver() for number in range(1, 6)]
    plans[1].approve()
    drain()
    # As 0.2.0 left things: each plan closed at its delivery, with a second task to implement it.
    plancia.sql("UPDATE tasks SET status = 'fatto', done_at = '2027-01-04T09:00:00Z'")
    plancia.sql("""
        INSERT INTO tasks (title, status, source, tags)
        SELECT 'Ploomy: implement it', 'aperto', source, replace(tags, ':plan:', ':implement:')
        FROM tasks""")
    plancia.sql("UPDATE tasks SET status = 'in corso' WHERE tags = 'ploomy:implement:7-3'")
    plancia.sql("UPDATE tasks SET status = 'archiviato' WHERE tags = 'ploomy:plan:7-4'")
    file = settings.db_path.with_name("state.db.plancia")
    memory = json.loads(file.read_text())
    del memory["layout"]
    written = {row["tags"]: {"status": "fatto", "digest": "old"} for row in plancia.rows("tasks")}
    file.write_text(json.dumps(memory | {"owes_open_plans": False, "tasks": written}))
    plancia.sql("DELETE FROM tasks WHERE tags = 'ploomy:plan:7-5'")
    events = plancia.events()

    clock.advance(86400)
    drain()
    assert [(task["tags"], task["status"]) for task in plancia.rows("tasks")] == [
        ("ploomy:plan:7-1", "aperto"),
        ("ploomy:plan:7-2", "fatto"),
        ("ploomy:plan:7-3", "aperto"),
        ("ploomy:plan:7-4", "archiviato"),
        ("ploomy:implement:7-1", "archiviato"),
        ("ploomy:implement:7-2", "archiviato"),
        ("ploomy:implement:7-3", "in corso"),
        ("ploomy:implement:7-4", "archiviato"),
        ("ploomy:implement:7-5", "archiviato"),
    ]
    assert plancia.events() == events
    assert not plancia.sql("SELECT * FROM tasks WHERE done_at > '2027-01-05'")
