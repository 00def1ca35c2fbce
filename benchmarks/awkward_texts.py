"""The texts that took longest to read, in a search over repeated scraps of Markdown and mail."""

LONGEST = 65_536  # what GitHub allows a body or a comment
# It has all that makes Ploomy look closer.
OPENING = "Fixes #1, in `greet`. <!-- a note -->\n![shot](https://example.com/shot.png)\n\n"
SCRAPS = {
    "prose": "Let `greet` take a name, as the [manual](https://example.com/manual) says.\n\n",
    "brackets": "[",
    "unclosed images": "![",
    "issue numbers": "*#1",
    "headings": "#\n",
    "lists": "-\n+\n",
    "deep quotes": ">" * 19 + "a\n" + "a\n" * 9,
    "accents": "\u0301\u0316",
    "commands": "/ploomy ask\n",
}


def text_of(scrap: str, size: int = LONGEST) -> str:
    return OPENING + scrap * ((size - len(OPENING)) // len(scrap))
