"""The stages of a task. Each does only what has no result yet."""

import asyncio
import random
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.plans import prompts, repository
from benchmarks.plans.planner import run_ploomy
from benchmarks.plans.tasks import Json, StageFailed, Task
from ploomy.agents.agent import AgentRequest
from ploomy.clock import Clock
from ploomy.model.answers import Answer
from ploomy.model.outcomes import Answered
from ploomy.pipeline.runs import installed_agents
from ploomy.settings import load_settings

HARNESS = shutil.ignore_patterns("ssb_lib", "run_*.py", "test.sh", "test-setup.sh", "oracle.patch")


async def code(task: Task) -> None:
    await asyncio.to_thread(repository.build, task)


async def plan(task: Task) -> None:
    if task.result("plan"):
        return
    await code(task)
    task.scratch.mkdir(parents=True, exist_ok=True)
    (task.scratch / "request.md").write_text(task.request(), encoding="utf-8")
    await run_ploomy(task, "plan", "--file", task.scratch / "request.md")


async def control(task: Task) -> None:
    if task.result("control"):
        return
    await code(task)
    prompt = prompts.CONTROL.format(request=task.request())
    task.save("control", await _ask(prompt, prompts.ControlPlan, task.repository))


async def answer(task: Task) -> None:
    if task.result("answer"):
        return
    choices, picks = choices_in(task.needed("plan")), []
    if choices:
        with _packet(task) as packet:
            prompt = prompts.ANSWER.format(choices=_listed(choices))
            picks = (await _ask(prompt, prompts.Picks, packet))["picks"]
    task.save("answer", {"choices": choices, "picks": picks, "changes": changes(choices, picks)})


async def revise(task: Task) -> None:
    if not task.result("revise") and (wanted := task.needed("answer")["changes"]):
        await run_ploomy(task, "revise", "\n\n".join(wanted))


async def judge(task: Task) -> None:
    ours, theirs = task.needed("plan")["plan"], task.needed("control")["plan"]
    await _compare(task, "judge", ours, theirs)
    if (revised := task.result("revise")) and revised["plan"] != ours:
        await _compare(task, "judge-answered", revised["plan"], theirs)


STAGES = {stage.__name__: stage for stage in (code, plan, control, answer, revise, judge)}


def choices_in(result: Json) -> list[Json]:
    """Ploomy's questions and To confirm choices. `taken` is the plan's option, from 1."""
    asked = [
        {"question": each["question"], "options": each["options"], "taken": each["recommended"]}
        for each in result["questions"]
    ]
    pairs = zip(result["json"]["assumptions"], result["json"].get("alternatives", ()), strict=False)
    return asked + [
        {"question": "Which should it be?", "options": [taken, other], "taken": 1}
        for taken, other in pairs
        if other
    ]


def changes(choices: list[Json], picks: list[Json]) -> list[str]:
    """The picks that differ from the plan, in Ploomy's own words, so that no hint gets through."""
    wanted = []
    for number, option in {pick["choice"]: pick["option"] for pick in picks}.items():
        if not (0 < number <= len(choices) and 0 < option <= len(choices[number - 1]["options"])):
            raise StageFailed(f"option {option} of choice {number} was not offered")
        choice = choices[number - 1]
        if option != choice["taken"]:
            picked, taken = (choice["options"][each - 1] for each in (option, choice["taken"]))
            wanted.append(f"{choice['question']}\nI choose: {picked}\nInstead of: {taken}")
    return wanted


def _listed(choices: list[Json]) -> str:
    lines = []
    for number, choice in enumerate(choices, start=1):
        lines.append(f"\nChoice {number}: {choice['question']}")
        lines += (f"  {n}. {option}" for n, option in enumerate(choice["options"], start=1))
    return "\n".join(lines).strip()


async def _compare(task: Task, name: str, ours: str, theirs: str) -> None:
    if task.result(name):
        return
    await code(task)
    plans = {"ploomy": re.sub(r"(?m)^Written against .*\n+", "", ours, count=1), "control": theirs}
    shuffled = random.Random(task.name + "".join(plans.values())).sample("AB", 2)
    letters = dict(zip(plans, shuffled, strict=True))
    with _packet(task) as packet:
        for author, letter in letters.items():
            (packet / f"plan_{letter}.md").write_text(plans[author], encoding="utf-8")
        shutil.copytree(task.source / "tests", packet / "tests", ignore=HARNESS)
        await asyncio.to_thread(repository.export, task.repository, packet / "repo")
        said = await _ask(prompts.JUDGE, prompts.Judgement, packet)
    verdict = {key: said[key] for key in ("correctness_why", "reading_why")}
    for author, letter in letters.items():
        ranks = {key: said[key][letter] for key in ("correctness_rank", "reading_rank")}
        verdict[author] = {"letter": letter, **ranks, **said[letter]}
    task.save(name, verdict)


@contextmanager
def _packet(task: Task) -> Iterator[Path]:
    """Far from the planners' folders, and from the results that name each plan's author."""
    with TemporaryDirectory(prefix="packet-") as name:
        packet = Path(name).resolve()
        (packet / "request.md").write_text(task.request(), encoding="utf-8")
        (packet / "what_really_happened.md").write_text(task.real_change(), encoding="utf-8")
        yield packet


async def _ask(prompt: str, answer_type: type[Answer], folder: Path) -> Json:
    """Claude as Ploomy's planner has it: the same guards, model and effort."""
    settings = load_settings(use_local_file=False)
    claude = installed_agents(settings, Clock())["claude"]
    with TemporaryDirectory() as spool:
        request = AgentRequest(prompt, answer_type, folder, Path(spool), settings.agent_timeout)
        outcome = (await claude.run(request)).outcome
    if not isinstance(outcome, Answered):
        raise StageFailed(outcome)
    return outcome.answer.model_dump(mode="json")
