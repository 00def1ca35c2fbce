"""Claude's `permissions` rules against reading, and the paths of a repository that they match.

The forms are those of Claude Code, which reads a rule as a line of .gitignore in any letter case.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from ploomy.citations.paths import parents
from ploomy.claude_settings import PROJECT_SETTINGS, managed_settings, settings_at, users_folder

_RULE = re.compile(r"\s*([^(]+?)(?:\((.*)\))?\s*", re.DOTALL)


class Rules(NamedTuple):
    """Lines of .gitignore, for the paths under one folder."""

    folder: str  # absolute, or else from the repository's top, which is ""
    lines: tuple[str, ...]


class Denial(NamedTuple):
    """This machine's rules, and where the user keeps the repository, if that is known."""

    rules: tuple[Rules, ...]
    roots: tuple[Path, ...]
    home: str

    def among(self, paths: Collection[str], projects: Iterable[Rules] = ()) -> set[str]:
        denied: set[str] = set()
        for folder, lines in {*self.rules, *projects}:
            start = f"{folder.rstrip('/')}/".lower() if folder else ""
            for top in [f"{root}/" for root in self.roots] if start[:1] == "/" else [""]:
                whole = ((path, f"{top}{path}".lower()) for path in paths)
                inside = {path: at[len(start) :] for path, at in whole if at.startswith(start)}
                denied.update(_matching(lines, inside))
        return denied


def denial_here(environment: Mapping[str, str], folder: Path | None, url: str = "") -> Denial:
    """`folder` is where the user is. With none, the rules may name their own clone of `url`."""
    home = environment.get("HOME", "")
    own = users_folder(environment)
    rules = rules_in(settings_at(own / "settings.json"), home, "", slash=str(own))
    for settings in managed_settings(environment):
        rules += rules_in(settings, home, "")
    roots = []
    for start in [folder] if folder else _clones_named(rules, url):
        root = _root_of(start) or start
        roots += [root, root.resolve()]
        for each in (each for each in (start, *start.parents) if each.is_relative_to(root)):
            for name in PROJECT_SETTINGS:
                rules += rules_in(
                    settings_at(each / name), home, "/".join(each.relative_to(root).parts)
                )
    return Denial(tuple(rules), tuple(dict.fromkeys(roots)), home)


def rules_in(
    settings: dict[str, Any], home: str, project: str, slash: str | None = None
) -> list[Rules]:
    """`slash` is where a rule with one leading slash starts, if not in the `project` folder."""
    anchors = {"//": "/", "~/": home, "/": project if slash is None else slash}
    found = []
    for patterns in _patterns(settings):
        relative = []
        for pattern in patterns:
            anchor = next((each for each in anchors if pattern.startswith(each)), None)
            if anchor is None:
                relative.append(_at_any_depth(pattern))
                continue
            rest = pattern.removeprefix(anchor)
            if anchor != "/" and rest.startswith("**/"):
                found.append(Rules("", (rest,)))  # It holds wherever the repository is kept.
            else:
                found.append(Rules(anchors[anchor], (f"/{rest}",)))
        found += [Rules(project, tuple(relative))] if relative else []
    return found


def _patterns(settings: dict[str, Any]) -> Iterator[list[str]]:
    """With nobody there to ask, Claude refuses what `ask` lists as well as what `deny` does."""
    permissions = settings.get("permissions")
    for listed in map(permissions.get, ("deny", "ask")) if isinstance(permissions, dict) else ():
        if not isinstance(listed, list):
            continue
        rules = filter(None, (_RULE.fullmatch(str(each)) for each in listed))
        yield [rule[2] or "*" for rule in rules if fnmatchcase("Read", rule[1])]


def _at_any_depth(pattern: str) -> str:
    """A relative rule starts in the folder where Claude does, and that may be any."""
    negation = "!" * pattern.startswith("!")
    path = pattern.removeprefix(negation).removeprefix("./").removesuffix("/**")
    return f"{negation}**/{path or '*'}"


def _matching(lines: Iterable[str], paths: Mapping[str, str]) -> Iterator[str]:
    spec = GitIgnoreSpec.from_lines(_usable(line.lower()) for line in lines)
    # No exception reopens a file in a folder that is denied as a whole.
    folder_matches = cache(lambda folder: spec.match_file(f"{folder}/"))
    for path, inside in paths.items():
        if spec.match_file(inside) or any(map(folder_matches, parents(inside))):
            yield path


def _usable(line: str) -> str:
    """A line that is no pattern still guards the path that it spells."""
    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return re.sub(r"([\\\[\]])", r"\\\1", line)
    return line


def _clones_named(rules: Iterable[Rules], url: str) -> list[Path]:
    """The user's clones of the repository at `url` that an absolute rule points into."""
    name = "/".join(url.removesuffix(".git").split("/")[-2:])
    remote = re.compile(rf"(?im)^\s*url *=.*[:/]{re.escape(name)}(\.git)?/?$".encode())
    named = (Path(folder + lines[0]) for folder, lines in rules if folder.startswith("/"))
    roots = {root for path in named if (root := _root_of(Path("/", *path.parts[1:])))}
    return sorted(root for root in roots if remote.search(_read(root / ".git/config")))


def _root_of(path: Path) -> Path | None:
    with suppress(OSError, ValueError):
        return next((each for each in (path, *path.parents) if (each / ".git").exists()), None)
    return None


def _read(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError:
        return b""
