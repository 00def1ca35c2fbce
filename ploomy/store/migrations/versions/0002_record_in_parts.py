"""Plan records go from format 1, which was flat, to format 2."""

import hashlib
import json
from contextlib import suppress
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

Record = dict[str, Any]


def upgrade() -> None:
    op.create_table(
        "set_aside",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("at", sa.DateTime, nullable=False),
        sa.Column("key", sa.String, nullable=False),
        sa.Column("repo", sa.String, nullable=False),
        sa.Column("number", sa.Integer),
        sa.Column("record", sa.String, nullable=False),
    )
    op.add_column("requests", sa.Column("words", sa.String))
    db = op.get_bind()
    for key, record in db.exec_driver_sql("SELECT key, CAST(record AS BLOB) FROM plans").all():
        with suppress(ValueError, LookupError, TypeError):  # a damaged record stays as it is
            changed = json.dumps(_plan(json.loads(record)))
            db.exec_driver_sql("UPDATE plans SET record = ? WHERE key = ?", (changed, key))


def _plan(old: Record) -> Record:
    asks = [{"kind": "explaining", "request": each} for each in old["asks"]]
    run, asker = old["run"], old["asked_again_by"]
    if run:
        job = {"kind": run["task"]}
        run |= {"job": asks[0] if run["task"] == "explaining" and asks else job}
    origin = "repo_id number issue_id repo repo_url url folder title author_can_write closed"
    return _only(old, "key state since hold failure cancelled_because total_cost") | {
        "format": 2,
        "origin": _only(old, origin),
        "person": "retrying" if old["insisting"] else "waiting" if old["urgent"] else "away",
        "inbox": _only(old, "labelling obeyed rounds revisions")
        | {
            "frozen": old["context"],
            "asked_again": asker and {"by": asker, "at": old["since"]},
            "jobs": asks,
            "settled": old["stamp"] or None,
        },
        "work": _work(old["work"], old["failures"]),
        "runs": [run] if run else [],
        "outbox": _outbox(old),
        "delivery": old["delivery"] and _delivery(old["delivery"], old["work"]),
    }


def _work(old: Record, failures: int) -> Record:
    session = old["session"]
    written = {name: old[name] for name in ("draft", "final") if old[name]}
    return _only(old, "version branch commit published spent") | {
        **{name: each | {"draft": _draft(each["draft"])} for name, each in written.items()},
        "changes": [*written.values()][-1]["draft"]["changes"] if written else [],
        "cases": [] if written else None,
        "review": old["review"] and old["review"] | {"version": old["version"]},
        "order": _only(old, "needs_label changes")
        | {"by": old["requester"], "at": old["asked_at"]},
        "given": _only(old, "materials previous heard left_out"),
        "sessions": {"planner": {"id": session[0], "commit": session[1]}} if session else {},
        "questions": "none" if old["no_questions"] else "after review" if old["ready"] else "any",
        "document": old["document"] or "",
        "tries": _only(old, "forgiven replies") | {"failures": failures},
    }


def _delivery(old: Record, work: Record) -> Record:
    review = work["version"] == old["version"] and work["review"]
    return old | {
        "draft": old["draft"] and _draft(old["draft"]),
        "reviews": [review | {"version": old["version"]}] if review else [],
    }


def _draft(old: Record) -> Record:
    """Format 1 listed the planner's own choices as decisions, so none is known to be a person's."""
    return old | {"decisions": [], "assumptions": old["decisions"] + old["assumptions"]}


def _outbox(old: Record) -> Record:
    document, published = old["work"]["document"], old["work"]["published"]
    sent = {key: {"id": it["comment_id"], "times": it["times"]} for key, it in old["sent"].items()}
    for text in filter(None, [(old["delivery"] or {}).get("text"), published and document]):
        sent[_file_key(text)] = {"id": 0}
    due = old["outbox"] + [
        {"key": f"reaction-{each}", "kind": "reaction", "comments": [each]}
        for each in old["reactions"]
    ]
    if document and not published and old["state"] != "CANCELLED":
        due.append({"key": _file_key(document), "kind": "file", "text": document})
    return {"due": due, "sent": sent, "unconfirmed": old["unconfirmed"]}


def _file_key(text: str) -> str:
    return f"file-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}"


def _only(record: Record, names: str) -> Record:
    return {name: record[name] for name in names.split()}
