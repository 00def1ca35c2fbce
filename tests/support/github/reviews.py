"""Reviews of a pull request, and the threads on its lines.

    review = pull.review(by="maintainer", state="COMMENTED", body="", comments=[(3, "Why?")])
    thread = review.comments[0]        # or pull.threads[0], or pull.comment(3, "Why?")
    thread.reply("Because.", by=...)   # a review of its own, as is each single comment
    thread.replies                     # each has .body and .author

A comment's place is a line, `(start, end)`, or None for the whole file. The file is the pull's
first, unless `path=` names one. `commit=` reviews an older head. A `state="PENDING"` review is
hidden until `review.submit(state)`, and keeps its id. There is also `review.dismiss()`; assign to
`.body`, `.commit` or a comment's `.side` for the rest. A comment's `line` follows the head, and is
null once any of its lines has changed.
"""

from difflib import SequenceMatcher


class Review:
    def __init__(self, pull, author, body, commit):
        self.hub, self.pull, self.id = pull.hub, pull, pull.hub.next_id()
        self.author, self.body, self.commit = author, body, commit or pull.head
        self.state, self.submitted_at, self.comments = "PENDING", None, []

    def submit(self, state="COMMENTED"):
        with self.hub.lock:
            self.state = state
            self.submitted_at = self.pull.updated_at = self.hub.now()

    def dismiss(self):
        self.state = "DISMISSED"


class LineComment:
    def __init__(self, review, path, place, body, first=None):
        self.hub, self.pull, self.id = review.hub, review.pull, review.hub.next_id()
        self.review, self.author, self.body, self.first = review, review.author, body, first
        self.path, self.place, self.side = path, place, "RIGHT"
        self.commit = first.commit if first else review.commit
        self.created_at = self.hub.now()
        review.comments.append(self)

    def __repr__(self):
        return f"<line comment by {self.author}: {self.body!r}>"

    @property
    def replies(self):
        return [each for each in self.pull.line_comments if each.first is self]

    def reply(self, body, by="maintainer"):
        with self.hub.lock:
            review = self.pull.review(by)
            return LineComment(review, self.path, self.place, body, self.first or self)

    def lines_at(self, commit):
        """The start, which is None for a single line, and the end."""
        if self.place is None:
            return None, None
        start, end = self.place if isinstance(self.place, tuple) else (None, self.place)
        if commit == self.commit:
            return start, end
        matcher = SequenceMatcher(None, self.text_at(self.commit), self.text_at(commit), False)
        for old, new, size in matcher.get_matching_blocks():
            if old < (start or end) and end <= old + size:
                return start and start + new - old, end + new - old
        return None, None

    def text_at(self, commit):
        git = self.pull.repo.git
        return git.read(git.find(commit, self.path)).decode().splitlines()
