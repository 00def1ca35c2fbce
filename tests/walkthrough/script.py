"""The repository, the issue and every answer of the agents. All of it is made up."""

from ploomy.text.first_draft import FOLLOW_THE_CHOICES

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


def _file(action, path, symbol=None):
    return {"path": path, "action": action, "symbol": symbol}


def _row(situation, today, after):
    return {"situation": situation, "today": today, "after": after}


DRAFT = {
    "title": "Add a command that exports the reading list as CSV",
    "summary": "A new `shelf export` command prints the reading list as CSV. It uses the standard "
    "`csv` module, in a small module of its own.",
    "plan": "`main` knows only `list`, which prints titles. Keeping the formatting out of the "
    "parser lets it be tested alone.",
    "behaviour": [
        _row("`shelf export`", "An error", "A header, then a line for each book"),
        _row("A title with a comma", "Not exported", "Quoted, in one cell"),
        _row("`shelf list`", "Prints titles", "The same"),
    ],
    "assumptions": ["The first line is the header `title,author`."],
    "alternatives": ["Print no header, so that exports can be joined."],
    "decisions": [],
    "steps": [
        {
            "title": "Write the CSV",
            "detail": "- Add `write_csv(books, out)`, using `csv.writer`.",
            "paths": ["shelf/export.py"],
            "check": "",
        },
        {
            "title": "Add the command",
            "detail": "- Register `export` in `build_parser`.\n"
            "- Call `write_csv(load_books(), sys.stdout)` from `main`, as in `shelf/storage.py`.\n"
            "- Test the rows in the new test file.",
            "paths": ["shelf/cli.py", "tests/test_export.py"],
            "check": "`pytest tests/test_export.py`",
        },
    ],
    "files": [
        _file("create", "shelf/export.py"),
        _file("modify", "shelf/cli.py", "build_parser"),
        _file("create", "tests/test_export.py"),
    ],
    "risks": [],
    "out_of_scope": ["Importing a CSV."],
}
REPAIR = {"edits": [{"find": ", as in `shelf/storage.py`", "replace": ""}]}
CASES = {
    "cases": ["A title `=1+1` stays text in a spreadsheet, which is where the issue opens it."]
}
REVIEW = {
    "findings": [
        {
            "id": "F1",
            "kind": "missing",
            "severity": "medium",
            "problem": "The title `=1+1` would run as a formula in a spreadsheet.",
            "evidence": "`Book.title` in `shelf/store.py` is unchecked text.",
            "suggestion": "Prefix such cells with an apostrophe.",
        },
        {
            "id": "F2",
            "kind": "excess",
            "severity": "low",
            "problem": "One function needs no module of its own.",
            "evidence": "`shelf/cli.py` has 17 lines.",
            "suggestion": "Put it in `shelf/cli.py`.",
        },
    ]
}
FINAL = {
    "edits": [
        {
            "find": "Today: Prints titles",
            "replace": "Today: Prints titles\n- The title `=1+1`\n"
            "  - **After:** `'=1+1`\n  - Today: Not exported",
        },
        {
            "find": "using `csv.writer`.",
            "replace": "using `csv.writer`.\n- Put `'` before a cell that starts with `=`, `+`, "
            "`-` or `@`.",
        },
    ],
    "questions": [],
    "triage": [
        {"finding_id": "F1", "decision": "accept", "reason": "Step 1 now escapes it."},
        {"finding_id": "F2", "decision": "reject", "reason": "It is then tested without argparse."},
    ],
}
EXPLANATION = {"answer": "Yes. `csv.writer` quotes any cell with a comma, and a row tests that."}
REVISION = {
    "edits": [
        {
            "find": f"## To confirm\n\n{FOLLOW_THE_CHOICES}\n\n"
            f"- **3A** {DRAFT['assumptions'][0]}\n"
            f"  - Alternative 3B: {DRAFT['alternatives'][0]}\n\n",
            "replace": "",
        },
        {"find": "A header, then a line", "replace": "A line"},
    ],
    "changes": ["The export has no header."],
}
BY_LINE = {
    "edits": [{"find": "reading list as CSV.", "replace": "reading list as CSV, without notes."}],
    "changes": ["The summary says that notes are left out."],
    "replies": [{"line_comment": 1, "reply": "The summary now says so."}],
}
CHECK = {
    "step_verdicts": [
        {"step": 1, "verdict": "missing", "evidence": "`shelf/export.py` holds only a comment."},
        {"step": 2, "verdict": "missing", "evidence": "`build_parser` has no `export` command."},
    ],
    "untested_rows": ["A title with a comma"],
    "unplanned_changes": ["`NEWS` is new."],
}
