"""The results that exist, as Markdown."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from statistics import median
from typing import Any

from benchmarks.plans.planner import planner_words, words
from benchmarks.plans.tasks import TASKS, Json, Task
from benchmarks.report import Row, table

AUTHORS = ("ploomy", "control")
COLUMNS = (
    *("Task", "Reading", "Correct", "Passes", "Harmful", "Needless", "Words", "Written / draft"),
    *("Findings", "Asked + to confirm", "Picks changed", "Answered: correct, passes"),
)


def summary(tasks: Iterable[Task]) -> str:
    tasks = [task for task in tasks if task.result("plan") or task.result("control")]
    verdicts = [verdict for task in tasks if (verdict := task.result("judge"))]
    answered = [verdict for task in tasks if (verdict := _answered_verdict(task))]
    lines = [COLUMNS, ["---"] * len(COLUMNS), *map(_cells, tasks)]
    return "\n\n".join(
        [
            f"## Against the control, with nobody answering: {len(verdicts)} judged by a model",
            _table([*_verdict_rows(verdicts), *_word_rows(tasks)], verdicts),
            f"## With the questions answered: {len(answered)} judged by a model",
            _table(_answered_rows(answered), answered),
            "## Each task, Ploomy : control",
            "\n".join(f"| {' | '.join(cells)} |" for cells in lines),
        ]
    )


def losses(tasks: Iterable[Task]) -> str:
    lines = []
    for task in tasks:
        for name, arm in (("judge", ""), ("judge-answered", ", with the questions answered")):
            if verdict := task.result(name):
                lines += [f"## {task.name}{arm}\n", *_reasons(verdict), ""]
    return "\n".join(lines)


def _reasons(verdict: Json) -> Iterator[str]:
    yield f"Ploomy is {verdict['ploomy']['letter']}, the control {verdict['control']['letter']}.\n"
    for quality in ("correctness", "reading"):
        yield f"- {quality}, a {_outcome(verdict, quality)}: {verdict[f'{quality}_why']}"
    for author in AUTHORS:
        said = verdict[author]
        yield f"- {author} {'passes' if said['solves'] else 'fails'}: {said['solves_why']}"
        yield from (f"  - miss ({miss['cause']}): {miss['what']}" for miss in said["misses"])
        yield from (
            f"  - {kind}: {each}" for kind in ("harmful", "needless") for each in said[kind]
        )


def _table(rows: list[Row], verdicts: list[Json]) -> str:
    """The goals are set for all the tasks, so fewer neither meet nor miss them."""
    is_whole = len(verdicts) == len(TASKS)
    return table(rows if is_whole else [Row(row.measure, row.result, row.goal) for row in rows])


def _verdict_rows(verdicts: list[Json]) -> Iterator[Row]:
    reading, correct = (
        Counter(_outcome(verdict, quality) for verdict in verdicts)
        for quality in ("reading", "correctness")
    )
    yield Row("Preferred for reading", _score(reading), "11 wins", reading["win"] >= 11)
    met = correct["win"] >= 8 and correct["loss"] <= 1
    yield Row("More correct", _score(correct), "8 wins, at most 1 loss", met)
    ours, theirs = _totals(verdicts, "solves")
    result = f"{ours} against {theirs}"
    yield Row("Would pass the hidden tests", result, "more than the control", ours > theirs)
    for kind, measure in (("harmful", "Harmful instructions"), ("needless", "Needless work")):
        ours, theirs = _totals(verdicts, kind, len)
        yield Row(measure, f"{ours} against {theirs}", "at most half", 2 * ours <= theirs)


def _answered_rows(verdicts: list[Json]) -> list[Row]:
    reading, correct, passes, *faults = _verdict_rows(verdicts)
    met = all(verdict["ploomy"]["solves"] for verdict in verdicts)
    others = [Row(row.measure, row.result) for row in (reading, correct, *faults)]
    return [Row(passes.measure, passes.result, "all", met), *others]


def _word_rows(tasks: Iterable[Task]) -> Iterator[Row]:
    results = [(task.result("plan"), task.result("control")) for task in tasks]
    if pairs := [(words(a["plan"]), words(b["plan"])) for a, b in results if a and b]:
        ours, theirs = map(median, zip(*pairs, strict=True))
        result = f"{ours:,.0f} against {theirs:,.0f}: {ours / theirs:.2f} times"
        yield Row("Words in the plan, without the review (median)", result, "1", ours <= theirs)
    if counts := [planner_words(plan["runs"]) for plan, _ in results if plan]:
        written, drafted = map(sum, zip(*counts, strict=True))
        result, met = f"{written / drafted:.2f} times its drafts", written <= 1.3 * drafted
        yield Row("Words that the planner writes, over all its runs", result, "1.3", met)


def _cells(task: Task) -> list[str]:
    plan, control, verdict, answer = map(task.result, ("plan", "control", "judge", "answer"))
    judged, planned, answered = [""] * 5, [""] * 3, ""
    if verdict:
        judged = [
            *(_outcome(verdict, quality) for quality in ("reading", "correctness")),
            " : ".join(_passes(verdict[author]) for author in AUTHORS),
            *("{} : {}".format(*_totals([verdict], kind, len)) for kind in ("harmful", "needless")),
        ]
    if plan:
        data = plan["json"]
        decisions = Counter(each["decision"] for each in data["triage"])
        planned = [
            "{} / {}".format(*planner_words(plan["runs"])),
            ", ".join([str(len(data["findings"])), *(f"{n} {k}" for k, n in decisions.items())]),
            f"{len(plan['questions'])} + {len(data['assumptions'])}",
        ]
    if again := _answered_verdict(task):
        answered = f"{_outcome(again, 'correctness')}, {_passes(again['ploomy'])}"
    lengths = " : ".join(str(words(each["plan"])) if each else "-" for each in (plan, control))
    changed = str(len(answer["changes"])) if answer else ""
    return [task.name, *judged, lengths, *planned, changed, answered]


def _answered_verdict(task: Task) -> Json | None:
    """Where the answers changed nothing, the plan is the same and so is its verdict."""
    plan, answer, revised = map(task.result, ("plan", "answer", "revise"))
    if not (plan and answer):
        return None
    is_same = not answer["changes"] or (revised and revised["plan"] == plan["plan"])
    return task.result("judge" if is_same else "judge-answered")


def _outcome(verdict: Json, quality: str) -> str:
    ours, theirs = (verdict[author][f"{quality}_rank"] for author in AUTHORS)
    return "tie" if ours == theirs else "win" if ours < theirs else "loss"


def _totals(verdicts: list[Json], field: str, count: Callable[[Any], int] = int) -> list[int]:
    return [sum(count(verdict[author][field]) for verdict in verdicts) for author in AUTHORS]


def _score(outcomes: Counter[str]) -> str:
    return f"{outcomes['win']} won, {outcomes['tie']} tied, {outcomes['loss']} lost"


def _passes(assessment: Json) -> str:
    return "yes" if assessment["solves"] else "no"
