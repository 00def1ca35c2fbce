"""`ploomy cost`: where the money and the runs went."""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from ploomy.cli.views import screen
from ploomy.cli.views.screen import Line, fitted
from ploomy.cli.views.text import dollars, moment
from ploomy.clock import Clock
from ploomy.errors import PloomyError
from ploomy.model.usage import Unpriced, with_run
from ploomy.store.reader import Card, Reader, RunRecord

_HOURS = {"h": 1, "d": 24, "w": 168}


def print_cost(db_path: Path, since: str, by: str, as_json: bool) -> None:
    if by not in ("repo", "plan", "day"):
        raise PloomyError(f"Costs cannot be grouped by {by!r}.", "Use --by repo, plan or day.")
    reader, now = Reader(db_path), Clock().now()
    start = _start(since, now)
    cards = {card.key: card for card in reader.cards_with_runs_since(start)}
    # A run that only met a pause did no work.
    runs = [r for r in reader.runs_between(start, now + timedelta(1)) if r.outcome != "paused"]
    groups: dict[tuple[str, str], list[RunRecord]] = defaultdict(list)
    for run in runs:
        groups[_group(run, cards.get(run.plan_key), by)].append(run)
    rows = [{"name": name, "title": title, **_sum(each)} for (name, title), each in groups.items()]
    if by != "day":
        rows.sort(key=lambda row: (-row["cost"], -row["codex_tokens"]))
    if as_json:
        screen.print_json({"since": start.isoformat(), "by": by, "groups": rows, **_sum(runs)})
    elif not runs:
        screen.print_lines([Line(f"No agent has run since {moment(start, now)}.")])
    else:
        heading = {
            "name": f"Since {moment(start, now)}",
            "claude_runs": "Claude",
            "codex_runs": "Codex",
        }
        total = Line(_row({"name": "In all", **_sum(runs)}), "bold")
        note = Line("Runs of each. Cost is Claude's alone: Codex reports only tokens.", "dim")
        screen.print_lines(
            [Line(_row(heading), "bold"), *(Line(_row(r)) for r in rows), total, note]
        )


def unpriced(runs: list[RunRecord]) -> Unpriced:
    used: Unpriced = {}
    for run in runs:
        if run.outcome != "paused":
            used = with_run(used, run.agent, run.input_tokens + run.output_tokens)
    return used


def _start(since: str, now: datetime) -> datetime:
    if span := re.fullmatch(r"([0-9]{1,4}) ?([hdw])", since.strip().lower()):
        return now - timedelta(hours=int(span[1]) * _HOURS[span[2]])
    try:
        return datetime.fromisoformat(since.strip()).astimezone()
    except (ValueError, OverflowError):
        remedy = "Write 12h, 7d, 4w, or a date such as 2027-01-04."
        raise PloomyError(f"{since!r} is no length of time, and no date.", remedy) from None


def _group(run: RunRecord, card: Card | None, by: str) -> tuple[str, str]:
    if by == "day":
        return f"{run.started_at.astimezone():%F}", ""
    if card is None:
        return run.plan_key, ""
    return (card.repo, "") if by == "repo" else (card.ref, card.title)


def _sum(runs: list[RunRecord]) -> dict[str, Any]:
    return {
        "runs": len(runs),
        "claude_runs": sum(run.agent == "claude" for run in runs),
        "codex_runs": sum(run.agent == "codex" for run in runs),
        "codex_tokens": sum(r.input_tokens + r.output_tokens for r in runs if r.agent == "codex"),
        "input_tokens": sum(run.input_tokens for run in runs),
        "output_tokens": sum(run.output_tokens for run in runs),
        "cost": round(sum(run.cost or 0 for run in runs), 6),
    }


def _row(row: dict[str, Any]) -> str:
    if "cost" in row:
        cost = dollars(row["cost"]) if row["claude_runs"] else "-"
        tokens = f"{row['codex_tokens']:,}" if row["codex_runs"] else "-"
    else:
        cost, tokens = "Cost", "Tokens"
    facts = f" {row['claude_runs']:>7} {cost:>9} {row['codex_runs']:>6} {tokens:>11}"
    name = f"{row['name']}  {row.get('title', '')}"
    return fitted(name, max(min(screen.width(), 80) - len(facts), 20)) + facts
