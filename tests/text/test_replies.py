import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ploomy.model.thread import UNNUMBERED, Command, Reply
from ploomy.text.replies.read import read_reply, visible

OURS = """<!-- PLOOMY_COMMENT -->
<!-- PLOOMY_KEY: v1-questions-1 -->

@ann I have read the code. These are yours to decide before I write the plan.

#### 1. Each book has free-text `notes`, which `shelf list` never shows. Should we export them?
- [ ] **1A** No, only title and author **(recommended)**
- [ ] **1B** Yes, always

Why 1A: An export is likely to be shared, and [notes](https://x.io/notes) are private today.

#### 2. Where should the CSV go?
- [ ] **2A** To stdout, like `shelf list` **(recommended)**
- [ ] **2B** To `books.csv`, replacing any old one

---
- [ ] **Go ahead** with the recommendation wherever nothing is ticked

Tick one box for each question, or reply with `1A 2A`, your own words, or `/ploomy go`. Thank you.
"""
HELP = """Start a line with one of these:

| Command | What it does |
|---|---|
| `/ploomy go` | takes the recommended answers |
| `/ploomy revise <what>` | writes the next version of the plan |
| `/ploomy cancel` | stops the work |"""


def quoted(text):
    return "\n".join(f"> {line}" for line in text.strip().split("\n"))


def mailed(markdown, width=72):
    text = re.sub(r"<!--.*-->|#### |\*\*|`|\[ \] |\|", "", markdown)
    text = re.sub(r"\[(\w+)\]\((\S+)\)", r"\1 <\2>", text)
    text = text.replace("@ann", "@ann <https://github.com/ann>")
    lines = text.strip().split("\n")
    return "\n".join(textwrap.fill(line, width, break_long_words=False) for line in lines)


def read(body, ours=OURS):
    return read_reply(body, [HELP, ours])


QUOTED = quoted(OURS)
MAILED = mailed(OURS)
OUTLOOK = (
    "________________________________\nFrom: ploomy[bot] ***@***.***>\nSent: Thursday\nTo: a/b\n"
    "Subject: Re: [a/b] Export my books\n(Issue #1)\n"
)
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
        "<pre>a</pre>\n/ploomy go",
        "Use a <code> tag, or `<pre>`.\n/ploomy go",
        QUOTED.replace("[ ] **Go", "[x] **Go"),
        f"/ploomy go\n\nSent from my iPhone\n\n{HEADER}\n\n{QUOTED}",
    ],
)
def test_a_command_is_heard_however_it_is_typed(body):
    assert [command.verb for command in read(body).commands] == ["go"]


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
        "<pre>\n/ploomy cancel\n</pre>",
        "See <CODE class=x>\n\n/ploomy cancel\n\n</CODE>",
        "<blockquote>\n<blockquote>a</blockquote>\n\n/ploomy cancel\n</blockquote>",
        "<pre>\n/ploomy cancel",
        f"Thanks\n{OUTLOOK}\n/ploomy cancel",
        f"Thanks\n{HEADER}\n\n/ploomy cancel\n\n{FOOTER}",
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
        f"> {HEADER}\n>\n{QUOTED}",
        f"{HEADER}\n{QUOTED}\n\n{FOOTER}",
        f"{HEADER}\n> *ploomy[bot]* left a comment (a/b#1)\n> <https://x.io/1>\n>\n"
        + quoted(f"{MAILED}\n\n{FOOTER}"),
        f"{OUTLOOK}\n{MAILED}\n\n{FOOTER}",
        f"{OUTLOOK}\n{mailed(HELP)}",
        f"Von: ploomy[bot] ***@***.***>\nGesendet: Donnerstag\nAn: a/b\n\n{MAILED}",
        f"{HEADER}\n{OURS}",
        QUOTED,
        FOOTER,
        "<!-- hidden -->",
    ],
)
def test_what_a_mail_program_added_is_left_out(tail):
    assert read(f"Use SQLite.\n\n{tail}") == Reply("Use SQLite.", True, ())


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
        "From: notifications@shop.example\nSubject: Welcome\nReply-To: a@b.c\n\nUse these.",
        "Like this:\n-----Original Message-----\nHello",
        "> #### 2. Where should the CSV go?\n\nTo a file",
        "Yes, always",
        "1B Yes, always",
        f"No.\n\n{HEADER}\n> Something that Ploomy's comment no longer says",
    ],
)
def test_a_persons_words_are_kept(body):
    assert read(body) == Reply(body, True, ())


