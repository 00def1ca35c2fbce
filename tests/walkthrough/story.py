"""The conversation, told scene by scene."""

from contextlib import redirect_stdout
from io import StringIO

from ploomy.cli.views.board import print_board
from tests.support.world import READY
from tests.walkthrough import script


class Audience:
    """Tells each comment once, and each edit of the status comment."""

    def __init__(self, issue, tell):
        self.tell = tell
        self._issue = issue
        self._shown = {}

    def catch_up(self):
        for comment in self._issue.comments:
            known = self._shown.get(comment.id)
            if known is None:
                self.tell(f"{comment.author} comments", comment.body)
            elif known != comment.body and "PLOOMY_STATUS" in comment.body:
                self.tell(f"{comment.author} edits its status comment", comment.body)
            self._shown[comment.id] = comment.body


async def play(world, tell):
    """`tell(heading, text)` is given everything that a maintainer would see."""
    repo, clis = world.hub.repo("acme/shelf", files=script.FILES), world.clis
    clis.answer("questions", script.QUESTIONS, READY)
    clis.answer("draft", script.DRAFT)
    clis.answer("repair", script.REPAIR)
    clis.answer("cases", script.CASES)
    clis.answer("revise", script.REVISION, script.BY_LINE)
    clis.answer("check", script.CHECK)
    clis.answer("review", script.REVIEW, {"findings": []})
    clis.answer("final", script.FINAL)
    clis.answer("explain", script.EXPLANATION)
    issue = world.labelled(script.TITLE, script.BODY, repo=repo, by="reporter")
    audience = Audience(issue, tell)

    async with world.daemon() as daemon:

        async def scene(heading, text="", seconds=30):
            tell(heading, text)
            await world.run(daemon, seconds, beat=2.5)
            audience.catch_up()

        await scene("reporter opens an issue, and maintainer labels it", script.BODY)
        tell("ploomy board", _board(world))
        world.tick(issue, "1A", "2A")
        await scene("maintainer ticks 1A and 2A")
        repair = next(call for call in clis.calls if '"citation_problems"' in call.prompt)
        problems = repair.prompt[repair.prompt.index(' "citation_problems"') :].rstrip("}\n")
        tell("On the way, the draft cited a file that does not exist, and was sent back", problems)
        tell("The plan on its branch", world.plan_file(issue))
        issue.say("/ploomy ask Will a title with a comma survive?")
        await scene("maintainer has a question")
        summary = world.posts(issue, "DONE")[0]
        summary.edit(summary.body.replace("[ ] **3B", "[x] **3B"))
        await scene("maintainer ticks the alternative 3B", seconds=45)
        edited = script.FILES["shelf/cli.py"].replace("dest=", "required=True, dest=")
        repo.push({"shelf/cli.py": edited})
        await scene("Somebody changes shelf/cli.py on main", seconds=150)
        tell("ploomy board", _board(world))
        issue.say("/ploomy review")
        await scene("maintainer wants to comment by line")
        [own] = repo.pulls
        tell("The plan's pull request", own.body)
        thread = own.comment(5, "Say that notes stay private.")
        await scene("maintainer comments on a line", thread.body, seconds=250)
        tell("The reply in that thread", thread.replies[0].body)
        issue.say("/ploomy approve")
        issue.say("/ploomy split")
        await scene("maintainer approves the plan, and splits it")
        tell(f"The sub-issue “{issue.children[1].title}”", issue.children[1].body)
        changed = dict.fromkeys(
            ["shelf/export.py", "shelf/cli.py", "tests/test_export.py", "NEWS"], "#"
        )
        pull = repo.pull(f"Closes #{issue.number}", changed, by="reporter")
        pull.say("/ploomy check")
        await scene("reporter opens a pull request, and maintainer has it checked", seconds=150)
        tell("The check, on the pull request", pull.comments[-1].body)
        tell("ploomy board", _board(world))
    return issue


def _board(world):
    with redirect_stdout(StringIO()) as board:
        print_board(world.settings, None, everything=False, watch=False, as_json=False)
    return board.getvalue()
