"""Plan records go from format 1, which was flat, to format 2. The tables stay as they are."""

import hashlib
import json
from contextlib import suppress
from typing import Any

from alembic import op

revision = "0002"
down_revision = "0001"

Record = dict[str, Any]


def upgrade() -> None:
    db = op.get_bind()
    for key, record in db.exec_driver_sql("SELECT key, record FROM plans").all():
        with suppress(ValueError, KeyError, TypeError):  # a damaged record stays as it is
            changed = json.dumps(_plan(json.loads(record)))
            db.exec_driver_sql("UPDATE plans SET record = ? WHERE key = ?", (changed, key))


def _plan(old: Record) -> Record:
    asks = [{"kind": "explaining", "request": each} for each in old["asks"]]
    run, asker = old["run"], old["asked_again_by"]
    if run:
        job = {"kind": run["task"], "repair": run["repair"]}
        run |= {"job": asks[0] if run["task"] == "explaining" and asks else job}
    origin = "repo_id number issue_id repo repo_url url folder title author_can_write closed"
    return _only(old, "key state since hold failure cancelled_because delivery total_cost") | {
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
    }


def _work(old: Record, failures: int) -> Record:
    session = old["session"]
    return _only(old, "version branch commit draft review final published spent") | {
        "order": _only(old, "needs_label changes")
        | {"by": old["requester"], "at": old["asked_at"]},
        "given": _only(old, "materials previous heard left_out"),
        "sessions": {"planner": {"id": session[0], "commit": session[1]}} if session else {},
        "questions": "none" if old["no_questions"] else "after review" if old["ready"] else "any",
        "document": old["document"] or "",
        "tries": _only(old, "forgiven replies") | {"failures": failures},
    }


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
