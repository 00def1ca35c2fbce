"""A plan's row, its project and its words."""

import pytest

from ploomy.model.outcomes import Failed
from ploomy.model.pauses import Hold
from ploomy.model.plan import Failure

NAME = "widgets issue 42"


@pytest.mark.parametrize("plancia", [5, 6], indirect=True)
def test_a_plan_keeps_one_row_through_every_state(plancia, issue, drain, clock):
    plan, today = issue(), clock.now().astimezone().date().isoformat()
    for state, status, words, priority in [
        ("PENDING", "aperto", "queued", 3),
        ("QUESTIONING", "in corso", "reading", 3),
        ("AWAITING_USER", "bloccato", "needs your answer on", 1),
        ("DRAFTING", "in corso", "drafting", 3),
        ("FAILED", "bloccato", "failed on", 1),
        ("CANCELLED", "sparito", "cancelled", 3),
        ("REVIEWING", "in corso", "reviewing", 3),
        ("AWAITING_USER_FINAL", "bloccato", "needs your decision on", 1),
        ("FINALIZING", "in corso", "finalizing", 3),
        ("DONE", "aperto", "plan ready for", 2),
    ]:
        plan.deliver() if state == "DONE" else plan.enter(state)
        drain()
        task = plancia.task()
        assert plancia.board() == [(status, f"Ploomy: {words} {NAME}")]
        assert (task["priority"], task["due"]) == (priority, today if priority == 1 else None)
        assert task["done_at"] is None
    assert (task["source"], task["session_id"]) == ("ploomy", "")
    assert len(plancia.rows("events")) == plancia.kinds().count("piano.stato") == 10


def test_a_pause_says_why_and_is_urgent_only_if_it_needs_a_person(plancia, issue, drain):
    plan = issue().enter("PENDING", "DRAFTING")
    for hold, status, words, priority in [
        (Hold(kind="claude", cause="Limit."), "bloccato", "waiting for Claude on", 3),
        (
            Hold(kind="plan-cap", cause="Cap.", needs_person=True),
            "bloccato",
            "needs you, plan cap reached on",
            1,
        ),
        (None, "in corso", "drafting", 3),
    ]:
        plan.change(hold=hold)
        drain()
        assert plancia.board() == [(status, f"Ploomy: {words} {NAME}")]
        assert plancia.task()["priority"] == priority


def test_nobody_elses_words_reach_plancia(plancia, checkout, issue, drain):
    issue(1, repo="CANARY/held", title="CANARY").change(hold=Hold(kind="label", cause="CANARY"))
    plan = issue(title="CANARY").enter("PENDING", "DRAFTING").run(Failed("CANARY", "CANARY"))
    plan.change(hold=Hold(kind="codex", cause="CANARY", remedy="CANARY"))
    drain()
    plan.enter("FAILED", failure=Failure(cause="CANARY", remedy="CANARY", sweeps_left=None))
    drain()
    plan.enter("CANCELLED", cancelled_because="CANARY").deliver().drift("CANARY.py")
    drain()
    assert len(plancia.board()) == 1
    for file in plancia.home.iterdir():
        assert b"canary" not in file.read_bytes().lower()


def test_a_maintainers_title_is_one_short_line_that_can_be_spoken(plancia, issue, drain):
    issue(title="Fix\n{it}\u2028\x1b' " + "été " * 80, author_can_write=True).enter("PENDING")
    drain()
    assert plancia.task()["title"] == f"Ploomy: queued {NAME}, Fix it {' '.join(['été'] * 16)}"
    assert (plancia.home / "eventi.jsonl").read_text().isascii()


def test_titles_are_italian_unless_plancia_speaks_another_language(plancia, issue, drain):
    plancia.configure()
    issue(1).enter("PENDING")
    drain()
    plancia.configure(lingua="es")
    issue(2).enter("PENDING")
    drain()
    assert [title for _, title in plancia.board()] == [
        "Ploomy: in coda widgets issue 1",
        "Ploomy: queued widgets issue 2",
    ]


