import html
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ploomy.agents.environment import secrets_in
from ploomy.text.filter import Filter, split
from ploomy.text.replies.read import read_reply

SHA = "0123456789abcdef" * 2 + "01234567"
SECRET = "Zq7_swordfish-Xk9"
JWT = "eyJhbGciOiJSUzI1NiJ9.eyJpc3MiOiIxMjMifQ.c2ln-bmF0_dXJl"
KEY_LINES = ["MIIEow" + "Ab1+" * 14, "kJ8s" + "Cd2/" * 15]
KEY = "\n".join(["-----BEGIN RSA PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"])
CHECKOUT = f"/home/owner/.ploomy/repos/42/{SHA}"
FILTER = Filter(
    secrets=frozenset({SECRET, KEY, "owner@example.org", ""}),
    checkouts="/home/owner/.ploomy/repos",
    private_folders=("/home/owner", "/tmp/run-1/"),
)
FILES = f"https://x.io/a/b/blob/{SHA}"
FILE, COMMENT = (made("https://x.io/a/b", SHA) for made in (FILTER.for_file, FILTER.for_comment))
GITHUB = MarkdownIt("commonmark").enable(["table", "strikethrough"])
GITHUB.validateLink = lambda url: True

PIECES = [
    *"`<>[]()!\\|*_#@&:-= \t\n\r\0\x1b\u202e\ud800a1語",
    *["\n", "\n\n", "\n\n", "  ", "    ", "``", "```", "\n```\n", "~~~", "> ", "- ", "1. ", "# "],
    *["@user", "@org/team", "&#64;user", "&commat;", "@&#117;ser", "me@example.com", "&#x202e;"],
    *["fixes ", "Closes: ", "f&#105;x ", "#1", "&#35;1", "a/b#2", "https://x.io/a/b/issues/3"],
    *["<!--", "-->", "<!-- PLOOMY_COMMENT -->", "PLOOMY_STATE", "PLOOMY&#95;KEY", "/ploomy go"],
    *["<div>", "</details>", "<img src=x>", "<https://x.io>", "https://x.io/", "www.x.io/"],
    *["![", "](", "![alt](https://x.io/i.png)", "[ref]", "[ref]: https://x.io", "[^1]: "],
    *["[a](javascript:b)", "[a](b)", "<data:a>", "\n[ref]: data:a\n", "**", "~", "$", ")", "/"],
    *["\n|-|-|\n", "a|b", "`code`", "`@user<b>`", "\n===\n", SECRET, CHECKOUT + "/"],
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=30).map("".join)
limits = st.none() | st.integers(0, 120)


def tokens_of(markdown):
    for token in GITHUB.parse(markdown):
        yield token
        yield from token.children or []


def shown(markdown):
    return html.unescape(re.sub(r"<[^>]*>", "", GITHUB.render(markdown))).strip()


def shown_prose(markdown, *, links):
    """What a reader sees outside code, with a full stop for each edge of an element."""
    pieces, in_link = [], False
    for token in tokens_of(markdown):
        in_link = token.type == "link_open" or (in_link and token.type != "link_close")
        if token.type == "text" and (links or not in_link):
            pieces.append(token.content)
        else:
            pieces.append("\n" if token.type == "softbreak" else ".")
    return "".join(pieces)


def assert_inert(markdown):
    kinds = {token.type for token in tokens_of(markdown)}
    assert not kinds & {"html_block", "html_inline", "image"}
    assert not re.search(r"(?<![A-Za-z0-9])@[A-Za-z0-9]", shown_prose(markdown, links=False))
    prose = shown_prose(markdown, links=True)
    closing = r"(?i)\b(fix|fixes|closes):?\s+(#\d|a/b#\d|https://x.io/a/b/issues/\d)"
    assert not re.search(closing, prose)
    for link in (token for token in tokens_of(markdown) if token.type == "link_open"):
        assert not re.match(r"(?i)(?!https?:|mailto:)[a-z]+:", link.attrs["href"])
    for text in (markdown, prose):
        assert not re.search("[\0\r\x1b\u202e\ud800]", text)
        assert "swordfish" not in text
    assert read_reply(markdown).commands == ()


