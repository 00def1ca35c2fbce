"""A model's slips: "null" for no value, and a placeholder for words.

A slip with one reading is read so. For any other, the same rule is in the schema, which has
the answer sent back to its model, and in a validator. What is stored is held to none of them.
"""

import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field, ValidationInfo

T = TypeVar("T")

FROM_AGENT = "from an agent"  # the context in which an answer is validated


def _anything_but(*words: str) -> str:
    """For Python and for JavaScript, where a schema's pattern cannot be told to ignore case."""
    forms = dict.fromkeys(it for word in words for it in (word, word.capitalize(), word.upper()))
    padding = r"[\s.…<>()-]*"
    return f"^(?!{padding}(?:(?:{'|'.join(forms)}){padding})?$)"


# A file, a symbol or a step may well be called "TODO" or "test".
_NO_VALUE = ("null", "undefined", "n/a")
NAME = _anything_but(*_NO_VALUE)
WORDS = _anything_but(*_NO_VALUE, "none", "placeholder", "todo", "tbd", "test", "unchanged")
# Unlike prose, a replacement may be empty, or one short word.
NOT_NULL = "^(?!(?:null|undefined|placeholder|unchanged)$)"


def meets(pattern: str, text: str) -> bool:
    return bool(re.match(pattern, text))


def fresh(read: Callable[[T], T]) -> AfterValidator:
    """A validator for an agent's answer alone."""

    def validate(value: T, info: ValidationInfo) -> T:
        return read(value) if info.context == FROM_AGENT else value

    return AfterValidator(validate)


def in_schema(**rules: Any) -> Any:
    return Field(json_schema_extra=rules)


def _required(pattern: str) -> AfterValidator:
    def check(text: str) -> str:
        if not meets(pattern, text):
            raise ValueError("is a placeholder")
        return text

    return fresh(check)


def _some(items: tuple[T, ...]) -> tuple[T, ...]:
    if not items:
        raise ValueError("is empty")
    return items


def _each_that_meets(pattern: str) -> AfterValidator:
    return fresh(lambda items: tuple(each for each in items if meets(pattern, each)))


def _or_none(pattern: str) -> AfterValidator:
    def read(text: str | None) -> str | None:
        return text if text and meets(pattern, text) else None

    return fresh(read)


NOT_EMPTY = fresh(_some)
Words = Annotated[str, _required(WORDS), in_schema(pattern=WORDS)]
Name = Annotated[str, _required(NAME), in_schema(pattern=NAME)]
WordsOrBlank = Annotated[str, fresh(lambda text: text if meets(WORDS, text) else "")]
WordsOrNone = Annotated[str | None, _or_none(WORDS)]
NameOrNone = Annotated[str | None, _or_none(NAME)]
Lines = Annotated[tuple[str, ...], _each_that_meets(WORDS)]
Names = Annotated[tuple[str, ...], _each_that_meets(NAME)]
