"""`python -m benchmarks.plans`."""

import argparse
import asyncio
import sys
import traceback
from pathlib import Path

from benchmarks import plans
from benchmarks.plans.stages import STAGES
from benchmarks.plans.tables import losses, summary
from benchmarks.plans.tasks import TASKS, StageFailed, Task


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.plans", description=plans.__doc__)
    add = parser.add_argument
    add("--dataset", type=Path, required=True, help="the folder that holds the data set's tasks/")
    add("--clones", type=Path, required=True, help="holds a clone of each repository, by its name")
    add("--out", type=Path, required=True, help="for the results")
    add("--code", type=Path, help="for each task's code before the change (default: OUT/code)")
    add("--tasks", nargs="+", default=TASKS, metavar="NAME", help="default: our twelve")
    add("--stages", nargs="*", default=STAGES, choices=STAGES, help="default: all; none: print")
    add("--jobs", type=int, default=1, help="how many tasks run at once")
    add("--losses", action="store_true", help="print the judge's reasons before the table")
    given = parser.parse_args(argv)
    if given.jobs < 1:
        parser.error("--jobs must be at least 1")
    folders = (given.dataset, given.clones, given.out, given.code or given.out / "code")
    every = {
        name: Task(name, *(folder.resolve() for folder in folders))
        for name in (*TASKS, *given.tasks)
    }
    chosen = [task for name, task in every.items() if name in given.tasks]
    if unknown := [task.source for task in chosen if not task.source.is_dir()]:
        parser.error(f"there is no task at {unknown[0]}")
    stages = [name for name in STAGES if name in given.stages]
    finished = asyncio.run(_run_all(chosen, stages, given.jobs))
    if given.losses:
        print(losses(chosen))
    print(summary(every.values()))
    return int(not finished)


async def _run_all(tasks: list[Task], stages: list[str], jobs: int) -> bool:
    slots = asyncio.Semaphore(jobs)

    async def run(task: Task) -> bool:
        async with slots:
            return all([await _run(task, stage) for stage in stages])

    return all(await asyncio.gather(*map(run, tasks)))


async def _run(task: Task, stage: str) -> bool:
    try:
        await STAGES[stage](task)
    except Exception as error:
        cause = error if isinstance(error, StageFailed) else traceback.format_exc()
        print(f"{task.name}: {stage} failed: {cause}", file=sys.stderr)
        return False
    print(f"{task.name}: {stage} is done", file=sys.stderr)
    return True