def assert_stands_alone(markdown):
    before, after = "+ ours\n", "<!-- ours -->\n\n[ref] `ours`\n"
    together = GITHUB.render(f"{before}\n{markdown}\n\n{after}")
    assert together.endswith(GITHUB.render(after))
    if not markdown.startswith("+"):
        assert together.startswith(GITHUB.render(before))


@settings(max_examples=150)
@given(texts, limits)
def test_any_text_becomes_inert_bounded_blocks_that_stand_alone(text, limit):
    result = FILTER.block(text, limit)
    assert limit is None or len(result) <= limit
    assert_inert(result)
    assert_stands_alone(result)
    assert FILTER.block(result, limit) == result


@settings(max_examples=200)
@given(texts, limits, st.sampled_from(["{}", "- {}", "### {}", "**Why:** {}"]))
def test_any_text_becomes_one_inert_line_that_keeps_its_place(text, limit, place):
    result = FILTER.line(text, limit)
    assert limit is None or len(result) <= limit
    assert "\n" not in result
    assert FILTER.line(result, limit) == result
    page = place.format(result + " `ours`")
    assert_inert(page)
    plain = place.format("words `ours`")
    assert [t.type for t in GITHUB.parse(page)] == [t.type for t in GITHUB.parse(plain)]
    assert "<code>ours</code>" in GITHUB.render(page)


@given(texts)
def test_any_text_becomes_one_span_or_one_fence(text):
    span, fence = FILTER.code(text), FILTER.fenced(text)
    assert [token.type for token in GITHUB.parse(span)[1].children] == ["code_inline"]
    assert [token.type for token in GITHUB.parse(fence)] == ["fence"]
    assert_inert(span)
    assert_inert(fence)
    assert_stands_alone(fence)


@given(st.lists(st.sampled_from([*"<>@&#[]()!\\* \n", "@user", "fixes #1", "<!--", "![a](b)"])))
def test_code_stays_byte_for_byte(pieces):
    code = "".join(pieces)
    span = "`x" + code.replace("\n", " ") + "`"
    nested = "".join(f"   {line}\n" for line in code.split("\n"))
    text = f"See {span}.\n\n```py\n{code}\n```\n\n1. Then\n\n   ~~~\n{nested}   ~~~"
    assert FILTER.block(text) == text
    assert FILTER.line(span) == span


@pytest.mark.parametrize(
    "text",
    [
        "# Plan\n\n- one\n  - [ ] **two**\n\n1. three\n\n> four\n\n---\n\nline  \nbreak",
        "| a | b |\n|---|:-:|\n| `@x` | `a \\| <b>` |",
        'See [`a.py`](https://x.io/a_(b).py#L1 "title"), <https://x.io/@me> and #12.',
        "[docs](https://x.io/a)`b` and [`c`](https://x.io/c)、`d`",
        "Write to me@example.com or <me@example.com>; a < b, c <= d, <5 ms, R&D and more!",
        "日本語の計画。中文,한국어 👩\u200d💻",
        "Text\n\n    @indented <code>\n\nA `span over\ntwo @lines`.",
        "# Heading\n    @indented <code>",
        f"Commit {SHA} fixes the task-runner-configuration-loader (see #3).",
    ],
)
def test_ordinary_markdown_is_unchanged(text):
    assert FILTER.block(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cc @user, 語@org/team", "cc `@user`, 語`@org/team`"),
        ("See https://x.io/@scope/pkg.", "See `https://x.io/@scope/pkg`."),
        ("[@a](https://x.io/@b)", "[`@a`](https://x.io/@b)"),
        ("**Fixes** #1, Closes: a/b#2", "**`Fixes`** #1, `Closes`: a/b#2"),
        ("fix [it](https://x.io/a/b/issues/3)", "`fix` [it](https://x.io/a/b/issues/3)"),
        ("![a chart](https://x.io/i.png)", "`![a chart](https://x.io/i.png)`"),
        ("[unused]: https://x.io", "`[unused]`: https://x.io"),
        ("- a\n  ```py\n  x", "- a\n  ```py\n  x\n  ```"),
        ("    @indented", "```\n@indented\n```"),
        ("-\n\t\n\t@user", "-\n\t\n\t`@user`"),
        ("| a |\n|-|\n| `ls | wc` |", "| a |\n|-|\n| `ls \\| wc` |"),
        ("one ` tick", "one `` ` `` tick"),
        ("https://x.io/`@user`", "`https://x.io/@user`"),
        ("<!-- PLOOMY_KEY: 1 -->", "`<!-- PLOOMY_KEY: 1 -->`"),
        ("Say\n /Ploomy go", "Say\n `/Ploomy` go"),
        (SECRET.replace("_", "\\_"), "[redacted]"),
    ],
)
def test_what_could_act_stays_readable(text, expected):
    assert FILTER.block(text) == expected