@pytest.mark.parametrize("answer", ["SQLite", "1B Yes, always", "👍", "https://x.io/spec"])
@pytest.mark.parametrize("copy", [f"{HEADER}\n{quoted(MAILED)}", f"{OUTLOOK}\n{MAILED}"])
def test_an_answer_above_or_under_the_copy_is_kept(copy, answer):
    assert read(f"{answer}\n\n{copy}") == Reply(answer, True, ())
    assert answer in read(f"{copy}\n\n{answer}").text


@given(st.integers(20, 120), st.booleans())
def test_a_copy_is_known_however_it_is_wrapped(width, quote):
    copy = mailed(OURS, width)
    body = f"b\n\n{HEADER}\n{quoted(copy) if quote else copy}\n\n{FOOTER}"
    assert read(body) == Reply("b", True, (), {UNNUMBERED: 2})


@pytest.mark.parametrize("answer", ["A file, please", "To stdout", "2A", "?", "https://x.io/spec"])
@pytest.mark.parametrize(
    ("copy", "mark"), [(MAILED, ""), (quoted(MAILED), ""), (quoted(MAILED), "> "), (QUOTED, "> ")]
)
def test_an_answer_typed_into_the_copy_is_heard_under_its_question(copy, mark, answer):
    reply = read(f"{OUTLOOK}\n" + copy.replace("CSV go?", f"CSV go?\n{mark}{answer}"))
    assert reply.has_words
    assert reply.text.replace("#### ", "") == f"> 2. Where should the CSV go?\n{answer}"


def test_words_run_into_the_header_are_kept():
    assert read(f"Use SQLite.{HEADER}\n{QUOTED}").text.startswith("Use SQLite.")


def test_somebody_elses_quoted_answer_is_not_theirs():
    reply = read(quoted(f"{QUOTED}\n\n1B"))
    assert (reply.has_words, reply.choices) == (False, None)


def test_words_added_to_a_line_of_ours_are_heard_and_run_nothing():
    copy = mailed(OURS, 74).replace("Yes, always", "Yes, always <- this") + " Bye."
    reply = read(f"{OUTLOOK}\n{copy}\n\n{FOOTER}")
    assert "Should we export them?" in reply.text.replace("\n> ", " ")
    assert "1B Yes, always <- this" in reply.text
    assert (reply.has_words, reply.commands) == (True, ())


@pytest.mark.parametrize("verb", ["revise", "ask"])
@pytest.mark.parametrize("quote", ["> Old callers may break.", quoted(HELP), QUOTED])
def test_a_quote_belongs_to_the_command_under_it(quote, verb):
    reply = read(f"/ploomy revise add a test\n\n{quote}\n/ploomy {verb} drop this")
    first, second = reply.commands
    assert first.text == "add a test"
    assert second.text.endswith(f"{quote.splitlines()[-1]}\n\ndrop this")


@pytest.mark.parametrize(
    "body",
    [
        QUOTED.replace("[ ] **1B", "[x] **1B"),
        OURS.replace("[ ] **1B", "[X] **1B"),
        "> - [x] **1B** Yes, always",
        "[x] **1B**",
    ],
)
def test_a_box_ticked_in_a_copy_is_an_answer(body):
    assert read(body) == Reply("Ticked 1B Yes, always", True, (), {1: 2})


def test_a_box_that_was_ticked_already_is_no_answer():
    ours = OURS.replace("[ ] **1A", "[x] **1A").replace("[ ] **Go", "[x] **Go")
    assert read(quoted(ours), ours) == Reply("", False, ())
    assert read(quoted(ours.replace("[ ] **2B", "[x] **2B")), ours).choices == {2: 2}


@pytest.mark.parametrize(
    "body", ["[x] **1B** unless private", "[x] **1A**\n[x] **1B**", "> - [x] **1B** An old option"]
)
def test_a_tick_that_is_no_plain_choice_is_read_as_words(body):
    reply = read(body)
    assert (reply.has_words, reply.choices) == (True, None)


@pytest.mark.parametrize("body", ["```\n[x] **1B**\n```", "> > - [x] **1B** Yes, always"])
def test_a_tick_that_is_only_shown_is_no_choice(body):
    assert read(body).choices is None


