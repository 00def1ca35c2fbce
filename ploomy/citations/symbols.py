"""Finding a named symbol in a file of any language."""

import re
from difflib import get_close_matches
from itertools import islice

MAX_SEARCHED_BYTES = 5_000_000

_KEYWORD = re.compile(
    r"(?:\b(?:def|class|function\*?|func|fn|fun|sub|struct|enum|interface|trait|type|module"
    r"|namespace|object|record|protocol|const|let|var|val|define|table)|\bfunc \([^)]*\))"
    r"\s+(?:self\.)?$",
    re.IGNORECASE,
)
_COMMENT_OR_IMPORT = re.compile(r"\s*(?:#(?!define)|//|/?\*|--|import\b|from\b|use\b)")
_MODIFIERS = re.compile(r"(?!.*\b(?:return|await|new|if|while|yield)\b)[\w\s<>\[\],*&:]*")
_SIGNATURE = re.compile(r"\(.*\)[^;()]*\{")
_ASSIGNMENT = re.compile(r"""["']?\s*(?::|=(?!=))""")
_QUALIFIER = re.compile(r"::|->|[.#]")
_WORD = re.compile(r"[\w$]+")
_RESERVED = re.compile(r"if|for|while|switch|catch|else|try|with|function|func|default|case")
# `exports.run =`, and `int run(void)` with its brace on the next line.
_OTHER_DEFINITION = re.compile(
    r"(?:[\w$]++\.)++([\w$]++) *+=(?!=)"
    r"|(?!.*\b(?:return|await|new|if|while|yield|assert|raise|throw|with|for|else|elif)\b)"
    r"(?:[\w<>\[\],*&:]++ ++)++[*&]*+(?:\w++::)*+(\w++)\([^;]*+$"
)
_MAX_OCCURRENCES = 500
_CONTEXT = 200


def symbol_line(symbol: str, text: str) -> int | None:
    """The line that defines the symbol, else the first that names it as a whole word."""
    name = _name(symbol)
    at = _find_member(_QUALIFIER.split(name), text)
    if at is None:
        at = _find(name, text, 0)
    return None if at is None else text.count("\n", 0, at) + 1


def defined_on(line: str) -> str | None:
    """The name that this line defines, since a plan's file shows only the line of a symbol."""
    line = line[:_CONTEXT]
    words = (each for each in _WORD.finditer(line) if not _RESERVED.fullmatch(each[0]))
    best = min(words, key=_unlike_a_definition, default=None)
    if best and _unlike_a_definition(best) < 2:
        return best[0]
    if other := _OTHER_DEFINITION.match(line):
        return other[1] or other[2]
    return best[0] if best and _unlike_a_definition(best) == 2 else None


def is_declaration(line: str, name: str) -> bool:
    """Whether the line defines it as a function or a type is defined, and not by assigning it."""
    return not _ASSIGNMENT.match(line.partition(name)[2])


def nearest_symbols(symbol: str, text: str) -> tuple[str, ...]:
    name = _QUALIFIER.split(_name(symbol))[-1]
    start, end = name[:3].lower(), name[-3:].lower()
    words = set(re.findall(r"\w+", text))
    alike = [word for word in words if word[:3].lower() == start or word[-3:].lower() == end]
    alike.sort(key=lambda word: (abs(len(word) - len(name)), word))
    return tuple(get_close_matches(name, alike[:50]))


def _name(symbol: str) -> str:
    """`run(x)` and `def run` both name `run`."""
    name = re.sub(r"(?<=\w)\(.*\)$", "", symbol)
    return re.sub(r"^(?:async )?(?:def|class|function|func|fn) ", "", name)


def _find_member(parts: list[str], text: str) -> int | None:
    """For `Class.method`, the method that follows the class, else one before it."""
    at = 0
    for part in parts:
        found = _find(part, text, at)
        if found is None and at:
            found = _find(part, text, 0)
        if found is None:
            return None
        at = found
    return at


def _find(word: str, text: str, start: int) -> int | None:
    if not word:
        return None
    # The word comes first in the pattern, which lets the search skip ahead to it.
    pattern = escaped = re.escape(word)
    if re.match(r"\w", word[0]):
        pattern += rf"(?<!\w{escaped})"
    if re.match(r"\w", word[-1]):
        pattern += r"(?!\w)"
    found = islice(re.compile(pattern).finditer(text, start), _MAX_OCCURRENCES)
    best = min(found, key=_unlike_a_definition, default=None)
    return best.start() if best else None


def _unlike_a_definition(found: re.Match[str]) -> int:
    before = found.string[max(0, found.start() - _CONTEXT) : found.start()].rpartition("\n")[2]
    after = found.string[found.end() : found.end() + _CONTEXT].partition("\n")[0]
    if _COMMENT_OR_IMPORT.match(before):
        return 4
    if _KEYWORD.search(before):
        return 0
    if _MODIFIERS.fullmatch(before) and _SIGNATURE.match(after):
        return 1
    if _MODIFIERS.fullmatch(before) and _ASSIGNMENT.match(after):
        return 2
    return 3
