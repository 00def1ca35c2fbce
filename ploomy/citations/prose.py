"""The paths that Markdown prose names, told from globs, placeholders, commands and code."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from markdown_it import MarkdownIt

from ploomy.citations.paths import Paths, extension, parents

# Blocks only: inline parsing would read `__init__.py` as bold.
_BLOCKS = MarkdownIt("commonmark").disable("inline")
_URL_OR_BOLD = re.compile(r"://\S+|\*\*(?![/.])")
_ESCAPE = re.compile(r"\\(?=[_\[\]()$])")
_CODE_SPAN = re.compile(r"`([^`]+)`")
# Thai, Chinese, Japanese and Korean put no space around a path, so only backticks can mark its end.
_UNSPACED_SCRIPT = re.compile(r"[^\x00-\u0dff\u1e00-\u1fff]")

_LETTER = r"\w\u0300-\u036f\u0900-\u0dff"  # `\w` lacks accents and vowel signs
_BRACKETED = r"(?<![\w\]])(?:\[\[[\w.=-]+\]\]|\[[\w.=-]+\])|(?<=[/ )])\([\w.$-]+\)"
_FIRST = rf"[{_LETTER}.@+-]++"
_NAME = rf"(?:[{_LETTER}.@+$-]|{_BRACKETED})++"
_PATH = re.compile(
    rf"(?<![{_LETTER}./@:~$%{{}}<>*\\+-])(?:\./)?+({_FIRST}(?:/{_NAME})++/?+)(?![*{{<\[%])"
)
_SPACED_PATH = re.compile(rf"(?:\./)?+({_FIRST}(?:(?:/| (?!-\S)){_NAME})++/?)(?::[\d:-]+)?")

_PLACEHOLDER = re.compile(r"(?<![\[(])\.\.\.|[\[$][A-Z0-9_]+\b|\[(?:\w-\w)+_?\]|\w\$[a-z]|\$$")
_PARAMETER = re.compile(r"[\[$]")
_WEB_ROUTE = re.compile(r"(?:^|/)(?:app|pages|routes)/.*\.(?:[jt]sx?|vue|svelte|astro|mdx)$")


def missing_paths(texts: Iterable[str], real: Paths, planned: Paths) -> Iterator[str]:
    """Paths that look like this repository's own, and are neither real nor planned.

    A false alarm costs a paid run, so a path must start at a real top-level folder, and end
    in a slash or in an extension that the repository uses.
    """
    found = (path for text in texts for path in _written_paths(text, real, planned))
    for written in dict.fromkeys(found):
        path = written.rstrip("/")
        if _is_known(path, real, planned) or _PLACEHOLDER.search(path):
            continue
        is_ours = _looks_like_ours(written, real) and not _is_pattern(path, real)
        if is_ours or real.in_submodule(path):
            yield path


def _is_known(path: str, *among: Paths) -> bool:
    spellings = {path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path)}
    return any(paths.holds_or_ends_with(each) for paths in among for each in spellings)


def _looks_like_ours(written: str, real: Paths) -> bool:
    return (
        written.partition("/")[0] in real.folders
        and (written.endswith("/") or extension(written) in real.extensions)
        # "src/a.py/b.py" offers two files.
        and not any(parent in real.files for parent in parents(written))
    )


def _is_pattern(path: str, real: Paths) -> bool:
    """`[id]` and `$id` are names among a web app's routes, and blanks to fill in elsewhere."""
    if not (sign := _PARAMETER.search(path)):
        return False
    top = path.partition("/")[0] + "/"
    beside = [file for file in real.files if file.startswith(top)]
    is_name = _WEB_ROUTE.search(path) or any(sign[0] in file for file in beside)
    return not is_name or any(fnmatchcase(file, path) for file in beside)


def _written_paths(text: str, real: Paths, planned: Paths) -> Iterator[str]:
    for block in _BLOCKS.parse(text) if "/" in text else ():
        if block.type != "inline":
            continue
        prose = _URL_OR_BOLD.sub(" ", _ESCAPE.sub("", block.content))
        for number, part in enumerate(_CODE_SPAN.split(prose)):
            is_code = number % 2
            if is_code and (whole := _path_with_spaces(part, real, planned)):
                yield whole
            else:
                words = part if is_code else _UNSPACED_SCRIPT.sub(" ", part)
                yield from (path.rstrip(".") for path in _PATH.findall(words))


def _path_with_spaces(code: str, real: Paths, planned: Paths) -> str | None:
    """The code as one path, unless it reads as a command or as a list of paths."""
    if " " not in code or not (found := _SPACED_PATH.fullmatch(code)):
        return None
    path = found[1]
    if path.rstrip("/") in real or path.rstrip("/") in planned:
        return path
    first, *rest = path.split(" ")
    is_command = extension(first) or _is_known(first, real, planned)
    is_list = any("/" in word and word.partition("/")[0] in real.folders for word in rest)
    return path if _looks_like_ours(path, real) and not (is_command or is_list) else None
