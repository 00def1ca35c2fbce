"""Reads a repository's own preferences from `.github/ploomy.toml`."""

import re
import tomllib
from collections.abc import Collection
from difflib import get_close_matches

from pydantic import ValidationError

from ploomy.model.pauses import Hold
from ploomy.model.repo_config import MAX_INSTRUCTIONS, MAX_SETUP, RepoConfig
from ploomy.model.values import Value

CONFIG_PATH = ".github/ploomy.toml"
MAX_BYTES = 65_536
# Where it may have been put by mistake, besides the top of the repository.
NEAR_FOLDERS = (".github", ".Github", ".GitHub", "github", ".ploomy")

_SETTINGS_FILE = re.compile(
    r"(?i)\.?(\w+?)(?:[._-]config)?(\.(?:toml?|tml|ya?ml|json|ini))(\.txt)? ?"
)
_CURLY_QUOTE = re.compile("[\u2018-\u201e\u00ab\u00bb]")


class Mistake(Value):
    line: int | None
    key: str | None
    problem: str

    def hold(self) -> Hold:
        line = f", line {self.line}" if self.line else ""
        key = f", key `{self.key}`" if self.key else ""
        cause = f"There is a mistake in `{CONFIG_PATH}`{line}{key}."
        return Hold.for_maintainers("config", cause, self.problem)


_EXPECTED = {
    "app": 'the name of your App in quotes, as in its address, such as "acme-ploomy"',
    "instructions": f"text in quotes, of up to {MAX_INSTRUCTIONS:,} characters",
    "base_branch": 'a branch name in quotes, such as "develop"',
    "language": 'the name of a language in quotes, such as "Italian", of up to 40 characters',
    "setup": f'a command in quotes, such as "uv sync", of up to {MAX_SETUP:,} characters',
    "question_rounds": "0, 1, 2 or 3, without quotes",
    "max_plan_usd": "a number of dollars above 0 without quotes, such as 10 or 7.50",
}


def read_config(content: bytes) -> RepoConfig | Mistake:
    """The preferences, or the first mistake in the file."""
    if len(content) > MAX_BYTES:
        return _in_the_file(f"The file is over {MAX_BYTES // 1024} KiB. Shorten it.")
    try:
        text = content.decode("utf-8-sig")
        table = tomllib.loads(text)
        return RepoConfig.model_validate(table, strict=True)
    except UnicodeDecodeError:
        return _in_the_file("The file is not UTF-8 text. Save it as UTF-8.")
    except tomllib.TOMLDecodeError as error:
        return _syntax_mistake(text, str(error))
    except ValidationError as error:
        wrong = {problem["loc"][0] for problem in error.errors()}
        key = next(key for key in table if key in wrong)
        problem = _problem(key, is_section=isinstance(table[key], dict))
        return Mistake(line=_line_of(key, text), key=key[:80], problem=problem)
    except (RecursionError, ValueError):
        return _in_the_file("A value is too long or too deeply nested to read. Remove it.")


def misnamed(paths: Collection[str]) -> Mistake | None:
    """Whether one of these files, at the top or in NEAR_FOLDERS, was meant to be ours."""
    for path in () if CONFIG_PATH in paths else sorted(paths):
        folder, _, name = path.rpartition("/")
        if not (parts := _SETTINGS_FILE.fullmatch(name)):
            continue
        stem, is_toml = parts[1].lower(), parts[2].lower().startswith(".t")
        # A mistake holds every plan, and at the top `ploomy.yml` may well be another tool's.
        near = get_close_matches(stem, ["ploomy"], cutoff=0.8) if folder else stem == "ploomy"
        if (near and (folder or is_toml)) or (folder, stem) == (".ploomy", "config"):
            how = "Rename it" if is_toml else "Rewrite it as TOML, and rename it"
            return _in_the_file(f"The file is named `{path}`, so it is not read. {how}.")
    return None


def missing_base_branch(content: bytes) -> Mistake:
    line = _line_of("base_branch", content.decode("utf-8-sig"))
    return Mistake(
        line=line, key="base_branch", problem="There is no such branch. Correct the name."
    )


def _in_the_file(problem: str) -> Mistake:
    return Mistake(line=None, key=None, problem=problem)


def _problem(key: str, *, is_section: bool) -> str:
    if key in _EXPECTED:
        return f"The value must be {_EXPECTED[key]}."
    if is_section:
        return "The file has no sections. Remove this heading and keep its keys at the top level."
    nearest = get_close_matches(key.lower(), _EXPECTED, n=1, cutoff=0)[0]
    return f"There is no such key; the nearest is `{nearest}`. Rename or remove it."


def _syntax_mistake(text: str, message: str) -> Mistake:
    # Before Python 3.14 the position is only in the message.
    at = re.search(r"\(at line (\d+), column \d+\)$", message)
    line = int(at[1]) if at else text.rstrip().count("\n") + 1
    written = text.split("\n")[line - 1]
    named = re.match(r"\s*([\w-]{1,80})\s*[=:]", written)
    cause = message.rpartition(" (at ")[0][:80]
    remedy = 'Write each key once, as `key = "text"` or `key = 2`; put """ around longer text.'
    if _CURLY_QUOTE.search(written):
        remedy = f'Quotes round a value must be straight ("), not curly. {remedy}'
    elif odd := next(
        (each for each in written.strip("\r") if not each.isprintable() and each != "\t"), None
    ):
        remedy = f"The line holds an invisible character, U+{ord(odd):04X}. Type it again."
    problem = f"This is not valid TOML ({cause}). {remedy}"
    return Mistake(line=line, key=named[1] if named else None, problem=problem)


def _line_of(key: str, text: str) -> int | None:
    # Text inside a multi-line string can look like a key, so such strings are blanked.
    bare = re.sub(r"(?s)(\"\"\"|''').*?\1", lambda found: "\n" * found[0].count("\n"), text)
    found = re.search(rf"""(?m)^[ \t\[]*["']?{re.escape(key)}["']?[ \t]*[=.\]]""", bare)
    return bare.count("\n", 0, found.start()) + 1 if found else None
