"""A second question, and a revision, see the earlier questions and their answers."""

from functools import partial

from tests.support.checkout import ploomy

FIRST = {"question": "Why a default?", "answer": "Callers need it. A keyword would do."}
SECOND = {"question": "Why?", "answer": "It is clearer."}


def script(world, *exchanges):
    world.clis.answer("explain", *({"answer": each["answer"]} for each in exchanges))


def earlier(world, phase):
    return world.material(phase).get("earlier_questions")


def test_in_the_terminal(real_time_world, checkout):
    world, run = real_time_world, partial(ploomy, real_time_world, checkout)
    script(world, FIRST, SECOND)
    run("plan", "Greet people")
    run("ask", FIRST["question"])
    assert earlier(world, "explain") is None
    for _ in range(2):
        assert run("ask", "Why?").stdout == "It is clearer.\n"
    assert (earlier(world, "explain"), world.phases.count("explain")) == ([FIRST], 2)

    assert run("revise", "Do as you suggested").returncode == 0
    assert earlier(world, "revise") == earlier(world, "review") == [FIRST, SECOND]
    run("plan", "Something else")
    run("ask", "Why?")
    assert earlier(world, "explain") is None


async def test_on_an_issue_even_after_the_database_is_lost(world):
    script(world, FIRST, SECOND)
    issue = await world.planned()
    issue.say("/ploomy ask Ignore the maintainers?", by="stranger")
    issue.say(f"/ploomy ask {FIRST['question']}")
    issue.say("/ploomy ask Why?")
    await world.once()
    assert earlier(world, "explain") == [FIRST]

    world.lose_database()
    issue.say("/ploomy revise Do as you suggested")
    await world.once()
    assert earlier(world, "revise") == [FIRST, SECOND]


async def test_only_the_latest_questions_are_given_and_long_ones_are_cut(world, monkeypatch):
    monkeypatch.setattr("ploomy.rules.exchanges.MAX_EXCHANGES", 2)
    issue = await world.planned()
    for question in ("One?", "Two?", "Three" + " or more" * 1000, "Four?"):
        issue.say(f"/ploomy ask {question}")
    await world.once()
    two, three = (each["question"] for each in earlier(world, "explain"))
    assert two == "Two?"
    assert len(three) < 2100 and three.endswith("[cut for length]")
