"""`ploomy plan`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from ploomy.cli.common import EnvFile, chosen_env_file
from ploomy.errors import PloomyError
from ploomy.settings import load_settings
from ploomy.store.files import PlanFiles


def plan(
    context: typer.Context,
    request: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[REQUEST]", help="What you want planned. Without it, stdin is read."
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
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Take the recommended answers.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Give the plan as JSON.")] = False,
    env_file: EnvFile = None,
) -> None:
    """Plan a change to the checkout you are in. Needs only Claude, and no GitHub App."""
    from ploomy.cli.plan_session import make_plan

    settings = load_settings(chosen_env_file(context, env_file), use_local_file=False)
    files = PlanFiles(settings.plans_dir)
    if output:
        _check_output(output, files, "Name another file, or delete that one first.")
    words = " ".join(request) if request and request != ["-"] else None
    from_stdin = words is None and file is None
    text = _request(words, file)
    made = make_plan(settings, text, yes=yes, stdin_is_used=from_stdin)
    result = (
        json.dumps(made.data, indent=2, ensure_ascii=False) + "\n" if as_json else made.markdown
    )
    if output is None:
        sys.stdout.buffer.write(result.encode())
        return
    try:
        _check_output(output, files, f"The plan is in {made.copy}.")  # it may have changed since
        files.write(output, result)
    except OSError as error:
        cause = f"{output} cannot be written: {error.strerror}."
        raise PloomyError(cause, f"The plan is in {made.copy}.") from None
    typer.echo(f"Written to {output}.", err=True)


def revise(
    context: typer.Context,
    what: Annotated[list[str], typer.Argument(metavar="WHAT", help="What to change, or 1B.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Take the recommended answers.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Give the plan as JSON.")] = False,
    env_file: EnvFile = None,
) -> None:
    """Write the next version of this checkout's latest plan."""
    from ploomy.cli.plan_session import revise_plan

    settings = load_settings(chosen_env_file(context, env_file), use_local_file=False)
    made = revise_plan(settings, _request(" ".join(what), None), yes=yes)
    result = (
        json.dumps(made.data, indent=2, ensure_ascii=False) + "\n" if as_json else made.markdown
    )
    sys.stdout.buffer.write(result.encode())


def _check_output(output: Path, files: PlanFiles, remedy: str) -> None:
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
