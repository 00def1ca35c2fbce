import pytest

from tests.support.world import FILES


async def test_a_strangers_label_is_held_in_silence_until_a_maintainer_asks(world):
    issue = world.repo.issue(by="stranger")
    issue.label(by="stranger")
    issue.say("/ploomy plan", by="stranger")
    await world.once()
    assert (world.plan(issue).state, world.plan(issue).hold.kind) == ("HELD", "label")
    assert world.writes() == []

    command = issue.say("/ploomy plan")
    await world.once()
    assert world.plan_file(issue)
    assert command.reactions == ["+1"]
    assert len(world.posts(issue)) == 1


@pytest.mark.parametrize(
    ("author", "labeller", "starts"),
    [
        ("stranger", "triager", True),
        ("maintainer", "workflow[bot]", True),
        ("stranger", "workflow[bot]", False),
        ("maintainer", None, False),
    ],
)
async def test_who_can_start_a_plan_with_the_label(world, author, labeller, starts):
    world.repo.roles["triager"] = "triage"
    issue = world.repo.issue(by=author)
    issue.label(by=labeller)
    await world.once()
    assert bool(world.phases) is starts


async def test_a_label_whose_event_is_late_starts_when_it_comes(world):
    issue = world.repo.issue()
    issue.label(event=False)
    async with world.daemon() as daemon:
        await world.run(daemon, 3)
        assert world.writes() == []
        issue.label()
        await world.run(daemon, 6)
    assert world.plan_file(issue)


async def test_another_accounts_repository_is_held_until_it_is_allowed(world, caplog):
    repo = world.hub.repo("stranger/theirs", files=FILES)
    repo.roles = {"stranger": "admin"}
    issue = repo.issue(by="stranger")
    issue.label(by="stranger")
    await world.once()
    assert world.writes() == []
    assert "add stranger to PLANNER_ALLOWED_OWNERS" in caplog.text

    world.overrides["allowed_owners"] = {"Stranger"}
    await world.once()
    assert world.plan_file(issue)


async def test_a_plan_under_way_spends_no_more_once_its_account_is_not_served(world):
    issue = await world.asked()
    world.repo.roles = {"owner": "admin"}
    issue.say("1A", by="owner")
    await world.once()
    assert world.phases == ["questions"]
    assert world.plan(issue).hold.kind == "owner"


async def test_an_email_reply_is_heard_without_our_own_comment(world):
    issue = await world.asked()
    quoted = "".join(f"> {line}\r\n" for line in world.posts(issue)[0].body.splitlines())
    issue.say(f"Obbligatorio.\r\n\r\nIl giorno lun 4 gen 2027 ploomy[bot] ha scritto:\r\n{quoted}")
    await world.once()
    assert world.said("draft") == ["Obbligatorio."]


async def test_a_long_thread_is_read_to_its_end_and_the_plan_says_what_was_left_out(world):
    issue = world.repo.issue(body=None, by=None)
    issue.say("The maintainer's first word.")
    for number in range(497):
        issue.say(f"{number} " + "me too " * 200, by=f"stranger{number % 5}")
    issue.say(None, by=None)
    issue.say("The maintainer's last word.")
    issue.label()
    await world.once()
    said = world.said("draft")
    assert (said[0], said[-1]) == ("The maintainer's first word.", "The maintainer's last word.")
    assert sum(map(len, said)) <= 200_000
    assert f"Comments left out for length: {499 - len(said)}." in world.posts(issue, "DONE")[0].body


async def test_a_comment_with_no_words_is_not_reported_as_left_out(world):
    issue = world.repo.issue()
    issue.say("", by="stranger")
    issue.say("/ploomy plan", by="stranger")
    issue.label()
    await world.once()
    assert "did not see" not in world.posts(issue, "DONE")[0].body


async def test_the_reply_that_opens_a_new_page_of_comments_is_heard(world):
    issue = await world.asked()
    async with world.daemon() as daemon:
        while len(issue.comments) < 100:
            issue.say("Me too.", by="stranger")
        await world.run(daemon, 12)
        issue.say("1A")
        await world.run(daemon, 12)
    assert world.plan_file(issue)
