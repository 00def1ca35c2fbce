"""Reads a settings file as people save it, and says what in it cannot be used."""

import re
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path

from dotenv.parser import parse_stream

from ploomy.errors import PloomyError

QUOTES = "\"'`\u201c\u201d\u201e\u2018\u2019\u00ab\u00bb"

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
_ODD_SPACE = re.compile("[\u00a0\u2000-\u200a\u202f\u3000]")
_Q = f"[{QUOTES}]"
_KEY = re.compile(
    rf"(?<==)[ \t]*{_Q}?(-----BEGIN [A-Z ]+-----[\w\s+/=\\]+-----END [A-Z ]+-----)"
    rf"(?:(?:\s|\\[rn])*{_Q})?"
)
# A word processor curls one quote of a pair, or both.
_CURLED = re.compile(rf"""(?m)^([\w \t]+=)[ \t]*(?!".*"|'.*'){_Q}(.*?){_Q}([ \t]+#.*|[ \t]*)$""")
_MEANT_AS_ENV = re.compile(
    r"(?i)(\.?(ploomy|planner)?\.?env(\.local)?)(\.txt|\.rtf)? ?|(config|settings|ploomy)\.\w+"
)


@dataclass
class SettingsFile:
    path: Path | None = None
    values: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def read(path: Path) -> SettingsFile:
    text = _CURLED.sub(r'\1"\2"\3', _KEY.sub(r'"\1"', as_it_looks(_text_of(path))))
    file = SettingsFile(path)
    for entry in parse_stream(StringIO(text)):
        # The parser counts the blank lines above an entry as its start.
        written, line = entry.original
        line += written.count("\n") - written.lstrip().count("\n")
        where = f"Line {line} of {path}"
        if entry.key and entry.value is not None:
            if file.values.get(entry.key, "").strip() not in ("", entry.value.strip()):
                file.warnings.append(f"{where} sets {entry.key} again, and wins. Remove one.")
            file.values[entry.key] = entry.value
        elif entry.error and (swallowed := written.strip().count("\n")):
            lines = f"Lines {line} to {line + swallowed} of {path}"
            file.warnings.append(f"{lines} are ignored: close the quote on the first.")
        elif entry.error or entry.key:
            file.warnings.append(f"{where} is ignored: write it as NAME=value.")
    file.values = {name: value for name, value in file.values.items() if value.strip()}
    return file


def as_it_looks(text: str) -> str:
    """Text copied from a web page or a chat carries characters that nobody sees."""
    return _ODD_SPACE.sub(" ", _INVISIBLE.sub("", text))


def misnamed(right: Path) -> list[str]:
    """Warnings of files that were meant to be this one."""
    folder = right.parent
    found = [each for each in folder.glob("*") if _MEANT_AS_ENV.fullmatch(each.name)]
    found += folder.parent.glob(f"{folder.name}.env")
    return [
        f"{each} is not read: the settings file is {right}."
        for each in sorted(found)
        if each.is_file() and not (right.exists() and each.samefile(right))
    ]


def _text_of(path: Path) -> str:
    try:
        text = path.read_text("utf-8-sig")
    except OSError as error:
        cause = f"The settings file {path} cannot be read: {error.strerror}."
        raise PloomyError(cause, "Check its path and its permissions.") from None
    except UnicodeDecodeError:
        raise PloomyError(f"The settings file {path} is not UTF-8.", "Save it as UTF-8.") from None
    if text.startswith("{\\rtf"):
        remedy = "In TextEdit, choose Format > Make Plain Text, and save it again."
        raise PloomyError(f"The settings file {path} is rich text.", remedy)
    return text
