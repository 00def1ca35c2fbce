from pathlib import Path

from tests.support.clis import Held
from tests.support.phases import DEFAULT_ANSWERS, DRAFT, edits
from tests.support.world import FINDING, READY

PNG = b"\x89PNG\r\n\x1a\n" + bytes(64)
CONFIG = ".github/ploomy.toml"
MISSPELT = {"path": "ap.py", "action": "read", "symbol": None, "why": "It is used."}
MISCITED = DRAFT | {"files": [*DRAFT["files"], MISSPELT]}


async def test_a_verified_citation_is_a_permalink_to_the_symbols_line(world):
    issue = await world.planned()
    assert f"/blob/{world.repo.head()}/app.py#L4)" in world.plan_file(issue)
    assert "1 of 1 citation verified" in world.posts(issue)[0].body


async def test_a_wrong_citation_goes_back_once_before_the_review(world):
    world.clis.answer("draft", MISCITED)
    world.clis.answer("repair", edits((", `ap.py` (read)", "")))
    issue = await world.planned()
    assert world.phases == ["questions", "draft", "repair", "review"]
    [problem] = world.material("repair")["citation_problems"]
    assert (problem["path"], problem["nearest"][0]) == ("ap.py", "app.py")
    assert "could not be verified" not in world.plan_file(issue)


async def test_what_still_fails_is_marked_in_the_plan_and_the_summary(world):
    world.clis.answer("review", {"findings": [FINDING]})
    world.clis.answer("final", DEFAULT_ANSWERS["final"] | edits(("::greet`", "::greet`, `ap.py`")))
    issue = await world.planned()
    assert world.phases[3:] == ["final", "repair"]
    assert "`ap.py` (**could not be verified**" in world.plan_file(issue)
    assert "**Could not be verified**\n- `ap.py` does not exist" in world.posts(issue)[0].body
    assert "1 of 2 citations verified" in world.posts(issue)[0].body


async def test_screenshots_reach_claude_and_those_that_cannot_are_named(world):
    good, in_reply, page = (world.repo.attach(data) for data in (PNG, PNG + b"2", b"<html>"))
    huge = world.repo.attach(PNG + bytes(5_000_000))
    elsewhere = f"{world.hub.web_url}/elsewhere/tracker.png"
    body = f'![a]({good}) <img src="{page}"> ![c]({huge}) ![d]({elsewhere})'
    issue = await world.asked(body=body)
    issue.say(f"Like this: ![e]({in_reply})")
    world.clis.answer("questions", Held(READY))
    async with world.daemon() as daemon:
        await world.until_calls(daemon, 2)
        files = {
            url: Path(file) for url, file in world.material("questions")["screenshots"].items()
        }
        assert {url: file.read_bytes() for url, file in files.items()} == {
            good: PNG,
            in_reply: PNG + b"2",
        }
        call = world.calls[-1]
        assert call.argv[call.argv.index("--add-dir") + 1] == str(files[good].parent)
        assert not files[good].is_relative_to(call.cwd)
        world.clis.release()
        await world.run(daemon, 1)
    for url in (page, huge, elsewhere):
        assert f"could not be read: `{url}`" in world.posts(issue, "DONE")[0].body
    assert not files[good].exists()
    downloads = [each for each in world.hub.requests if "/storage/" in each.path]
    assert downloads
    assert not any("authorization" in each.headers for each in downloads)
    assert not any("elsewhere" in each.path for each in world.hub.requests)


async def test_issues_that_it_refers_to_are_given_as_context(world):
    world.repo.issue(title="The earlier report", body="It began here.")
    issue = await world.planned(body="As in #1, and #99, but not other/repo#1.")
    linked = world.material("draft")["linked_issues"]
    assert linked == {"1": {"title": "The earlier report", "body": "It began here.", "open": True}}
    assert "Issue 99, which could not be read" in world.posts(issue, "DONE")[0].body


async def test_a_repository_chooses_its_branch_language_rounds_and_instructions(world):
    develop = world.repo.push({"NEWS": "Next"}, "develop")
    config = 'base_branch = "develop"\nlanguage = "Italian"\n'
    config += 'question_rounds = 0\ninstructions = "Be brief."'
    world.repo.push({CONFIG: config})
    issue = await world.planned()
    assert world.phases == ["draft", "review"]
    material = world.material("draft")
    assert (material["language"], material["repository_instructions"]) == ("Italian", "Be brief.")
    assert develop in world.plan_file(issue)
    assert world.repo.file("NEWS", "ploomy/issue-1") == "Next"


async def test_a_mistake_in_the_file_is_reported_once_and_nothing_runs_until_it_is_mended(world):
    world.repo.push({CONFIG: '# Ours\nlanguag = "Italian"\n'})
    issue = world.labelled()
    async with world.daemon() as daemon:
        await world.run(daemon, 100, beat=5)
        [report] = world.posts(issue)
        assert "line 2, key `languag`" in report.body
        assert world.phases == []
        world.repo.push({CONFIG: '\nbase_branch = "trunk"\n'})
        await world.run(daemon, 35, beat=5)
        assert "line 2, key `base_branch`" in world.posts(issue)[1].body
        world.repo.push({CONFIG: None, ".github/ploomy.yml": "language: Italian"})
        await world.run(daemon, 35, beat=5)
        assert "named `.github/ploomy.yml`" in world.posts(issue)[2].body
        world.repo.push({".github/ploomy.yml": None})
        await world.run(daemon, 35, beat=5)
    assert world.plan_file(issue)


async def test_public_text_attachments_are_read_and_the_rest_are_named(world):
    private = world.repo.attach_file("private.log", b"Private")
    world.repo.private = False
    log = world.repo.attach_file("crash.log", b"Started\n" + b"." * 100_000 + b"\nCrashed")
    archive = world.repo.attach_file("core.zip", b"PK\3\4\0")
    issue = await world.planned(body=f"[crash.log]({log}) [core]({archive}) [mine]({private})")
    [(url, text)] = world.material("draft")["attachments"].items()
    assert (url, text[:7], text[-7:], len(text) < 41_000) == (log, "Started", "Crashed", True)
    for url in (archive, private):
        assert f"could not be read: `{url}`" in world.posts(issue, "DONE")[0].body
