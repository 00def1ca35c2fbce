"""Agent runs: a log line at each end, a row among Plancia's runs, and a session for its recap."""

import json
from datetime import datetime

from plancia_bridge.batch import Batch, naming
from plancia_bridge.home import insert, meta, stamp
from plancia_bridge.rows import PLAN_TAG
from plancia_bridge.values import Card, Ending, Run
from plancia_bridge.wording import signed

_ENDINGS = {
    "answered": ("riuscito", "lavoro.completato"),
    "failed": ("fallito", "lavoro.fallito"),
    "interrupted": ("interrotto", "lavoro.interrotto"),
    "paused": ("bloccato", "lavoro.sospeso"),
}

# Once Plancia has read some of a transcript, it counts that session's tokens itself.
_SESSION = """
    INSERT INTO sessions (session_id, project_id, title, first_prompt, started_at, ended_at,
        models, tools, in_tokens, out_tokens, agent, updated_at)
    VALUES (:id, :project, :title, :title, :start, :end,
        :models, '{}', :input, :output, :agent, :end)
    ON CONFLICT (session_id) DO UPDATE SET ended_at = :end, updated_at = :end,
        in_tokens = in_tokens + :input, out_tokens = out_tokens + :output
    WHERE bytes_scanned = 0"""


def start(batch: Batch, card: Card, run: Run) -> None:
    """During a pause most runs only test the service, so each is announced once it proves real."""
    if _job(card, run) not in batch.memory.paused:
        _announce(batch, card, run)


def end(batch: Batch, card: Card, run: Run, ending: Ending, at: datetime) -> None:
    counts = ending.outcome != "paused" or bool(ending.output_tokens or ending.cost)
    if _job(card, run) in batch.memory.paused:
        if not counts:
            return
        _announce(batch, card, run)
    if ending.outcome == "paused":
        batch.memory.paused.add(_job(card, run))
    else:
        batch.memory.paused.discard(_job(card, run))

    seconds = round((at - run.started_at).total_seconds())
    result = batch.words.say(ending.outcome, seconds=seconds)
    data = _naming(card, run) | {
        "run": _record(batch, card, run, ending, at, result) if counts else None,
        "esito": result,
        "durata_s": seconds,
        "token": ending.output_tokens,
        "token_input": ending.input_tokens,
        "costo": ending.cost,
    }
    _, kind = _ENDINGS[ending.outcome]
    batch.log(kind, at, _label(batch, card, run), batch.project_of(card), data)


def _job(card: Card, run: Run) -> str:
    """Two runs of a plan may go at once, and only one of them meet a pause."""
    return f"{card.key} {run.task}"


def _announce(batch: Batch, card: Card, run: Run) -> None:
    label, project = _label(batch, card, run), batch.project_of(card)
    batch.log("lavoro.avviato", run.started_at, label, project, _naming(card, run))


def _record(batch: Batch, card: Card, run: Run, ending: Ending, at: datetime, result: str) -> int:
    label, project = _label(batch, card, run), batch.project_of(card)
    # Claude's runs share a conversation, whose transcript Plancia will find under this same id.
    transcript = ending.session if run.agent == "claude" else None
    session = {
        "id": transcript or f"ploomy-{run.id}",
        "project": project,
        "title": label,
        "start": stamp(run.started_at),
        "end": stamp(at),
        "models": json.dumps([ending.model] if ending.model else []),
        "input": ending.input_tokens,
        "output": ending.output_tokens,
        "agent": run.agent,
    }
    batch.db.execute(_SESSION, session)
    batch.projects.touch(project, stamp(at))
    status, _ = _ENDINGS[ending.outcome]
    return insert(
        batch.db,
        "runs",
        agente=run.agent,
        modo="ploomy",
        prompt=label,
        task_id=_task_for_compartment(batch, card),
        stato=status,
        inizio=stamp(run.started_at),
        # Plancia offers to relaunch a failed run that has an end time, with the label as prompt.
        fine=None if status == "fallito" else stamp(at),
        esito=result,
        token=ending.output_tokens,
        costo=ending.cost,
    )


def _task_for_compartment(batch: Batch, card: Card) -> int | None:
    """A run is in its task's compartment, and is listed under its task's title, not our label.

    Schema 5 has no compartments, so there it keeps the label.
    """
    task = batch.task(PLAN_TAG + card.key)
    return task["id"] if task and meta(batch.db, "schema_version") != "5" else None


def _label(batch: Batch, card: Card, run: Run) -> str:
    return signed(batch.words.about(run.task.upper(), card))


def _naming(card: Card, run: Run) -> dict[str, object]:
    return {"agente": run.agent, "modo": "ploomy", "ploomy_run": run.id} | naming(card)
