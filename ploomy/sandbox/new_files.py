"""Which of the files that a model has written are taken from its copy."""

import re
from collections.abc import Iterable
from pathlib import Path

MAX_FILES = 20
MAX_BYTES = 200_000

_PLAIN_PATH = re.compile(r"[\w+][\w.+/-]{0,199}", re.ASCII)
# Left by running the code, and not worth a word to the writer.
_LITTER = re.compile(r"(?:^|/)(?:__pycache__|node_modules|\.\w+_cache|\.hypothesis|\.coverage)\b")
_OF_A_TEST = re.compile(
    r"(?i:(?:^|[/_.-])(?:tests?|specs?|testing|testdata|e2e|fixtures?)(?:[/_.-]|$))|(?:Tests?|Spec)\."
)
# Letter case is ignored, as it is by the file system of a Mac.
_LOADS_ITSELF = re.compile(
    r"(?ix)(?:^|/)(?: \. | __mocks__/ | node_modules/ | site-packages/ | (?:spec|test)/support/ )"
    r"|(?:^|/)(?: conftest\.py | (?:site|user)customize\.py | __(?:init|main)__\.py"
    r" | setup\.(?:py|cfg) | noxfile\.py | (?:pytest|tox)\.(?:ini|toml) | (?:pyproject|uv)\.toml"
    r" | package\.json | [jt]sconfig[^/]*\.json | setup_?tests\.\w+ | bunfig\.toml | deno\.jsonc?"
    r" | cargo\.toml | build\.rs | go\.(?:mod|work) | (?:spec|rails|test)_helper\.\w+"
    r" | (?:gnu)?makefile | (?:just|jenkins|docker|gem|rake)file | phpunit\.xml[^/]* | codeowners"
    r" | (?:agents|claude|gemini|skill|contributing)(?:\.\w+)?\.md | azure-pipelines[^/]* )$"
    r"| \.(?:config|conf|setup|workspace)\.\w+$ | \.pth$"
)
_NOT_TEXT = re.compile(r"[\0-\x08\x0b\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class _Refused(Exception):
    pass


def take(code: Path, paths: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Each file's text, and why each of the others is refused. `code` has no link in its path."""
    files: dict[str, str] = {}
    refused: dict[str, str] = {}
    room = MAX_BYTES
    for path in sorted(each for each in paths if not _LITTER.search(each)):
        try:
            files[path] = _read(code, path, room if len(files) < MAX_FILES else 0)
            room -= len(files[path].encode())
        except _Refused as why:
            if len(refused) < MAX_FILES:
                refused[ascii(path)[1:-1][:200]] = str(why)
    return files, refused


def _read(code: Path, path: str, room: int) -> str:
    file = code / path
    if _LOADS_ITSELF.search(path):
        raise _Refused("a tool would load it by itself")
    if not (_PLAIN_PATH.fullmatch(path) and _OF_A_TEST.search(path)):
        raise _Refused("its path is not a plain one with `test` or `spec` in it")
    try:
        if file.is_symlink() or file.resolve() != file or not file.is_file():
            raise _Refused("it is not a plain file")
        if file.stat().st_size > room:
            raise _Refused(f"it is past the limit of {MAX_FILES} files and {MAX_BYTES:,} bytes")
        text = file.read_text("utf-8-sig")
    except (OSError, UnicodeError):
        raise _Refused("it is not UTF-8 text") from None
    if not text or _NOT_TEXT.search(text):
        raise _Refused("it is empty, or holds control characters")
    return text.removesuffix("\n") + "\n"
