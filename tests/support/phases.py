"""The phase that a schema asks for, and a small valid answer for each."""

DRAFT = {
    "title": "Greet by name",
    "summary": "Let `greet` take the name of the person to greet.",
    "plan": "`greet` in `app.py` always says hello to the world. Give it a `name` parameter.",
    "files": [{"path": "app.py", "action": "modify", "symbol": "greet"}],
    "steps": [
        {
            "title": "Add the parameter",
            "detail": "Add `name` to `greet`, with the present greeting as its default.",
            "paths": ["app.py"],
            "check": "Calling `greet` with a name greets that name.",
        }
    ],
    "behaviour": [{"situation": '`greet("Ada")`', "today": "An error", "after": "Greets Ada"}],
    "assumptions": [],
    "alternatives": [],
    "decisions": [],
    "authors_choices": [],
    "risks": [],
    "out_of_scope": [],
}
UNCHANGED = {"edits": []}
DEFAULT_ANSWERS = {
    "questions": {"outcome": "plan", "questions": []},
    "draft": DRAFT,
    "cases": {"cases": ["`greet()` with no name still says hello."]},
    "tests": {"cases": ["`greet` takes a name."], "tests": []},
    "align": {"tests": [], "request": "fault", "cannot_run": ""},
    "review": {"findings": [], "unverified": [], "could_read_code": True},
    "repair": UNCHANGED,
    "revise": UNCHANGED | {"changes": [], "replies": []},
    "final": UNCHANGED | {"triage": [], "questions": []},
    "explain": {"answer": "The default keeps present callers working."},
    "check": {
        "step_verdicts": [{"step": 1, "verdict": "done", "evidence": "`greet` takes a name."}],
        "untested_rows": [],
        "unplanned_changes": [],
    },
}
TELLING_FIELDS = {
    "step_verdicts": "check",
    "triage": "final",
    "changes": "revise",
    "edits": "repair",
    "plan": "draft",
    "cases": "cases",
    "findings": "review",
    "questions": "questions",
    "answer": "explain",
}


def edits(*pairs):
    """The part of an answer that makes each (find, replace)."""
    return {"edits": [{"find": a, "replace": b, "everywhere": False} for a, b in pairs]}


def new_summary(summary):
    return edits((DRAFT["summary"], summary))


def phase_of(schema):
    if "tests" in schema["properties"]:
        return "tests" if "cases" in schema["properties"] else "align"
    return next(phase for field, phase in TELLING_FIELDS.items() if field in schema["properties"])
