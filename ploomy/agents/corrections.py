"""Sends an answer's slips back to its model, for a CLI that checks no answer itself."""

import json
from collections.abc import Iterable, Iterator

from pydantic import ValidationError

from ploomy.agents.schema import whole_schema
from ploomy.model.answers import Answer

MOST_SLIPS = 20
_BROKEN_RULES = {
    "pattern": "is a placeholder",
    "minLength": "is empty",
    "minItems": "is empty",
    "maxItems": "has more than {} entries",
}


def correction_for(text: str, answer_type: type[Answer]) -> str | None:
    """The prompt that asks for this answer again, or None if it has no slip."""
    slips = dict(_slips(text, answer_type))
    if not slips:
        return None
    listed = "\n".join(f"- {place}: {slips[place]}" for place in [*slips][:MOST_SLIPS])
    return (
        f"Your answer could not be used:\n\n{listed}\n\n"
        "Give the whole answer again, through the structured output, with that corrected. "
        'Write real words, never a placeholder such as "null" or "TODO". '
        "The task and its ground rules still hold.\n"
    )


def _slips(text: str, answer_type: type[Answer]) -> Iterator[tuple[str, str]]:
    # Imported here because it is slow to load, and most commands never need it.
    from jsonschema import Draft202012Validator

    try:
        answer_type.from_agent(text)
    except ValidationError as refusal:
        for error in refusal.errors():
            yield _place(error["loc"]), error["msg"].removeprefix("Value error, ")
            if error["type"] == "json_invalid":
                return
    for broken in Draft202012Validator(whole_schema(answer_type)).iter_errors(json.loads(text)):
        if words := _BROKEN_RULES.get(str(broken.validator)):
            yield _place(broken.absolute_path), words.format(broken.validator_value)


def _place(path: Iterable[int | str]) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "answer" + "".join(steps)
