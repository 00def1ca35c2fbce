"""The repository, the issue and every answer of the agents. All of it is made up."""

FILES = {
    "README.md": "# Shelf\n\nA reading list for the terminal.\n",
    "shelf/cli.py": """\
import argparse

from shelf.store import load_books


def build_parser():
    parser = argparse.ArgumentParser(prog="shelf")
    commands = parser.add_subparsers(dest="command")
    commands.add_parser("list")
    return parser


def main():
    if build_parser().parse_args().command == "list":
        for book in load_books():
            print(book.title)
""",
    "shelf/store.py": """\
import json
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Book:
    title: str
    author: str
    notes: str


def load_books():
    return [Book(**entry) for entry in json.loads(Path("books.json").read_text())]
""",
    "tests/test_cli.py": "def test_lists_titles():\n    ...\n",
}
TITLE = "Export my books as CSV"
BODY = "I'd like to open my reading list in a spreadsheet. Could `shelf` export it?"

QUESTIONS = {
    "questions": [
        {
            "question": "Each book has free-text `notes`, which `shelf list` never shows. "
            "Should the export include them?",
            "options": ["No, only title and author", "Yes, always"],
            "recommended": 1,
            "why": "An export is likely to be shared, and notes are private today.",
        },
        {
            "question": "Where should the CSV go?",
            "options": ["To stdout, like `shelf list`", "To `books.csv`, replacing any old one"],
            "recommended": 1,
            "why": "It can be piped, and overwrites nothing.",
        },
    ]
}


def _file(action, path, symbol, why):
    return {"path": path, "action": action, "symbol": symbol, "why": why}


WRITER = {
    "title": "Write the CSV",
    "detail": "Add `write_csv(books, out)`, using `csv.writer` with the header `title,author`. "
    "Add `test_quotes_commas_in_titles`.",
    "paths": ["shelf/export.py", "tests/test_export.py"],
    "check": "`pytest tests/test_export.py` passes.",
}
COMMAND = {
    "title": "Add the command",
    "detail": "Register `export` in `build_parser`, and call `write_csv(load_books(), sys.stdout)` "
    "from `main`.",
    "paths": ["shelf/cli.py"],
    "check": "`shelf export | head -1` prints `title,author`.",
}
DRAFT = {
    "summary": "A new `shelf export` command prints the reading list as CSV, ready for a "
    "spreadsheet. Notes stay private.",
    "plan": "## Today\n\n`main` knows one command, `list`, which prints the titles that "
    "`load_books` returns.\n\n## Approach\n\nPut the formatting in a small module of its own, so "
    "that it can be tested without the parser, and let the standard `csv` module do the quoting.",
    "decisions": ["Notes are left out of the export.", "The CSV goes to stdout."],
    "files": [
        _file("create", "shelf/export.py", None, "Turns books into CSV."),
        _file("modify", "shelf/cli.py", "build_parser", "Gains the `export` command."),
        _file("create", "tests/test_export.py", None, "Tests the format."),
        _file("read", "shelf/store.py", "load_books", "Where the books come from."),
    ],
    "steps": [WRITER, COMMAND],
    "assumptions": [],
    "risks": [],
    "out_of_scope": ["Importing a CSV."],
}
MISCITED = DRAFT | {
    "files": [*DRAFT["files"][:3], _file("read", "shelf/storage.py", "load_books", "The books.")]
}
REVIEW = {
    "findings": [
        {
            "id": "F1",
            "severity": "medium",
            "problem": "A title that starts with `=` would run as a formula in a spreadsheet.",
            "evidence": "`Book.title` in `shelf/store.py` is unchecked text.",
            "suggestion": "Prefix such cells with an apostrophe.",
        },
        {
            "id": "F2",
            "severity": "low",
            "problem": "The whole list is held in memory.",
            "evidence": "`load_books` returns a list.",
            "suggestion": "Stream the books.",
        },
    ]
}
SAFE_WRITER = WRITER | {
    "detail": WRITER["detail"] + " Put `'` before a cell that starts with `=`, `+`, `-` or `@`, "
    "and add `test_formulas_stay_text`."
}
FINISHED = DRAFT | {
    "steps": [SAFE_WRITER, COMMAND],
    "risks": ["Scripts that read the CSV will see the apostrophe before formula-like titles."],
}
FINAL = FINISHED | {
    "questions": [],
    "triage": [
        {"finding_id": "F1", "decision": "accept", "reason": "Step 1 now escapes and tests it."},
        {"finding_id": "F2", "decision": "reject", "reason": "`books.json` is read whole anyway."},
    ],
}
EXPLANATION = {
    "answer": "Yes. `csv.writer` quotes any cell with a comma, and step 1 tests that in "
    "`test_quotes_commas_in_titles`."
}
REVISED = FINISHED | {
    "files": [*DRAFT["files"], _file("modify", "README.md", None, "Documents the command.")],
    "steps": [
        *FINISHED["steps"],
        {
            "title": "Document it",
            "detail": "Add `shelf export > books.csv` to the README.",
            "paths": ["README.md"],
            "check": "The README's example runs as written.",
        },
    ],
    "changes": ["A third step documents the command in `README.md`."],
}
