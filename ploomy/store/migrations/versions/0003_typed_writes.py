"""The third release's changes to the tables and to the plan records."""

import json
import re
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Record = dict[str, Any]


def upgrade() -> None:
    _move_terminal_jobs()  # first, since it reads records of format 2
    _type_the_writes()
    op.execute("""
        UPDATE plans
        SET card = json_set(card, '$.delivered', json_extract(record, '$.delivery.version'))
        WHERE json_valid(record) AND json_valid(card)""")
    _give_cards_a_stage()
    op.create_table(
        "reservations",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("usd", sa.Float, nullable=False),
    )
    # It starts empty, since earlier plans do not say who decided.
    op.create_table(
        "choices",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("repo_id", sa.Integer, nullable=False, index=True),
        sa.Column("plan_key", sa.String, nullable=False, index=True),
        sa.Column("text", sa.String, nullable=False),
    )


def _give_cards_a_stage() -> None:
    """Why an issue was closed was not stored, and "completed" is GitHub's default."""
    op.execute("""
        UPDATE plans SET card = json_set(card, '$.stage', CASE
            WHEN state NOT IN ('DONE', 'ANSWERED', 'CANCELLED')
                OR json_extract(record, '$.delivery') IS NULL THEN NULL
            WHEN json_extract(card, '$.closed') OR EXISTS (
                SELECT 1 FROM json_each(record, '$.delivery.pulls')
                WHERE json_extract(value, '$.merged')) THEN 'shipped'
            WHEN json_extract(record, '$.delivery.acted_on') OR json_array_length(card, '$.pulls')
                OR json_extract(card, '$.steps') NOT NULL
                OR json_extract(record, '$.delivery.checkups') != '{}' THEN 'being built'
            WHEN json_extract(card, '$.approval') NOT NULL THEN 'approved'
            ELSE 'ready' END)
        WHERE json_valid(record) AND json_valid(card)""")


def _move_terminal_jobs() -> None:
    """A terminal's `ask` and `check` leave the plan records for a table of their own."""
    op.create_table(
        "job_runs",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("fingerprint", sa.String, nullable=False),
        sa.Column("pending", sa.String),
        sa.Column("session", sa.String),
        sa.Column("answer", sa.String),
    )
    db = op.get_bind()
    query = "SELECT key, CAST(record AS BLOB) FROM plans WHERE number IS NULL"
    for key, record in db.exec_driver_sql(query).all():
        with suppress(ValueError, LookupError, TypeError):  # a damaged record has nothing to move
            move = _move_from_copy if key.startswith("aside-") else _move_from_terminal_plan
            move(db, key, json.loads(record))
    # The copy of a GitHub plan that these jobs were run on had that plan's key, after "aside-".
    db.exec_driver_sql("""
        UPDATE plans SET
            record = json_set(record, '$.total_cost', json_extract(record, '$.total_cost') + (
                SELECT total(cost) FROM runs WHERE plan_key = 'aside-' || key)),
            card = json_set(card, '$.cost', json_extract(card, '$.cost') + (
                SELECT total(cost) FROM runs WHERE plan_key = 'aside-' || key))
        WHERE 'aside-' || key IN (SELECT plan_key FROM runs)
            AND json_valid(record) AND json_valid(card)""")
    db.exec_driver_sql("""
        UPDATE journal SET plan_key = substr(plan_key, 7), card = coalesce(
            (SELECT card FROM journal AS own WHERE own.plan_key = substr(journal.plan_key, 7)
                AND own.id < journal.id ORDER BY own.id DESC LIMIT 1),
            json_set(card, '$.key', substr(plan_key, 7)))
        WHERE plan_key GLOB 'aside-*'""")
    db.exec_driver_sql(
        "UPDATE runs SET plan_key = substr(plan_key, 7) WHERE plan_key GLOB 'aside-*'"
    )
    db.exec_driver_sql("DELETE FROM plans WHERE key GLOB 'aside-*'")


def _move_from_copy(db: sa.Connection, key: str, plan: dict[str, Any]) -> None:
    """The runs that counted towards the cap of the copy's version go on counting."""
    _keep_pending(db, plan["runs"])
    db.exec_driver_sql(
        """
        INSERT INTO job_runs (id, version, fingerprint)
        SELECT id, ?, '' FROM runs WHERE plan_key = ? AND outcome != 'paused'
        ORDER BY started_at DESC LIMIT ?""",
        (plan["work"]["version"], key, plan["work"]["spent"]["runs"]),
    )


