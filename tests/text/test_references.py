import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ploomy.text.references import files_in, images_in, issues_closed, issues_named

URL = "https://github.com/acme/widgets"
REPO = ("acme/widgets", URL)


def test_issues_are_named_in_order_and_once():
    text = f"See #3, gh-1 (Acme/Widgets#7), {URL}/issues/5#issuecomment-9, #3 and 見#8を."
    assert issues_named(text, *REPO) == (3, 1, 7, 5, 8)


@pytest.mark.parametrize(
    "text",
    [
        "other/widgets#1 acme/widgets2#1 not-acme/widgets#1",
        f"{URL}-two/issues/1 https://example.com/acme/widgets/issues/1 https://x.io/?a=#1",
        "[#1](https://github.com/other/repo/issues/1) [top](#1)",
        "`#1`\n```\n#2\n```\n<!-- #3 -->\n\n    #4",
        "&#35; #0 #12ab C#7 #" + "9" * 5000,
    ],
    ids=["repository", "url", "link", "code", "number"],
)
def test_lookalikes_name_no_issue(text):
    assert issues_named(text, *REPO) == ()


@pytest.mark.parametrize(
    "body",
    [
        "Fixes #1",
        "CLOSED: acme/widgets#1.",
        f"Text\r\n- resolves {URL}/issues/1",
        "**Fix** GH-1",
        f"Closes [#1]({URL}/issues/1)",
        "Fixes #1, #2 and relates to #3",
    ],
)
def test_a_keyword_closes_the_issue_that_follows_it(body):
    assert issues_closed(body, *REPO) == {1}


@pytest.mark.parametrize(
    "body",
    [
        "<!-- Write: fixes #1 -->",
        "`fixes #1`",
        "fixes `x` #1",
        "prefixes #1",
        "fixes issue #1",
        "fixes other/widgets#1",
        "## Fixes\n\n#1",
    ],
)
def test_other_wording_closes_nothing(body):
    assert issues_closed(body, *REPO) == frozenset()


@pytest.mark.parametrize(
    "frame",
    [
        "#{n}  0x00007ffff7a42428 in raise (sig=6) at raise.c:54",
        "#{n} /var/www/app.php(12): run()",
        "#{n}      State.build (package:app/main.dart:12:3)",
        "  #{n} 0x4f5a in main /src/a.c:3:1",
        "> #{n} anything\n>   at a.c:3",
        "#{n} DONE 0.1s",
    ],
)
def test_a_backtraces_frames_name_no_issue(frame):
    trace = "\n".join(frame.format(n=n) for n in range(7))
    assert issues_named(f"{trace}\ndescribed in #7\n\n#8 too", *REPO) == (7, 8)


@pytest.mark.parametrize(
    "text",
    ["color: #123", "#336699", "#333", "Step #2 fails", "our #1 priority", "12:00:01 INFO took #4"],
)
def test_a_doubtful_number_comes_last(text):
    first, _ = issues_named(f"{text}\nSee #7", *REPO)
    assert first == 7


def test_attached_files_are_found_in_order_and_once():
    log = "https://github.com/user-attachments/files/1/crash(1).log"
    old = f"{URL}/files/2/журнал.txt"
    video, image = (f"https://github.com/user-attachments/assets/{c * 36}" for c in "ab")
    text = (
        f'[crash.log]({log}) {old}.\n\n{video}\n\n![a]({image}) <img src="{image}"> {log}\n'
        f"`{URL}/files/3/a.txt` <!-- {URL}/files/4/a.txt --> {URL}/blob/main/files/5/a.txt"
    )
    assert files_in(text) == (log, old, video, f"{URL}/files/3/a.txt")


def test_images_are_found_in_order_and_once():
    text = (
        '![a](https://x.io/1 "t") <IMG alt="src=no >" data-src=no src=https://x.io/2>\n\n'
        "[![b][ref]](https://x.io/link) ![a](https://x.io/1) `![c](no)` <!-- <img src=no> -->\n\n"
        "```\n<img src=no>\n```\n\n[ref]: https://x.io/3"
    )
    assert images_in(text) == ("https://x.io/1", "https://x.io/2", "https://x.io/3")


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("![a [b] `]` c\\]](<u v> 't')", "u v"),
        ("![a](\n u(1)\\_2?x=1&amp;y=2\n)", "u(1)_2?x=1&y=2"),
        ("![A  b][]\n\n[a b]: u\n[a b]: later", "u"),
        ("> ![a]\n>\n> [a]: <u>", "u"),
        ("\\![a](no) \\<img src=no> ![b][missing] \\\\![c](u)", "u"),
        ("[" * 60_000 + "![a](u)", "u"),
        ("![a](u)" + "![" * 30_000, "u"),
        (f"<img src=&#{'9' * 5000};>", f"&#{'9' * 5000};"),
    ],
    ids=["alt", "target", "label", "quote", "escape", "brackets", "unclosed", "entity"],
)
def test_an_image_is_found_however_it_is_written(text, url):
    assert images_in(text) == (url,)


def test_images_are_found_in_rendered_html():
    body_html = (
        '<div class="highlight"><pre>a\n\n```\n![b](no)</pre></div>\n'
        '<p><a href="no"><img src="https://x.io/1.png?jwt=a&amp;b=c&copy=1"></a></p>'
    )
    assert images_in(body_html) == ("https://x.io/1.png?jwt=a&b=c&copy=1",)


@given(st.lists(st.sampled_from([*"`\n\\ >", "\n\n", "``", "```", "    ", "- ", " #1 "])))
def test_an_issue_is_named_just_where_it_shows_outside_code(pieces):
    text = "".join(pieces)
    spans = [span for block in MarkdownIt().parse(text) for span in block.children or []]
    shown = any(span.type == "text" and "#1" in span.content for span in spans)
    assert issues_named(text, *REPO) == ((1,) if shown else ())
