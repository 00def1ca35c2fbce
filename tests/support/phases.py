"""The phase that a schema asks for, and a small valid answer for each."""

DRAFT = {
    "summary": "Let `greet` take the name of the person to greet.",
    "plan": "`greet` in `app.py` always says hello to the world. Give it a `name` parameter.",
    "files": [{"path": "app.py", "action": "modify", "symbol": "greet", "why": "Take a name."}],
    "steps": [
        {
            "title": "Add the parameter",
            "detail": "Add `name` to `greet`, with the present greeting as its default.",
            "paths": ["app.py"],
            "check": "Calling `greet` with a name greets that name.",
        }
    ],
    "assumptions": [],
    "risks": [],
    "out_of_scope": [],
}
DEFAULT_ANSWERS = {
    "questions": {"questions": []},
    "draft": DRAFT,
    "review": {"findings": []},
    "final": DRAFT | {"triage": [], "questions": []},
    "explain": {"answer": "The default keeps present callers working."},
}
TELLING_FIELDS = {
    "triage": "final",
    "plan": "draft",
    "findings": "review",
    "questions": "questions",
    "answer": "explain",
}


def phase_of(schema):
    return next(phase for field, phase in TELLING_FIELDS.items() if field in schema["properties"])