def test_a_row_that_the_user_archived_stays_archived(plancia, issue, drain):
    plan = issue().enter("PENDING")
    drain()
    plancia.sql("UPDATE tasks SET status = 'archiviato'")
    archived = plancia.task()
    plan.enter("DRAFTING", "CANCELLED", "PENDING", "DONE")
    drain()
    assert plancia.task() == archived
    assert "task.chiuso" not in plancia.kinds()


def test_a_deleted_row_stays_deleted_and_the_task_that_got_its_id_is_safe(plancia, issue, drain):
    plan = issue().enter("PENDING")
    drain()
    ours = plancia.task()["id"]
    plancia.sql("DELETE FROM tasks")
    theirs = plancia.sql("INSERT INTO tasks (title) VALUES ('Buy milk') RETURNING *")
    plan.enter("DRAFTING", "DONE")
    drain()
    assert theirs[0]["id"] == ours
    assert plancia.rows("tasks") == theirs


def test_the_users_edits_last_until_the_plan_moves_and_their_project_stays(plancia, issue, drain):
    plan = issue().enter("PENDING", "DRAFTING")
    drain()
    plancia.sql("UPDATE tasks SET title = 'Mine', project_id = ?", plancia.add_project("mine"))
    plan.run()
    drain()
    assert plancia.task()["title"] == "Mine"
    plan.enter("REVIEWING")
    drain()
    assert plancia.task()["title"] == f"Ploomy: reviewing {NAME}"
    assert plancia.project_of(plancia.task()) == plancia.events()[-1]["progetto"] == "mine"


def test_only_an_exact_origin_or_listing_picks_the_users_project(plancia, checkout, issue, drain):
    listed = "INSERT INTO repos (name, url, project_id) VALUES ('api', ?, ?)"
    plancia.sql(listed, "https://github.com/acme/api", plancia.add_project("backend"))
    plancia.add_project("other-widgets")
    for number, repo in enumerate(
        ["acme/widgets", "acme/api", "other/widgets", "other/widgets"], 1
    ):
        issue(number, repo=repo).enter("PENDING")
    drain()
    projects = [plancia.project_of(task) for task in plancia.rows("tasks")]
    assert projects == ["widgets", "backend", "other-widgets-2", "other-widgets-2"]


def test_our_own_clone_is_never_taken_for_the_users(plancia, settings, issue, drain):
    plancia.add_project("junk", settings.work_dir / "7", "https://github.com/acme/widgets")
    issue().enter("PENDING").deliver()
    drain()
    assert [plancia.project_of(task) for task in plancia.rows("tasks")] == ["acme-widgets"]


def test_a_rename_makes_no_second_row_or_project(plancia, issue, drain):
    issue().enter("PENDING").change(repo="acme/gadgets")
    issue(43, repo="acme/gadgets").enter("PENDING")
    drain()
    assert plancia.board() == [
        ("aperto", "Ploomy: queued gadgets issue 42"),
        ("aperto", "Ploomy: queued gadgets issue 43"),
    ]
    assert [project["name"] for project in plancia.rows("projects")] == ["Ploomy", "acme/gadgets"]


def in_terminal(issue, folder):
    facts = {"key": "terminal-0a1b2c3d", "repo_id": None, "repo": folder.name, "url": ""}
    return issue(None, folder=str(folder), **facts)


def test_a_terminal_plan_joins_its_folders_project_and_is_open_until_handed_off(
    plancia, checkout, issue, drain
):
    plan = in_terminal(issue, checkout).enter("QUESTIONING").deliver()
    drain()
    assert plancia.board() == [("aperto", "Ploomy: plan ready for widgets from the terminal")]
    plan.change(delivery__acted_on=True)
    drain()
    assert plancia.board() == [("fatto", "Ploomy: plan handed off for widgets from the terminal")]
    assert plancia.project_of(plancia.task()) == "widgets"
    assert plancia.kinds() == ["task.creato", "piano.stato", "piano.stato", "task.chiuso"]


def test_a_folder_that_plancia_keeps_private_stays_out(plancia, home, issue, drain):
    plancia.configure(cartelle_escluse=["~/private"])
    in_terminal(issue, home / "private" / "diary").enter("DRAFTING").run()
    drain()
    assert plancia.board() == plancia.events() == plancia.rows("runs") == []
