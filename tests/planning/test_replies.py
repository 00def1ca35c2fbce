import pytest
from hypothesis import given
from hypothesis import strategies as st

from ploomy.planning.replies import Command, Reply, read_reply, typed_choices, visible

OURS = "<!-- PLOOMY_COMMENT -->\n1. Which store?\n\n/ploomy cancel"
QUOTED = "\n".join(f"> {line}" for line in OURS.split("\n"))
FOOTER = (
    "—\nReply to this email directly, view it on GitHub\n<https://github.com/a/b/issues/1>, "
    "or unsubscribe\n<https://github.com/notifications/x>\n.\n"
    "You are receiving this because you were mentioned.Message ID:\n***@***.***>"
)
HEADER = "On Thu, Dec 31, 2026 at 7:41 AM ploomy[bot] ***@***.***> wrote:"


@pytest.mark.parametrize(
    "body",
    [
        "/ploomy go",
        "/PLOOMY Go.",
        "\ufeff\u00a0 /ploomy\u00a0go!\r\n",
        "/ploomy: go。",
        "Thanks\r\n/ploomy go",
        "> Shall I?\n/ploomy go",
        "> a stray `\n/ploomy go\n> another `",
        "> ```\n> code\n/ploomy go",
        "```\ncode\n```\n/ploomy go",
        "<img src=x>\n/ploomy go",
        f"/ploomy go\n\nSent from my iPhone\n\n{HEADER}\n\n{QUOTED}",
    ],
)
def test_a_command_is_heard_however_it_is_typed(body):
    assert [command.verb for command in read_reply(body).commands] == ["go"]


@pytest.mark.parametrize(
    "body",
    [
        "> /ploomy go",
        "```\n/ploomy go\n```",
        "~~~\n/ploomy go",
        "Try:\n\n    /ploomy go",
        "- a\n  ```\n  /ploomy go\n  ```",
        "`/ploomy go`",
        "`a\n/ploomy go\nb`",
        "<!--\n\n/ploomy go\n\n-->",
        "a <!--\n/ploomy go\n-->",
        "Say /ploomy go",
        "/ploomy/cli.py fails",
        "/ploomy.toml is wrong",
        OURS,
    ],
)
def test_a_command_that_is_only_shown_does_nothing(body):
    assert read_reply(body).commands == ()


def test_a_command_takes_the_text_up_to_the_next():
    body = "Hi\n/Ploomy revise: `x`\n```\n/ploomy go\n```\n/ploomy ask .env?\n/ploomy\n/ploomy ok."
    assert read_reply(body) == Reply(
        "Hi",
        True,
        (
            Command("revise", "`x`\n```\n/ploomy go\n```"),
            Command("ask", ".env?"),
            Command("", ""),
            Command("ok", ""),
        ),
    )


@pytest.mark.parametrize(
    "tail",
    [
        f"{HEADER}\n\n{QUOTED}",
        f"On Dec 31, 2026 at 7:41 AM ploomy[bot] <\nnotifications@github.com>\nwrote:\n{QUOTED}",
        f"Am 31.12.2026 um 07:41 schrieb ploomy[bot] ***@***.***>:\n{QUOTED}",
        f"Le jeu. 31 déc. 2026 à 07:41, Ploomy a écrit\u00a0:\n{QUOTED}",
        f"2026年12月31日(木) 7:41 ploomy[bot] ***@***.***>:\n\n{QUOTED}",
        f"Sent from my iPhone\n\n> {HEADER}\n>\n{QUOTED}",
        f"{HEADER}\n{QUOTED}\n\n{FOOTER}",
        f"{HEADER}\n\nWhich store?\n/ploomy cancel\n\n{FOOTER}",
        "> Which store?\n> Reply to this email directly, view it on GitHub",
        "Get Outlook for iOS<https://aka.ms/o0ukef>\n________________________________\n"
        "From: ploomy[bot] ***@***.***>\nSent: Thursday\nTo: a/b\n\n/ploomy cancel",
        "Von: ploomy[bot] ***@***.***>\nGesendet: Donnerstag\nAn: a/b\n\n/ploomy cancel",
        "-----Original Message-----\n/ploomy cancel",
        f"{HEADER}\n{OURS}",
        FOOTER,
        "<!-- hidden -->",
    ],
)
def test_what_a_mail_program_added_is_left_out(tail):
    assert read_reply(f"Use SQLite.\n\n{tail}") == Reply("Use SQLite.", True, ())