@pytest.mark.parametrize("text", ["[x] done", "1. one", "# title #", "---", "C:\\", "> quote"])
def test_a_line_shows_as_written_in_a_list_item(text):
    assert shown(f"- {FILTER.line(text)}") == text


def test_a_long_text_is_cut_at_a_word_and_its_fence_closed():
    assert FILTER.line("one two three four five six", 21) == "one two three four…"
    assert FILTER.block("```\n" + "line\n" * 9 + "```", 24) == "```\nline\nline\nline…\n```"


def test_a_cut_at_any_place_revives_nothing_and_shows_no_part_of_a_secret():
    text = f"`@user<b>fixes #1`{SECRET}`![a](b)`"
    for limit in range(len(text)):
        result = FILTER.block(text, limit)
        assert_inert(result)
        assert SECRET[:2] not in result


@pytest.mark.parametrize(
    "secret",
    [
        SECRET,
        KEY,
        KEY_LINES[1],
        KEY.replace("Ab1", "Xy9").replace("Cd2", "Zw8").replace("\n", "\\n"),
        "-----BEGIN PRIVATE KEY-----\n" + "Qr5t" * 16,
        "Owner@Example.org",
        "ghp_" + "a1B2" * 9,
        f"ghs_12345_{JWT}",
        "github_pat_11" + "aB3_" * 20,
        "sk-ant-api03-" + "aB3-" * 20,
        "sk-" + "a1B2" * 12,
        "AKIA" + "A1B2" * 4,
        JWT,
        *(prefix + "_" + "a1B2" * 9 for prefix in ("sk_live", "rk_live", "whsec", "hf", "npm")),
        *(prefix + "ab12" * 16 for prefix in ("dop_v1_", "shpat_", "sntryu_", "gsk_", "xai-")),
        *(prefix + "a1B-" * 15 for prefix in ("pypi-AgE", "glpat-", "hvs.", "ya29.", "xoxb-1")),
        "SG." + "aB" * 11 + "." + "c" * 43,
        "hooks.slack.com/services/" + "T0123ABCD/B0123ABCD/" + "a1B2" * 6,
    ],
    ids=lambda secret: secret[:14],
)
def test_a_secret_is_redacted_whole_even_in_code(secret):
    assert FILTER.redact(f"key='{secret}'; go") == "key='[redacted]'; go"
    assert FILTER.block(f"```\n{secret}\n```") == "```\n[redacted]\n```"


def test_a_password_in_a_url_or_a_header_is_redacted():
    assert FILTER.redact("postgres://app:p@ss@db/x") == "postgres://app:[redacted]@db/x"
    assert FILTER.redact("Authorization: Basic " + "eC1h" * 9) == "Authorization: Basic [redacted]"


def test_a_filter_does_not_print_its_secrets():
    assert SECRET not in repr(FILTER)


