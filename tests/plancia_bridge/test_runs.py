import pytest

from ploomy.model.outcomes import Failed, Interrupted, Paused
from ploomy.model.pauses import Hold


@pytest.fixture
def plan(plancia, issue):
    return issue().enter("PENDING", "DRAFTING")


@pytest.mark.parametrize("plancia", [5, 6], indirect=True)
def test_each_run_is_listed_and_a_shared_conversation_is_one_session(plancia, plan, drain):
    plan.run(task="questioning", session="s1", output_tokens=100, cost=0.25)
    plan.run(session="s1", output_tokens=900, cost=1.5)
    plan.run(task="reviewing", agent="codex", session="thread", output_tokens=40)
    plancia.sql("INSERT INTO meta VALUES ('recap_impronta', 'a'), ('recap_impronta@work', 'b')")
    drain()
    assert [(r["agente"], r["stato"], r["token"], r["costo"]) for r in plancia.rows("runs")] == [
        ("claude", "riuscito", 100, 0.25),
        ("claude", "riuscito", 900, 1.5),
        ("codex", "riuscito", 40, None),
    ]
    claude, codex = plancia.rows("sessions")
    assert (claude["session_id"], claude["out_tokens"], codex["out_tokens"]) == ("s1", 1000, 40)
    assert plancia.kinds()[3:] == ["lavoro.avviato", "lavoro.completato"] * 3
    ended = plancia.events()[6]
    assert ended["titolo"] == "Ploomy: drafting widgets issue 42"
    assert [ended["dati"][key] for key in ("run", "token", "costo", "durata_s")] == [
        2,
        900,
        1.5,
        30,
    ]
    assert not plancia.sql("SELECT * FROM meta WHERE key LIKE 'recap_impronta%'")


@pytest.mark.parametrize(("plancia", "linked"), [(5, False), (6, True)], indirect=["plancia"])
def test_where_there_are_compartments_a_run_is_in_its_tasks(plancia, plan, drain, linked):
    plan.run()
    drain()
    [run] = plancia.rows("runs")
    assert run["task_id"] == (plancia.task()["id"] if linked else None)


@pytest.mark.parametrize(
    ("excluded", "runs"), [("~/priv\u00e9", 0), ("~/PRIVE\u0301/", 0), ("~/Priv", 1)]
)
def test_an_excluded_folder_is_private_however_it_is_spelt(
    plancia, issue, drain, home, excluded, runs
):
    plancia.configure(cartelle_escluse=[excluded])
    issue(None, key="local", folder=str(home / "Priv\u00e9/app")).enter("PENDING", "DRAFTING").run()
    drain()
    assert len(plancia.rows("runs")) == len(plancia.rows("tasks")) == runs


def test_a_transcript_that_plancia_has_read_is_not_counted_again(plancia, plan, drain):
    plan.run(session="s1", output_tokens=100)
    drain()
    read = plancia.sql("UPDATE sessions SET bytes_scanned = 5000, out_tokens = 1000 RETURNING *")
    plan.run(session="s1", output_tokens=900)
    drain()
    assert plancia.rows("sessions") == read


def test_plancia_is_given_nothing_to_relaunch_or_kill(plancia, plan, drain):
    plan.run(Failed("Timed out.")).run(Interrupted())
    drain()
    failed, stopped = plancia.rows("runs")
    assert (failed["stato"], failed["fine"], failed["pid"]) == ("fallito", None, None)
    assert stopped["stato"] == "interrotto"
    assert plancia.kinds()[4::2] == ["lavoro.fallito", "lavoro.interrotto"]


def test_hours_of_meeting_a_limit_are_told_once_and_alarm_nobody(plancia, plan, drain):
    for attempt in range(8):
        plan.run(Paused("limit", "Limit."), session=f"s{attempt}")
        plan.change(hold=Hold(kind="claude", cause="Limit.")).change(hold=None)
        drain()
    assert plancia.kinds()[3:] == ["lavoro.avviato", "lavoro.sospeso"]
    assert plancia.rows("runs") == plancia.rows("sessions") == []
    plan.run().run()
    drain()
    assert plancia.kinds()[5:] == ["lavoro.avviato", "lavoro.completato"] * 2


def test_what_a_run_spent_before_it_met_a_limit_is_counted(plancia, plan, drain):
    plan.run(Paused("limit", "Limit."), output_tokens=500, cost=2.0)
    drain()
    assert [(run["stato"], run["costo"]) for run in plancia.rows("runs")] == [("bloccato", 2.0)]
