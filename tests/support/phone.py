"""Markdown as a phone shows it: GitHub's renderer and stylesheet, in Chromium, 390 px wide."""

import json
import os
import re
import shutil
import subprocess
from html import unescape
from pathlib import Path

import cmarkgfm
import pytest
from cmarkgfm import Options

CHROMIUM, STYLESHEET = shutil.which("chromium"), os.environ.get("PLOOMY_TEST_CSS")
needs_browser = pytest.mark.skipif(
    not (CHROMIUM and STYLESHEET), reason="needs chromium on PATH, and PLOOMY_TEST_CSS"
)

# GitHub leaves 16 px round a comment, and 16 px inside it.
_PAGE = """<!doctype html><meta charset="utf-8"><style>%s
body { margin: 0 } article { box-sizing: border-box; width: 390px; padding: 16px 32px }
</style>%s"""
_MEASURE = """<script>
document.querySelectorAll("details").forEach(fold => fold.open = true);
const scrolls = it => !it.closest("pre") && it.clientWidth && it.scrollWidth > it.clientWidth + 1;
document.body.textContent = JSON.stringify([...document.querySelectorAll("article")].map(
  page => [page, ...page.querySelectorAll("*")].filter(scrolls).map(it => it.localName)));
</script>"""


def as_html(markdown, *, is_comment=True):
    """A comment breaks its lines at each newline, and a file does not."""
    options = Options.CMARK_OPT_UNSAFE | (Options.CMARK_OPT_HARDBREAKS if is_comment else 0)
    html = cmarkgfm.github_flavored_markdown_to_html(markdown, options)
    box = '<li class="task-list-item"><input class="task-list-item-checkbox"'
    return f'<article class="markdown-body">{html.replace("<li><input", box)}</article>'


def in_browser(html, folder, *arguments):
    page = folder / "page.html"
    page.write_text(_PAGE % (Path(STYLESHEET).read_text(), html))
    command = [
        *(CHROMIUM, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
        *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
        *(["--no-sandbox"] if os.geteuid() == 0 else []),
        *(f"--user-data-dir={folder / 'profile'}", *arguments, page.as_uri()),
    ]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout


def scrolling_sideways(articles, folder):
    """For each, the elements other than code blocks that do so, with every fold open."""
    dumped = in_browser("".join(articles) + _MEASURE, folder, "--dump-dom")
    return json.loads(unescape(re.search(r"<body>(.*)</body>", dumped, re.DOTALL)[1]))