@pytest.mark.parametrize(
    ("body", "verb"),
    [
        ("`/ploomy revise drop it`", "revise"),
        ("`/ploomy revise` drop it", "revise"),
        ("```sh\n/ploomy GO\n```", "go"),
        ("<pre>\n/ploomy cancel\n</pre>", "cancel"),
        ("    /ploomy retry", "retry"),
        ("@ploomy revise drop it", "revise"),
        ("Thanks!\n@acme-plans[bot] please retry", "retry"),
        ("ploomy revise drop it", "revise"),
        ("\\ploomy go", "go"),
        ("/ ploomy ask why?", "ask"),
        ("/ploomy-plan", "plan"),
        ("**/ploomy go**", "go"),
        ("- /ploomy help", "help"),
        ("`/ploomy redo`", ""),
    ],
)
def test_an_attempt_at_a_command_is_noticed(body, verb):
    assert read_reply(body, slug="acme-plans") == Reply(body, True, (), meant=verb)


@pytest.mark.parametrize(
    "body",
    [
        "Say `/ploomy revise` for that.",
        "`/ploomy revise` is what you want.",
        "`/ploomy go` takes the recommended answers",
        "I ran\n```\n/ploomy go\n```",
        "ploomy plan crashes here",
        "Ploomy asked too much",
        "@ploomy go with SQLite",
        "/ploomy/plan.py fails",
        "> @ploomy revise it",
        HELP,
        "- `/ploomy ask <question>`\n- `/ploomy go`",
    ],
)
def test_talk_about_a_command_is_no_attempt(body):
    assert read_reply(body).meant is None


def test_a_signature_is_no_text_for_a_command():
    assert read("/ploomy ask\n\nSent from my iPhone").commands == (Command("ask", ""),)


@pytest.mark.parametrize(
    "body",
    [
        "",
        " \u200b\n",
        QUOTED,
        "> ```\n> a\n> ```",
        f"{HEADER}\n{QUOTED}",
        "/ploomy go",
        "Sent from my iPhone",
    ],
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
    assert read_reply(body).choices == {1: 2, 2: 1}


def test_a_lone_letter_names_no_question():
    assert read_reply("b.").choices == {UNNUMBERED: 2}


@pytest.mark.parametrize(
    "body",
    ["", "yes", "y", "1B but why", "1 bad", "A B", "1A 1B", "0A", "12", "> 1B", "> 2. Port?\n\nB"],
)
def test_anything_else_is_left_to_be_read_as_words(body):
    assert read_reply(body).choices is None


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
    reply = read(f"My answer\n\n/ploomy ask why\n\n{body}")
    assert (reply.text, reply.has_words) == ("My answer", True)
    assert reply.commands[0].verb == "ask"
    assert reply.commands[0].text.startswith("why")


@given(bodies)
def test_nothing_quoted_or_fenced_is_a_command(body):
    lines = body.replace("\r", "\n").split("\n")
    quote = read_reply("\n".join(f"> {line}" for line in lines))
    assert (quote.commands, quote.has_words, quote.choices) == ((), False, None)
    assert read_reply(f"~~~~\n{body}\n~~~~").commands == ()


@given(bodies)
def test_line_endings_do_not_change_the_meaning(body):
    body = body.replace("\r", "")
    assert read_reply(body.replace("\n", "\r\n")) == read_reply(body)


def test_a_quote_stays_with_the_command_under_it_even_if_that_has_no_words():
    first, second = read_reply("> Step 2\n/ploomy revise\n/ploomy ask why?").commands
    assert (first.text, second.text) == ("> Step 2", "why?")


def test_a_character_number_of_any_length_is_read_as_text():
    body = f"&#{'9' * 5000};"
    assert read_reply(body).text == body


def test_a_comment_gives_at_most_fifty_commands_and_loses_no_words():
    commands = read_reply("".join(f"/ploomy ask {n}\n" for n in range(51))).commands
    assert (len(commands), commands[-1].text) == (50, "49\n/ploomy ask 50")


@pytest.mark.parametrize(
    "typed",
    [
        "/ploomy revise名前を必須に",
        "/ploomy revise：名前を必須に",  # noqa: RUF001
        "／ｐｌｏｏｍｙ　ｒｅｖｉｓｅ　名前を必須に",  # noqa: RUF001
    ],
)
def test_a_command_typed_with_an_input_method_runs(typed):
    [command] = read_reply(typed).commands
    assert (command.verb, command.text) == ("revise", "名前を必須に")


@pytest.mark.parametrize("quoted", ["", "> Earlier words.\n\n"])
@pytest.mark.parametrize("header", [HEADER, "On 4 Jan 2027, Ada <ada@example.com> wrote:"])
def test_no_command_below_a_mails_header_runs(header, quoted):
    assert read_reply(f"Thanks.\n\n{header}\n\n{quoted}/ploomy cancel").commands == ()