@pytest.mark.parametrize(
    "text",
    [
        f"{SHA} sk-learn-compatible-estimator-api risk-assessment ghs_token_for_installation",
        "https://x.io:8080/@me postgres://app:${PASSWORD}@db git@x.io:a/b.git",
        'if line.startswith("-----BEGIN RSA PRIVATE KEY-----"): load(line)',
        "/home/owner2/a /srv/home/owner/a https://x.io/home/owner /tmp/run-12",
        "uses: docker://alpine:3.20@sha256:" + "ab12" * 16,
        "postgres://shop:shop@localhost/test amqp://user:password@host",
        "sk_live_… hf_hub_download npm_config_cache pypi-publish AKIA" + "IOSFODNN7EXAMPLE",
    ],
)
def test_ordinary_code_is_not_redacted(text):
    assert FILTER.redact(text) == text


def test_local_paths_become_relative():
    text = f"{CHECKOUT}/src/a.py:3 in {CHECKOUT}, file://{CHECKOUT}/.ci /home/owner/x /tmp/run-1/y"
    assert FILTER.redact(text) == "src/a.py:3 in ., .ci ~/x ~/y"
    assert FILTER.redact("cc -I/home/owner/a; 見る/home/owner/b") == "cc -I~/a; 見る~/b"


def test_a_folder_with_an_everyday_name_damages_no_text():
    text = "and/or / the plans WORKDIR /app target=/root/.cache /home/runner/work"
    clean = Filter(frozenset(), "/w", ("/", "plans", "/app", "/root", "/home/runner", "/root/.p"))
    assert clean.redact(text + " /root/.p/a") == text + " ~/a"


@pytest.mark.parametrize("word", ["production", "Swordfish", "not-needed", "application/json"])
def test_a_configured_everyday_word_is_redacted_only_where_it_stands_as_a_secret(word):
    clean = Filter(frozenset(secrets_in({"API_KEY": word, "PASSWORD": "password"})), "", ())
    prose = f"Ask for a password in {word}, with `mode={word}`."
    assert clean.redact(prose) == prose
    assert clean.redact(f"API_KEY={word} me:{word}@db") == "API_KEY=[redacted] me:[redacted]@db"


def test_parts_end_between_blocks():
    first, second = "# Plan\n\n**Look** at this, and at that:", "```\ncode\n\nmore\n```"
    assert split(f"{first}\n\n{second}\n", 40) == [first, second]
    assert split(first, 40) == [first]
    assert split(f"{first}\n\n    @indented", 40) == [first, "```\n@indented\n```"]


def test_a_part_never_starts_with_an_indent():
    parts = split("x" * 39 + "\n" + " " * 9 + "\n\n    @indented", 40)
    assert parts == ["x" * 39, "```\n@indented\n```"]


def test_a_long_fence_is_closed_and_reopened_with_every_line_kept():
    code = "".join(f"  @line({n})\n\n" for n in range(40))
    nested = "".join(f"    {line}\n" for line in code.splitlines())
    for text in (f"```py\n{code}```", f"- a\n  - b\n    ```py\n{nested}    ```"):
        fences = [t for part in split(text, 90) for t in GITHUB.parse(part) if t.type == "fence"]
        assert {fence.info for fence in fences} == {"py"}
        assert "".join(fence.content for fence in fences) == code


def test_a_long_table_repeats_its_header():
    header = "| a | b |\n|---|---|\n"
    parts = split(header + "| 1 | 2 |\n" * 20, 70)
    assert all(part.startswith(header) for part in parts)
    assert sum(part.count("| 1 | 2 |") for part in parts) == 20


@settings(max_examples=150)
@given(st.lists(texts, max_size=3).map("字".join), st.integers(30, 90))
def test_parts_fit_stay_inert_and_lose_nothing(text, limit):
    whole = FILTER.block(text)
    parts = split(whole, limit)
    for part in parts:
        assert len(part) <= limit
        assert_inert(part)
        assert_stands_alone(part)
    joined = iter("".join(parts))
    assert all(character in joined for character in re.findall("[字語]", whole))


