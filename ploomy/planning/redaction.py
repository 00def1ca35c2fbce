"""Takes secrets and local paths out of plain text."""

import re
from collections.abc import Iterable, Iterator

REDACTED = "[redacted]"

# Anything shorter is a placeholder, and would match inside ordinary words.
_MIN_SECRET = 6
_MIN_SECRET_LINE = 16

# In logs and JSON a value often follows a written-out "\n" or a "%3D".
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"
_KEY_GAP = r"(?:[\s>\"',+]|\\[nr])*+"
_SHAPES = [
    re.compile(shape, re.ASCII)
    for shape in (
        r"(ghs\\?_\d+\\?_eyJ[\w.-]*[\w-]|gh[pousr]\\?_[A-Za-z0-9]{20,}(?:[\w.-]*[\w-])?)",
        r"(github\\?_pat\\?_\d\w{20,})",
        rf"(?=s){_START}(sk-(?:(?:ant|proj|svcacct|admin)-[\w-]{{20,}}|[A-Za-z0-9]{{20}}[\w-]*))",
        rf"(?=A){_START}((?:AKIA|ASIA)[A-Z0-9]{{16}}\b|AIza[\w-]{{35,}})",
        r"(xox[abeprs]-\d[\w-]{10,}|glpat-[\w-]{20,}|npm_[A-Za-z0-9]{36,})",
        r"(?i)secret_?access_?key[\"' ]{0,3}[=:][\"' ]{0,3}([A-Z0-9/+]{40,})",
        r"(?i)authorization[\"']?: [\"']?(?:basic|bearer|token) "
        r"((?=[a-z_.+/=-]*+\d)[\w.+/=-]{24,})",
        # The second branch steps over a near miss, so that it is not searched again from within.
        r"(eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*)|eyJ[\w-]*",
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
        rf"(?:{_KEY_GAP}(?:Proc-Type|DEK-Info|Version): [\w ,.-]{{1,80}})*+"
        rf"(?:{_KEY_GAP}[A-Za-z0-9+/=]{{16,}})*+"
        rf"(?:(?:{_KEY_GAP}[A-Za-z0-9+/=]++){{0,3}}{_KEY_GAP}-----END [A-Z ]{{11,40}}-----"
        r"|(?<!-)))",
        # A password that starts like a variable or a placeholder is ordinary code.
        r"://[^\s:/@\[]{0,200}:(?![$<{*]|%[s(])([^\s/?#\[\]`\"]{1,2000})@(?=[\w\[])",
    )
]
_PATH_START = r"(?:file://|(?<![A-Za-z0-9.~/])(?<![A-Za-z0-9][_-])|(?<=\\[nrt])|(?<= -[A-Za-z]))"
_PATH_END = r"(?![._-]?[A-Za-z0-9])"


def _exact(secrets: Iterable[str]) -> Iterator[str]:
    """A pattern for each secret, and for each line of a key, which may be quoted in part."""
    for secret in secrets:
        lines = [line.strip() for line in secret.splitlines() if "-----" not in line]
        parts = {secret.strip(), *(line for line in lines if len(line) >= _MIN_SECRET_LINE)}
        for part in parts:
            if len(part) >= _MIN_SECRET and part not in REDACTED:
                # Markdown shows "a\_b" as "a_b".
                pattern = "".join(c if c.isalnum() else rf"\\?{re.escape(c)}" for c in part)
                yield f"(?i)({pattern})" if "@" in part else f"({pattern})"


def secret_patterns(secrets: Iterable[str]) -> list[re.Pattern[str]]:
    return [*map(re.compile, _exact(secrets)), *_SHAPES]


def without_secrets(text: str, patterns: Iterable[re.Pattern[str]]) -> str:
    # All are found before any is replaced: of two that overlap, neither may leave its rest.
    found = sorted(m.span(1) for pattern in patterns for m in pattern.finditer(text) if m[1])
    pieces, done = [], 0
    for start, end in found:
        if start >= done:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def without_paths(text: str, checkouts: str, private_folders: Iterable[str]) -> str:
    root = checkouts.rstrip("/")
    if root and root in text:
        checkout = rf"{_folder(root)}/\d+/[0-9a-f]{{40}}(?:(/)(?=[\w.@\[(*$+-])|/|(?!\w))"
        text = re.sub(checkout, lambda match: "" if match[1] else ".", text)
    folders = {root, *(folder.rstrip("/") for folder in private_folders)}
    for folder in sorted(folders, key=len, reverse=True):
        if folder and folder in text:
            text = re.sub(_folder(folder) + _PATH_END, "~", text)
    return text


def _folder(path: str) -> str:
    # macOS resolves /tmp and /var to folders under /private.
    return rf"{_PATH_START}(?:/private)?{re.escape(path)}"