def _move_from_terminal_plan(db: sa.Connection, key: str, plan: dict[str, Any]) -> None:
    """Only a command that was killed has left a job here."""
    if not plan["inbox"]["jobs"]:
        return
    _keep_pending(db, [run for run in plan["runs"] if run["job"].get("request")])
    runs = [run for run in plan["runs"] if not run["job"].get("request")]
    plan |= {"runs": runs, "hold": None, "inbox": plan["inbox"] | {"jobs": []}}
    db.exec_driver_sql(
        """
        UPDATE plans SET record = ?, card = json_set(card, '$.hold', NULL),
            busy = ? OR state NOT IN ('DONE', 'ANSWERED', 'CANCELLED')
        WHERE key = ? AND json_valid(card)""",
        (json.dumps(plan), bool(runs or plan["outbox"]["due"]), key),
    )


def _keep_pending(db: sa.Connection, runs: list[dict[str, Any]]) -> None:
    for run in runs:
        db.exec_driver_sql(
            "INSERT INTO job_runs (id, version, fingerprint, pending) VALUES (?, ?, '', ?)",
            (run["id"], run["version"], json.dumps(run)),
        )


def _type_the_writes() -> None:
    """Plan records go from format 2 to format 3."""
    db = op.get_bind()
    for key, record in db.exec_driver_sql("SELECT key, CAST(record AS BLOB) FROM plans").all():
        with suppress(ValueError, LookupError, TypeError):  # a damaged record stays as it is
            changed = json.dumps(_plan(json.loads(record)))
            db.exec_driver_sql("UPDATE plans SET record = ? WHERE key = ?", (changed, key))


def _plan(plan: Record) -> Record:
    inbox, work, outbox = plan["inbox"], plan["work"], plan["outbox"]
    jobs = [*inbox.get("jobs", ()), *(run["job"] for run in plan["runs"]), *inbox.get("acts", ())]
    requests = [*work["order"]["changes"], *inbox["revisions"], *(it.get("request") for it in jobs)]
    for request in filter(None, requests):
        request["comment"] = _comment(request["key"])
    for each in inbox["rounds"]:
        each["count"] = len(re.findall(r"(?m)^[-*] \[[ xX]\] \*\*\dA\*\*", each["text"]))
    files = [each["text"] for each in outbox["due"] if each["kind"] == "file"]
    if not work["published"]:
        work["document"] = files[-1] if files else ""
    steps = [
        key for key in (*outbox["sent"], *(it["key"] for it in outbox["due"])) if _is_step(key)
    ]
    in_doubt = outbox["unconfirmed"]
    plan["outbox"] = {
        # The file and the labels now follow from the plan, and are not queued.
        "due": [_write(it, steps) for it in outbox["due"] if it["kind"] not in ("file", "unlabel")],
        "sent": {key: it for key, it in outbox["sent"].items() if not key.startswith("file-")},
        "committed": [key[5:] for key in outbox["sent"] if key.startswith("file-")],
        "attempts": {in_doubt[0]: {"at": in_doubt[1]}} if in_doubt else {},
    }
    _name_the_role(plan)
    return plan | {"format": 3}


def _name_the_role(plan: Record) -> None:
    """The reviewer was always Codex, and fields were named after it."""
    work, reviews = plan["work"], (plan.get("delivery") or {}).get("reviews", ())
    for each in filter(None, (*plan["runs"], work.get("review"), *reviews)):
        each["stand_in_reason"] = each.pop("why_not_codex", "")
    if tries := work.get("tries"):
        tries["reviewer"] = tries.pop("codex", None)


def _comment(key: str) -> int | None:
    """A command's key began with the id of its comment, or with 0."""
    start = key.partition("-")[0]
    return (int(start) or None) if start.isdecimal() else None


def _is_step(key: str) -> bool:
    return key.startswith("step-")


def _write(old: Record, steps: list[str]) -> Record:
    key, kind, text = old["key"], old["kind"], old.get("text", "")
    title, _, body = text.partition("\n")
    fields: Record = {"text": text}
    match kind:
        case "reply":
            fields = _reply(text)
        case "reaction":
            fields = {"comment": old["comments"][0]}
        case "secret":
            fields = {"kinds": text}
        case "pull":
            fields = {"reply_key": key.replace("pull-", "reply-", 1)}
        case "checkup":
            command = _comment(key.removeprefix("answer-")) or 0
            fields = {"checkup": json.loads(text), "command": command}
        case "step":
            fields = {"title": title, "text": body}
        case "split":
            fields = {"steps": sorted(set(steps), key=lambda step: int(step[5:]))}
    return {"key": key, "kind": kind} | fields


def _reply(text: str) -> Record:
    name, _, rest = text.partition(" ")
    match name:
        case "meant":
            return {"kind": "mistyped", "verb": rest}
        case "review":
            return {"kind": "review_link", "pull": int(rest)}
        case "which":
            return {"kind": "which_pull", "pulls": [int(each) for each in rest.split()]}
        case "refused":
            return {"kind": "refusal", "reason": rest}
    return {"reason": text}