CODE = [
    *["__init__.py", "__all__", "List<T>", "Map<K, V>", "a*b*c", "2**8", r"\d+\.", r"C:\*.txt"],
    *["x[0](y)", "x[i + 1](y)", "vec![1]", "&copy=1", "&amp;", "~/a", "a~b~c", "$a", "$a$b"],
    *["<div>", '<a href="b c">', "<in.txt", "*args", "**kwargs", "src/**/*.py", "_private", "*.js"],
    *["a_b_c", "a|b", "2>&1", "@acme/web", "<!-- TOC -->", "[a](javascript:alert(1))", "日本語"],
]
MARKDOWN = ["**very bold**", "*it*", "_so_", "__two words__", "~~gone~~", "`a*b`", "**`c`:**"]
WORDS = ["and", "it's", "(see", "#3).", "5", "<", "*", "-", "a.b,", "é", "me@example.com"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(CODE + MARKDOWN + WORDS), max_size=8))
def test_text_with_nothing_to_defuse_reads_the_same(pieces):
    text = " ".join(["So", *pieces])
    reads = " ".join(["So", *(shown(each) if each in MARKDOWN else each for each in pieces)])
    for result in (FILE.block(text), FILE.line(text), COMMENT.block(text)):
        assert shown(result if "\\|" not in result else f"|{result}|\n|-|") == reads
    assert FILE.block(text).replace("`", "") == text.replace("`", "")
    assert all(piece in FILE.block(text) for piece in pieces)


@given(texts)
def test_the_file_holds_no_image_or_html_and_is_inert_once_split(text):
    result = FILE.block(text)
    assert not {token.type for token in tokens_of(result)} & {"html_block", "html_inline", "image"}
    for part in split(result, 60_000):
        assert_inert(part)


def test_the_file_keeps_what_acts_only_in_a_comment():
    text = "Tell @user that it fixes #1.\n/ploomy go\n\n```\n<!-- PLOOMY_KEY: 1 -->\n```"
    assert FILE.block(text) == text


@pytest.mark.parametrize(
    "command",
    [
        "pnpm --filter @acme/web test <fixtures/in.txt",
        r"grep -E '\d+\.' *.py  >out",
        'test "`cat a`" = b',
        "Get-ChildItem *.py",
        "[ -f a ] && echo $a",
        "# build first\nmake \\\n    all",
    ],
)
def test_a_bare_command_as_a_check_becomes_code(command):
    assert command in FILE.check(command)
    assert shown(FILE.check(command)) == command


@pytest.mark.parametrize(
    "check", ["`a <b` passes", "run `a -b` twice", "The page is **red**.", "```\nmake\n```", "tox"]
)
def test_a_check_in_markdown_is_unchanged(check):
    assert FILE.check(check) == check


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[the greeter](src/app.py)", f"[the greeter]({FILES}/src/app.py)"),
        ("**[`a`](./a.py#L3)**", f"**[`a`]({FILES}/a.py#L3)**"),
        ("[a](a.py:3) [b](</b c>)", f"[a]({FILES}/a.py#L3) [b]({FILES}/b%20c)"),
        (f"[a]({CHECKOUT}/a.py) [b](../../b)", f"[a]({FILES}/a.py) [b]({FILES}/b)"),
        ("[a][R], [r], x[r]\n\n[r]: a.py", f"[a]({FILES}/a.py), [r]({FILES}/a.py), x[r]"),
        ("[a][]\n\n[a]: https://x.io 'title'", "[a](https://x.io)"),
        ("[a][r]\n\n[r]: javascript:b", "`[a](javascript:b)`"),
        ("[a](//x.io) <file:a> [b](#c)", "`[a](//x.io)` `<file:a>` [b](#c)"),
    ],
)
def test_a_link_leads_where_it_was_meant_to_or_is_no_link(text, expected):
    assert FILE.block(text) == FILE.line(text) == COMMENT.block(text) == expected


def test_fenced_code_in_a_list_item_keeps_its_lines():
    item = FILE.item("Use:\n```py\nif a:\n\tb\n```", 2)
    fences = [t for t in GITHUB.parse(f"- a\n  - Why: {item}\n- b") if t.type == "fence"]
    assert [(fence.content, fence.level) for fence in fences] == [("if a:\n\tb\n", 4)]
