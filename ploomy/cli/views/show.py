"""`ploomy show`: one plan's standing, links, timeline and runs."""

import json
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from ploomy.cli.finding import find
from ploomy.cli.views import screen, status
from ploomy.cli.views.cost import unpriced
from ploomy.cli.views.events import describe
from ploomy.cli.views.screen import Line, wrapped
from ploomy.cli.views.text import dollars, moment, span
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.states import UNDER_WAY, State
from ploomy.model.usage import price
from ploomy.settings import Settings
from ploomy.store.lock import daemon_is_running
from ploomy.store.reader import Card, Entry, Reader, RunRecord
from ploomy.store.transcripts import KEPT, Transcripts
from ploomy.templating import counted


def print_plan(db_path: Path, ref: str, as_json: bool) -> None:
    reader, now, columns = Reader(db_path), Clock().now(), screen.width()
    card = find(reader, ref)
    entries, runs = reader.entries_of(card.key), reader.runs_of(card.key)
    running = daemon_is_running(db_path)
    if as_json:
        screen.print_json(
            {
                "daemon_running": running,
                "plan": status.plan_json(card, now),
                "events": [entry.model_dump(mode="json") for entry in entries],
                "runs": [run.model_dump(mode="json") for run in runs],
            }
        )
        return
    screen.print_lines(
        [
            *_summary(card, runs, running, now, columns),
            *_timeline(entries, now, columns),
            *_runs(runs, now, columns),
        ]
    )


def print_run(settings: Settings, ref: str, number: int, as_json: bool) -> None:
    reader, transcripts = Reader(settings.db_path), Transcripts(settings.home)
    card = find(reader, ref)
    runs = [run for run in reader.runs_of(card.key) if not _only_paused(run)]
    if not 1 <= number <= len(runs):
        cause = f"{card.name} has had {counted(len(runs), 'run')}."
        raise PloomyError(cause, f"`ploomy show {card.ref}` numbers them.")
    run = runs[number - 1]
    if not (
        run.ended_at and Clock().now() < run.ended_at + KEPT and (kept := transcripts.get(run.id))
    ):
        cause = f"There is no transcript of run {number}."
        raise PloomyError(cause, f"One is kept from a run's end, for {KEPT.days} days.")
    if as_json:
        return screen.print_json({"run": run.model_dump(mode="json"), **kept.model_dump()})
    answer = json.dumps(kept.answer, indent=1, ensure_ascii=False) if kept.answer else run.detail
    lines = [Line(f"Run {number} of {card.ref}: {run.task}, {run.agent}, {run.outcome}", "bold")]
    for heading, text in (
        ("Prompt", kept.prompt),
        ("Read", "\n".join(kept.read)),
        ("Answer", answer),
    ):
        lines += [Line(), Line(f"── {heading} ──", "bold cyan"), Line(text.strip() or "Nothing.")]
    return screen.print_lines(lines)


def _only_paused(run: RunRecord) -> bool:
    return run.outcome == "paused" and not run.cost


def _summary(
    card: Card, runs: list[RunRecord], daemon_running: bool, now: datetime, columns: int
) -> Iterator[Line]:
    yield from wrapped(f"{card.ref}: {card.title}", columns, style="bold")
    yield Line()
    since = f"since {moment(card.since, now)} ({span(now - card.since)})"
    stalled = card.number and card.state in UNDER_WAY and not daemon_running
    is_to_build = card.stage in ("ready", "approved", "being built") and not card.pulls
    checked = f"({moment(card.last_check.at, now)})" if card.last_check else ""
    phase = f"{status.phase(card)} {since}, version {card.version}"
    is_settled = card.stage and not card.waits_for_answer
    answered = card.state is State.ANSWERED and not card.closed
    facts = [
        ("Stage", card.stage and f"{status.stage(card)}, version {card.delivered or card.version}"),
        ("Phase", "" if is_settled else phase),
        ("Now", str(status.waits_for(card, now))),
        ("Daemon", f"Not running. {status.START_DAEMON}" if stalled else ""),
        ("Cost", price(card.cost, unpriced(runs))),
        ("Issue", f"{card.url} (closed)" if card.closed else card.url),
        ("Folder", card.folder),
        ("Plan", card.plan_url),
        ("Plan", "None. To get one, comment `/ploomy plan` on the issue." if answered else ""),
        ("Tests", card.evidence),
        ("Check", f"{status.last_check(card)} {checked}"),
        *(("Pull", url) for url in card.pulls),
        ("Changed", ", ".join(card.stale_because or card.stale)),
        ("Hand off", f"ploomy handoff {card.ref}" if is_to_build else ""),
    ]
    for label, text in facts:
        yield from wrapped(text or "", columns, f"{label:<10}")


def _timeline(entries: list[Entry], now: datetime, columns: int) -> Iterator[Line]:
    yield Line()
    yield Line("Timeline", "bold")
    for entry in entries:
        if not entry.kind.startswith("run_"):
            yield from wrapped(describe(entry, now), columns, f"  {moment(entry.at, now)}  ")


def _runs(runs: list[RunRecord], now: datetime, columns: int) -> Iterator[Line]:
    if not runs:
        return
    yield Line()
    yield Line("Runs", "bold")
    # An outage leaves a try every few minutes. Those that cost nothing get one line in all.
    tries = {run.id: run for run in runs if _only_paused(run)}
    for number, run in enumerate((run for run in runs if run.id not in tries), start=1):
        lead = f"{number:>3}  {moment(run.started_at, now)}  "
        took = span(run.ended_at - run.started_at) if run.ended_at else ""
        cost = dollars(run.cost) if run.cost is not None else ""
        outcome = run.outcome or "not ended"
        facts = f"{run.task:<12} {run.agent:<7} {outcome:<11} {took:>4} {cost:>7}"
        yield Line(f"{lead}{facts}".rstrip())
        yield from wrapped(_used(run), columns, " " * len(lead), "dim")
        yield from wrapped(run.detail, columns, " " * len(lead), "red")
    if tries:
        latest = [*tries.values()][-1].detail
        yield from wrapped(
            f"{counted(len(tries), 'run')} only met a pause: {latest}", columns, "  "
        )


def _used(run: RunRecord) -> str:
    tokens = f"{run.input_tokens:,} tokens in, {run.output_tokens:,} out"
    return ", ".join(filter(None, [run.model, tokens if run.input_tokens else ""]))
