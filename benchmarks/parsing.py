"""How the work of reading people's text grows with its length.

parsing: Each of the texts in awkward_texts.py is read as a comment, and searched for issues, files
and images. That is timed once, in CPU time, at GitHub's limit and at ten times as much. Linear
growth takes ten times as long, and square growth a hundred times.
"""

import time
from collections.abc import Iterator

from benchmarks.awkward_texts import LONGEST, SCRAPS, text_of
from benchmarks.report import Row
from ploomy.text.references import files_in, images_in, issues_named
from ploomy.text.replies.read import read_reply

REPO = ("acme/widgets", "https://github.com/acme/widgets")


def parsing() -> Iterator[Row]:
    for name, scrap in SCRAPS.items():
        usual, tenfold = (_seconds(text_of(scrap, size)) for size in (LONGEST, 10 * LONGEST))
        yield Row(
            f"Reading 65,536 characters of {name}, and ten times as many",
            f"{usual:.2f} s and {tenfold:.2f} s: {tenfold / usual:.1f} times",
            "under 20 times",
            tenfold < 20 * usual,
        )


def _seconds(text: str) -> float:
    start = time.process_time()
    for read in (read_reply, files_in, images_in):
        read(text)
    issues_named(text, *REPO)
    return time.process_time() - start
