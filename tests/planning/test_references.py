import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ploomy.planning.references import images_in, issues_closed, issues_named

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


def test_images_are_found_in_order_and_once():
    text = (
        '![a](https://x.io/1 "t") <IMG alt="src=no >" data-src=no src=https://x.io/2>\n\n'
        "[![b][ref]](https://x.io/link) ![a](https://x.io/1) `![c](no)` <!-- <img src=no> -->\n\n"
        "```\n<img src=no>\n```\n\n[ref]: https://x.io/3"
    )
    assert images_in(text) == ("https://x.io/1", "https://x.io/2", "https://x.io/3")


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