@pytest.mark.parametrize(
    "body",
    [
        "> Which store?\n\nSQLite\n\n> Which port?\n80",
        "SQLite, as to:\n> Which store?",
        "On 2026-12-30 at 07:41 the log said:\n> disk full",
        "Since 2025 dependabot[bot] fails with:\n> disk full",
        "Sent from my phone, so briefly: SQLite",
        "It fails on\n\nFrom: a <a@example.com>\nTo: b\nSubject: c",
        f"```\n<!-- PLOOMY_COMMENT -->\n{HEADER}\n-----Original Message-----\n```\nis printed",
        "Keep `<!-- this -->` in.",
    ],
)
def test_a_persons_words_are_kept(body):
    assert read_reply(body) == Reply(body, True, ())


def test_an_answer_under_the_quotation_is_kept():
    reply = read_reply(f"{HEADER}\n{QUOTED}\n\nSQLite")
    assert reply.has_words
    assert reply.text.endswith("> 1. Which store?\n> \n> /ploomy cancel\n\nSQLite")


@pytest.mark.parametrize(
    "body", ["", " \u200b\n", QUOTED, "> ```\n> a\n> ```", f"{HEADER}\n{QUOTED}", "/ploomy go"]
)
def test_a_bare_quote_has_no_words(body):
    assert not read_reply(body).has_words


@pytest.mark.parametrize(
    "body",
    [
        "1B 2A",
        "1b2a",
        "1: b, 2) a",
        "1. B\r\n2. A",
        "2A and 1 (B).",
        "Q1: B; Q2 - A",
        "\uff11\uff22\u3000\uff12\uff21",
        "> Which store?\n1B\n\n> Which port?\n2A\n\nSent from my iPhone",
    ],
)
def test_typed_choices_are_read(body):
    assert typed_choices(read_reply(body)) == {1: 2, 2: 1}


def test_a_lone_letter_answers_the_first_question():
    assert typed_choices(read_reply("b.")) == {1: 2}


@pytest.mark.parametrize(
    "body",
    ["", "yes", "y", "1B but why", "1 bad", "A B", "1A 1B", "0A", "12", "> 1B", "> 2. Port?\n\nB"],
)
def test_anything_else_is_left_to_be_read_as_words(body):
    assert typed_choices(read_reply(body)) is None


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a<!-- b -->c\r\n<!--\r\n\r\nd\r\n-->\r\ne", "ac\n\ne"),
        ("`<!-- a -->`\n```\n<!-- b -->\n```", "`<!-- a -->`\n```\n<!-- b -->\n```"),
        ("a\n<!-- never closed\n\nb", "a\n"),
        ("a <!-- shown\n\nb -->", "a <!-- shown\n\nb -->"),
        ("<div>\n`<!-- a -->`\n</div>", "<div>\n``\n</div>"),
        ("| a |\n|---|\n| b<!-- c --> |", "| a |\n|---|\n| b |"),
    ],
)
def test_only_what_a_maintainer_saw_reaches_a_prompt(body, expected):
    assert visible(body) == expected


PIECES = [*"`>\n\r\t\0 :\\|", "```", "    ", "<!--", "-->", "/ploomy go", HEADER, OURS, FOOTER]
bodies = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)


@given(bodies)
def test_words_and_a_command_at_the_top_survive_whatever_follows(body):
    reply = read_reply(f"My answer\n\n/ploomy ask why\n\n{body}")
    assert (reply.text, reply.has_words) == ("My answer", True)
    assert reply.commands[0].verb == "ask"
    assert reply.commands[0].text.startswith("why")


@given(bodies)
def test_nothing_quoted_or_fenced_is_a_command(body):
    lines = body.replace("\r", "\n").split("\n")
    quote = read_reply("\n".join(f"> {line}" for line in lines))
    assert (quote.commands, quote.has_words, typed_choices(quote)) == ((), False, None)
    assert read_reply(f"~~~~\n{body}\n~~~~").commands == ()


@given(bodies)
def test_line_endings_do_not_change_the_meaning(body):
    body = body.replace("\r", "")
    assert read_reply(body.replace("\n", "\r\n")) == read_reply(body)
