"""What can be done with a plan once it is made: `read`, `ask`, `revise`, `edit` and `check`."""

import re
from typing import TYPE_CHECKING, Annotated

import typer

from ploomy.cli.common import (
    AppName,
    AsJson,
    EnvFile,
    OptionalRef,
    StoredRef,
    Yes,
    settings_in_checkout,
    warn,
)
from ploomy.cli.sandbox import what_to_allow
from ploomy.errors import PloomyError

if TYPE_CHECKING:
    from ploomy.cli.chosen import Chosen
    from ploomy.model.work import Reviewed

MAX_WORDS_CHARS = 100_000


def read(
    context: typer.Context,
    ref: OptionalRef = None,
    version: Annotated[int | None, typer.Option(metavar="N", help="An earlier version.")] = None,
    diff: Annotated[bool, typer.Option("--diff", help="What that version changed.")] = False,
    review: Annotated[bool, typer.Option("--review", help="That version's review.")] = False,
    tests: Annotated[bool, typer.Option("--tests", help="Its tests, as a patch.")] = False,
    app: AppName = None,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Show a plan in a pager or, when piped, as Markdown."""
    from ploomy.cli import paper
    from ploomy.cli.anywhere import choose_anywhere
    from ploomy.cli.views.screen import print_json
    from ploomy.text.document import difference
    from ploomy.text.plan_file import parse

    if diff + review + tests > 1:
        raise PloomyError("--diff, --review and --tests show different things.", "Give only one.")
    chosen = choose_anywhere(settings_in_checkout(context, env_file), ref, app)
    latest = chosen.delivery.version
    number = latest if version is None else version
    texts = chosen.delivery.texts | ({latest: chosen.text()} if number == latest else {})
    if number not in texts:
        kept = ", ".join(map(str, sorted({*texts, latest})))
        raise PloomyError(f"Ploomy has no version {number} of this plan.", f"It has: {kept}.")
    before = max((each for each in texts if each < number), default=None)
    if diff and before is None:
        raise PloomyError(f"Ploomy has no version before {number}.", "Leave out --diff.")
    text = difference(texts, before, number) if diff and before else parse(texts[number]).text
    # A version that a person wrote has no review of its own.
    *_, found = None, *(each for each in chosen.delivery.reviews if each.version <= number)
    if as_json:
        given = chosen.delivery.approval if number == latest else None
        shown = {
            "diff" if diff else "markdown": text,
            "review": found and _review_as_data(chosen, found),
            "tests": chosen.delivery.tests or None if number == latest else None,
            "approval": given and {"by": given.by, "commit": given.commit},
        }
        print_json({"ref": chosen.card.ref, "version": number, **shown})
    elif tests:
        if not (chosen.delivery.tests and number == latest):
            remedy = "Only the latest version's are kept, where they were run."
            raise PloomyError(f"Ploomy has no tests for version {number}.", remedy)
        paper.show(chosen.delivery.tests, paged=True, as_diff=True)
    elif not review:
        paper.show(text, paged=True, as_diff=diff)
    elif found:
        paper.show(_review_in_words(chosen, found), paged=True)
    else:
        raise PloomyError(
            f"Ploomy has kept no review of version {number}.",
            "See that version's comment on the issue or, for an older plan, the end of its file.",
        )


def _review_as_data(chosen: "Chosen", review: "Reviewed") -> object:
    from ploomy.pipeline.runs import publishing_filter
    from ploomy.text.review import review_data

    clean = publishing_filter(chosen.settings, chosen.settings.work_dir)
    return clean.redact_all({"version": review.version, **review_data(review)})


def _review_in_words(chosen: "Chosen", review: "Reviewed") -> str:
    from ploomy.pipeline.runs import publishing_filter
    from ploomy.text.review import whole_review

    clean = publishing_filter(chosen.settings, chosen.settings.work_dir)
    words = whole_review(review, clean.for_file(chosen.plan.origin.repo_url, None))
    return f"# Review of version {review.version}\n\n{words}"


def ask(
    context: typer.Context,
    words: Annotated[list[str], typer.Argument(metavar="[REF] QUESTION", show_default=False)],
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Ask about a plan. Nothing is changed, and nothing is posted."""
    from ploomy.cli import paper
    from ploomy.cli.job_session import ask_about
    from ploomy.cli.views.screen import print_json

    chosen, question = _chosen_and_words(context, env_file, words)
    if not question:
        raise PloomyError("There is no question.", 'Ask one: `ploomy ask "why a new module?"`.')
    answer = ask_about(chosen, question)
    if as_json:
        print_json({"ref": chosen.card.ref, "question": question, "answer": answer})
    else:
        paper.show_answer(answer)


def revise(
    context: typer.Context,
    words: Annotated[list[str] | None, typer.Argument(metavar="[REF] WHAT")] = None,
    yes: Yes = False,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Write the next version of a plan: say what to change, or name an alternative such as 1B."""
    from ploomy.cli.answering import refuse_idle_labels
    from ploomy.cli.plan import present
    from ploomy.cli.plan_session import queue_revision, revise_plan
    from ploomy.cli.sitting import Asking
    from ploomy.cli.steering import when_carried_out
    from ploomy.cli.views.screen import print_json

    chosen, what = _chosen_and_words(context, env_file, words or [])
    if not what:
        raise PloomyError(
            "Nothing says what to change.", 'Try `ploomy revise "bring it up to date"`.'
        )
    refuse_idle_labels(what, chosen.plan)
    if not chosen.card.number:
        made = revise_plan(chosen, what, Asking(yes, as_json))
        return present(chosen.settings, made, as_json, offer=not yes)
    if chosen.card.closed:
        raise PloomyError(f"{chosen.card.name} is closed.", "Reopen it first.")
    queue_revision(chosen, what)
    if as_json:
        return print_json({"ref": chosen.card.ref, "queued": True})
    return typer.echo(when_carried_out(chosen.settings, f"{chosen.card.name} will be revised"))


def edit(
    context: typer.Context,
    ref: StoredRef = None,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Change a plan yourself, in $EDITOR. It costs nothing."""
    from ploomy.cli.chosen import choose
    from ploomy.cli.editing import edit_plan
    from ploomy.cli.views.screen import print_json

    chosen = choose(settings_in_checkout(context, env_file), ref)
    url = (chosen.delivery.published.url or chosen.card.url) if chosen.card.number else None
    version = None if url else edit_plan(chosen)
    if as_json:
        number = version or chosen.delivery.version
        print_json(
            {"ref": chosen.card.ref, "changed": bool(version), "version": number, "url": url}
        )
    elif url:
        typer.echo(f"This plan is on GitHub. Edit it there, and Ploomy takes that up:\n{url}")
    else:
        typer.echo(f"Stored as version {version}." if version else "Nothing was changed.")


def check(
    context: typer.Context,
    ref: OptionalRef = None,
    base: Annotated[
        str | None, typer.Option(metavar="REF", help="The branch that the work will go to.")
    ] = None,
    run_tests: Annotated[
        bool, typer.Option("--run-tests", help="Run the plan's tests too, in Codex's sandbox.")
    ] = False,
    app: AppName = None,
    as_json: AsJson = False,
    env_file: EnvFile = None,
) -> None:
    """Set the work in this checkout against the plan.

    Exits 0 if every step is done, 1 if one is partial or missing or a test fails, and otherwise 2.
    Without --run-tests, it runs none of the code.
    """
    from ploomy.cli.anywhere import choose_anywhere
    from ploomy.cli.job_session import check_work
    from ploomy.cli.views.checkup import print_checkup

    try:
        chosen = choose_anywhere(settings_in_checkout(context, env_file), ref, app)
        found = check_work(chosen, base, run_tests=run_tests)
    except typer.Exit:
        raise
    except Exception as error:  # 1 would send a coding agent round again
        said = f"{error.cause}\n{error.remedy}" if isinstance(error, PloomyError) else repr(error)
        warn(f"{said}\n{what_to_allow()}".strip())
        raise typer.Exit(2) from None
    print_checkup(found, as_json)
    raise typer.Exit(int(found.falls_short) if found.is_conclusive else 2)


def _chosen_and_words(
    context: typer.Context, env_file: EnvFile, words: list[str]
) -> tuple["Chosen", str]:
    from ploomy.cli.chosen import choose

    ref, text = ref_and_words(words)
    return choose(settings_in_checkout(context, env_file), ref), text


def ref_and_words(words: list[str]) -> tuple[str | None, str]:
    from ploomy.store.reader import is_ref

    # A key that was copied in part is refused, where it would be paid for as words.
    named = words and (is_ref(words[0]) or re.fullmatch(r"terminal-[0-9a-f]+", words[0]))
    ref = words[0] if named else None
    return ref, within_limit(" ".join(words[bool(ref) :]))


def within_limit(words: str) -> str:
    text = words.strip().encode(errors="replace").decode()
    if len(text) > MAX_WORDS_CHARS:
        raise PloomyError(f"That is over {MAX_WORDS_CHARS:,} characters.", "Say it in fewer.")
    return text
