"""Applies a planner's edits to its plan, so that the rest stays word for word."""

from typing import Any

from pydantic import ValidationError

from ploomy.model.answers import Draft, Edits, PlanStep, Replacement

_EXACT = ("action", "path", "paths", "symbol", "why")


def edited(draft: Draft, answer: Edits) -> tuple[Draft, tuple[Replacement, ...]]:
    """The new draft, and the edits whose text does not occur exactly once in it."""
    given = {name: getattr(answer, name) for name in Draft.model_fields}
    changed = Draft.model_validate(
        dict(draft) | {name: new for name, new in given.items() if new not in (None, "")}
    )
    dropped = {file.path for file in draft.files} - {file.path for file in changed.files}
    if answer.steps is None:
        changed = changed.but(steps=tuple(_without(step, dropped) for step in changed.steps))
    unapplied = []
    for edit in answer.edits:
        if result := _applied(changed, edit):
            changed = result
        else:
            unapplied.append(edit)
    return changed, tuple(unapplied)


def _without(step: PlanStep, paths: set[str]) -> PlanStep:
    return step.but(paths=tuple(path for path in step.paths if path not in paths))


def _applied(draft: Draft, edit: Replacement) -> Draft | None:
    """A path or a symbol that is given whole is replaced wherever the plan cites it."""
    cited = {name for file in draft.files for name in (file.path, file.symbol)}
    found = 0

    def rewrite(value: Any, field: str) -> Any:
        nonlocal found
        if isinstance(value, dict):
            return {name: rewrite(each, name) for name, each in value.items()}
        if isinstance(value, tuple):
            return [rewrite(each, field) for each in value]
        if not isinstance(value, str) or field in _EXACT:
            return edit.replace if value == edit.find and field != "action" else value
        found += value.count(edit.find)
        return value.replace(edit.find, edit.replace) if found == 1 else value

    fields = rewrite(draft.model_dump(), "") if edit.find else {}
    if found != 1 and not (found == 0 and edit.find in cited):
        return None
    try:
        return Draft.model_validate(fields)
    except ValidationError:  # it emptied a title or the summary
        return None
