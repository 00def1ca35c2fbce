"""Runs the real `ploomy` command, and records what it and Claude wrote."""

import asyncio
import json
import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.plans.tasks import Json, StageFailed, Task
from ploomy.agents.spool import json_object
from ploomy.clock import Clock
from ploomy.model.plan import Plan
from ploomy.store.reader import Reader
from ploomy.store.store import Store

# Without -P, the task's own modules would come before ours.
PLOOMY = (sys.executable, "-P", "-m", "ploomy")
# Codex gets no such wrapper: its sandbox may read only the program that Ploomy finds on PATH.
TEE = """#!/usr/bin/env bash
set -o pipefail
{claude} "$@" | tee "$(mktemp {copies}/XXXXXX)"
"""


async def run_ploomy(task: Task, stage: str, *arguments: str | Path) -> None:
    """Saves the stage's result. Ploomy goes on with a stopped plan, so its runs are kept too."""
    copies, log = task.scratch / f"{stage}-runs", task.scratch / f"{stage}.log"
    copies.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {
        "PATH": f"{_tee(task.scratch / 'bin', copies)}:{os.environ['PATH']}",
        "PLANNER_DB_PATH": str(task.scratch / "state.db"),
        "PLANNER_WORK_DIR": str(task.scratch / "work"),
        "PLANNER_PLANS_DIR": str(task.scratch / "plans"),
        "PLANNER_PLANCIA": "off",
    }
    with log.open("wb") as errors:
        child = await asyncio.create_subprocess_exec(
            *(*PLOOMY, stage, "--yes", "--json", *arguments),
            cwd=task.repository,
            env=environment,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=errors,
        )
        output, _ = await child.communicate()
    if child.returncode:
        raise StageFailed(f"`ploomy {stage}` said:\n{log.read_text(encoding='utf-8')}")
    data, stored = json.loads(output), _stored_plan(task.scratch / "state.db")
    result = {
        "plan": data["markdown"],
        "questions": [q.model_dump() for each in stored.inbox.rounds for q in each.questions],
        "runs": list(_runs(copies)),
        "json": data,
        "stored": stored.model_dump(mode="json"),
    }
    task.save(stage, result)
    shutil.rmtree(copies)


def words(value: object) -> int:
    """In a text, or in all the texts of an answer."""
    if isinstance(value, dict | list):
        return sum(map(words, value.values() if isinstance(value, dict) else value))
    return len(value.split()) if isinstance(value, str) else 0


def planner_words(runs: list[Json]) -> tuple[int, int]:
    """Over all its runs, and in its first draft. The reviewer may be Claude too."""
    answers = [answer for answer in runs if not answer.keys() & {"findings", "cases"}]
    draft = next(answer for answer in answers if "steps" in answer and "edits" not in answer)
    return words(answers), words(draft)


def _tee(folder: Path, copies: Path) -> Path:
    if not (claude := shutil.which("claude")):
        raise StageFailed("`claude` is not on PATH")
    folder.mkdir(exist_ok=True)
    script = TEE.format(claude=shlex.quote(claude), copies=shlex.quote(str(copies)))
    (folder / "claude").write_text(script)
    (folder / "claude").chmod(0o755)
    return folder


def _runs(copies: Path) -> Iterator[Json]:
    for copy in sorted(copies.iterdir(), key=lambda file: file.stat().st_mtime_ns):
        for line in copy.read_bytes().splitlines():
            match json_object(line):
                case {"type": "result", "structured_output": dict(answer)}:
                    yield answer


def _stored_plan(database: Path) -> Plan:
    [card] = Reader(database).finished_cards(1)
    with closing(Store(database, Clock())) as store:
        plan = store.plan(card.key)
    assert plan
    return plan
