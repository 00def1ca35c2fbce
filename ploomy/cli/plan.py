"""`ploomy plan` and `ploomy answer`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ploomy.cli.asking import has_terminal
from ploomy.cli.common import AsJson, EnvFile, Yes, chosen_env_file, warn
from ploomy.cli.loop import ref_and_words, within_limit
from ploomy.errors import PloomyError

if TYPE_CHECKING:
    from ploomy.cli.plan_session import Made
    from ploomy.settings import Settings
    from ploomy.store.files import PlanFiles

Model = Annotated[
    str | None, typer.Option("--model", metavar="MODEL", help="The planner's model, this once.")
]
Effort = Annotated[
    str | None, typer.Option("--effort", metavar="LEVEL", help="Reasoning effort, this once.")
]


def plan(
    context: typer.Context,
    request: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="REQUEST",
            help="What you want planned, or an issue: owner/repo#42. Without it, stdin is read.",
        ),
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option("--file", "-f", metavar="FILE", help="Read the request from this file."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write the plan here, not to stdout."),
    ] = None,
    ref: Annotated[
        str | None, typer.Option("--ref", metavar="REF", help="Plan this commit or branch.")
    ] = None,
    run_tests: Annotated[
        bool,
        typer.Option("--run-tests", help="Have Codex write tests, and run them in its sandbox."),
    ] = False,
    model: Model = None,
    effort: Effort = None,
    yes: Yes = False,
    as_json: Annotated[bool, typer.Option("--json", help="Give the plan as JSON.")] = False,
    env_file: EnvFile = None,
) -> None:
    """Plan a change to the checkout you are in. Needs Claude or Codex, and no GitHub App."""
    from ploomy.cli.plan_session import make_plan
    from ploomy.cli.sitting import Asking
    from ploomy.store.files import PlanFiles

    settings = _settings(chosen_env_file(context, env_file), model, effort)
    files = PlanFiles(settings.plans_dir)
    if output:
        _check_output(output, files, "Name another file, or delete that one first.")
    words = " ".join(request) if request and request != ["-"] else None
    from_stdin = words is None and file is None
    text = _request(words, file)
    made = make_plan(settings, text, ref, Asking(yes, as_json, from_stdin), run_tests=run_tests)
    if output is None:
        return present(settings, made, as_json, offer=not yes)
    result = _as_json(made) if as_json else made.markdown
    try:
        _check_output(output, files, f"The plan is in {made.copy}.")  # it may have changed since
        files.write(output, result)
    except OSError as error:
        cause = f"{output} cannot be written: {error.strerror}."
        raise PloomyError(cause, f"The plan is in {made.copy}.") from None
    return warn(f"Written to {output}.")


def answer(
    context: typer.Context,
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="[REF] TEXT", help="Such as 1B 2A. Without it, stdin is read."),
    ] = None,
    model: Model = None,
    effort: Effort = None,
    yes: Yes = False,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Answer the questions that `plan` or `revise` left open, and go on."""
    from ploomy.cli.plan_session import answer_plan
    from ploomy.cli.sitting import Asking

    settings = _settings(chosen_env_file(context, env_file), model, effort)
    ref, text = ref_and_words(words or [])
    from_stdin = not (text or yes or has_terminal())
    if from_stdin:
        text = within_limit(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
    if not (text or yes or has_terminal()):
        remedy = 'Try `ploomy answer "1B 2A"`, or --yes to take the recommendations.'
        raise PloomyError("There is no answer.", remedy)
    made = answer_plan(settings, ref, text, Asking(yes, as_json, from_stdin))
    present(settings, made, as_json, offer=not yes)


def _settings(env_file: Path | None, model: str | None, effort: str | None) -> "Settings":
    from ploomy.settings import PLANNERS_MODEL, load_settings

    given = {PLANNERS_MODEL: ("--model", model), "PLANNER_EFFORT": ("--effort", effort)}
    options = {name: (option, value) for name, (option, value) in given.items() if value}
    return load_settings(env_file, use_local_file=False, options=options)


def present(settings: "Settings", made: "Made", as_json: bool, *, offer: bool) -> None:
    from ploomy.cli import menu, paper
    from ploomy.cli.views.screen import is_terminal

    if as_json:
        sys.stdout.buffer.write(_as_json(made).encode())
        return
    paper.show(made.markdown)
    if offer and is_terminal() and has_terminal():
        menu.offer(settings, made.key)
    else:
        sys.stdout.flush()
        first = next((each["label"] for each in made.data["choices"] if each["label"]), None)
        other = f"To take an alternative: `ploomy revise {first}`.\n" if first else ""
        warn(other + menu.LATER)


def _as_json(made: "Made") -> str:
    return json.dumps(made.data, indent=2, ensure_ascii=False) + "\n"


def _check_output(output: Path, files: "PlanFiles", remedy: str) -> None:
    if output.is_dir() or not output.parent.is_dir():
        raise PloomyError(f"{output} cannot be written.", "Name a file in a folder that exists.")
    if not files.may_replace(output):
        raise PloomyError(f"{output} exists, and is not a plan as Ploomy wrote it.", remedy)


def _request(words: str | None, file: Path | None) -> str:
    from ploomy.rules.conversation import MAX_ISSUE_CHARS

    how = 'Say what to plan: `ploomy plan "add a --name flag"`, or use --file or stdin.'
    if words is not None and file:
        raise PloomyError("There are two requests, in words and in --file.", "Give only one.")
    if words is None and not file and sys.stdin.isatty():
        raise PloomyError("There is no request.", how)
    try:
        if words is None:
            words = (file.read_bytes() if file else sys.stdin.buffer.read()).decode("utf-8-sig")
        words.encode()
    except OSError as error:
        raise PloomyError(f"{file} cannot be read: {error.strerror}.", "Check its path.") from None
    except UnicodeError:
        raise PloomyError("The request is not UTF-8 text.", "Save it as UTF-8.") from None
    text = "\n".join(words.splitlines()).strip()
    if not text:
        raise PloomyError("The request is empty.", how)
    if len(text) > MAX_ISSUE_CHARS:
        raise PloomyError(
            f"The request has {len(text):,} characters, and the limit is {MAX_ISSUE_CHARS:,}.",
            "Shorten it, or commit the long part as a file and refer to that.",
        )
    return text
