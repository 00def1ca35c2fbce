import pytest

from ploomy.model.delivery import Approval

HOW = "acme/widgets issue 42 from .plans/42.plan.md on remote branch ploomy/issue-42"
FRESH = ("aperto", f"Ploomy: implement {HOW}")
STALE = ("aperto", f"Ploomy: stale plan, recheck then implement {HOW}")


@pytest.fixture
def delivered(checkout, issue, drain):
    plan = issue().enter("PENDING", "FINALIZING").deliver()
    drain()
    return plan


def test_a_delivered_plan_opens_it_in_the_project_with_the_checkout(plancia, delivered):
    assert plancia.board()[1:] == [FRESH]
    assert plancia.project_of(plancia.task("implement")) == "widgets"


def test_without_a_checkout_there_is_none(plancia, issue, drain):
    issue().enter("PENDING").deliver()
    drain()
    assert [status for status, _ in plancia.board()] == ["fatto"]


def test_it_points_to_the_comments_where_the_branch_was_refused(plancia, checkout, issue, drain):
    issue().enter("PENDING").deliver(on_branch=False)
    drain()
    assert plancia.task("implement")["title"] == (
        "Ploomy: implement acme/widgets issue 42 from the plan that Ploomy posted on the issue"
    )


def test_it_shows_a_stale_plan_until_the_revision_is_delivered(plancia, delivered, drain):
    delivered.drift("a.py", "b.py")
    drain()
    assert plancia.board()[1:] == [STALE]
    assert "written: 2. Comment /ploomy revise" in plancia.task("implement")["body"]
    delivered.enter("DRAFTING")
    drain()
    assert plancia.board()[1:] == [STALE]
    delivered.deliver()
    drain()
    assert plancia.board()[1:] == [FRESH]


def test_it_closes_with_the_issue_and_the_plan_keeps_its_day(plancia, delivered, drain, clock):
    clock.advance(86400)
    delivered.drift("a.py").change(closed=True)
    drain()
    assert plancia.board()[1:] == [("fatto", FRESH[1])]
    assert [task["done_at"][:10] for task in plancia.rows("tasks")] == ["2027-01-04", "2027-01-05"]
    assert plancia.kinds().count("task.chiuso") == 2


def test_it_closes_when_the_issue_closes_during_a_revision(plancia, delivered, drain):
    delivered.enter("DRAFTING").enter("CANCELLED", closed=True)
    drain()
    assert [status for status, _ in plancia.board()] == ["sparito", "fatto"]


@pytest.mark.parametrize(
    "act",
    [
        "UPDATE tasks SET status = 'in corso'",
        "UPDATE tasks SET status = 'archiviato'",
        "DELETE FROM tasks",
    ],
)
def test_once_the_user_has_acted_on_it_it_is_theirs(plancia, delivered, drain, act):
    plancia.sql(f"{act} WHERE tags LIKE 'ploomy:implement:%'")
    before = plancia.rows("tasks")[1:]
    delivered.drift("a.py").enter("DRAFTING").deliver().change(closed=True)
    drain()
    assert plancia.rows("tasks")[1:] == before


def test_it_names_an_approved_commit_until_a_revision_starts(plancia, delivered, drain, clock):
    now, commit, unapproved = clock.now(), "c" * 40, delivered.plan.delivery
    given = Approval(key="k", by="ada", at=now, noted_at=now, commit=commit, text="")
    delivered.change(delivery=unapproved.but(approval=given))
    drain()
    assert plancia.task("implement")["title"] == (
        "Ploomy: approved, implement acme/widgets issue 42 "
        f"from .plans/42.plan.md at remote commit {commit}"
    )
    delivered.enter("DRAFTING", delivery=unapproved)
    drain()
    assert plancia.board()[1:] == [FRESH]
