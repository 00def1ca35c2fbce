import pytest

from plancia_bridge.wording import Words
from ploomy.model.outcomes import Answered, Paused, Report
from ploomy.model.states import State
from ploomy.rules.jobs import KINDS
from tests.support.stored import run_of


def test_an_answered_issue_is_done_with_nothing_to_approve(plancia, checkout, issue, drain):
    plan = issue().enter("PENDING", "QUESTIONING", "ANSWERED")
    drain()
    [task] = plancia.rows("tasks")
    assert (task["title"], task["status"]) == ("Ploomy: answered widgets issue 42", "fatto")
    assert task["done_at"] and "task.chiuso" in plancia.kinds()
    plan.enter("PENDING")
    drain()
    assert [(task["status"], task["done_at"]) for task in plancia.rows("tasks")] == [
        ("aperto", None)
    ]


@pytest.mark.parametrize("italian", [False, True])
def test_every_state_and_job_has_its_words(italian):
    for name in {*State, *KINDS, "cases", "revising", "repairing"} - {State.HELD}:
        assert "issue 42" in Words(italian).say(name.upper(), plan="issue 42")


def test_two_runs_at_once_each_start_once_though_one_meets_a_limit(plancia, issue, clock, drain):
    draft = run_of("a", "drafting", "claude", clock.now())
    cases = run_of("b", "cases", "codex", clock.now())
    plan = issue().enter("PENDING", "DRAFTING").change(runs=(draft, cases))
    plan.change(Report(Paused("limit", "Limit.")), runs=(draft,))
    plan.change(Report(Answered(None)), runs=())
    drain()
    assert [(event["tipo"], event["dati"]["ploomy_run"]) for event in plancia.events()[3:]] == [
        ("lavoro.avviato", "a"),
        ("lavoro.avviato", "b"),
        ("lavoro.sospeso", "b"),
        ("lavoro.completato", "a"),
    ]
