"""Real git objects, held in memory until git itself asks for them."""

import stat
from collections import defaultdict
from typing import NamedTuple

from dulwich.objects import S_IFGITLINK, Blob, Commit, Tree
from dulwich.repo import Repo as BareRepository


class Executable(str):
    """Pushed in place of a file's text: a file with mode 755."""


class Symlink(str):
    """Pushed in place of a file's text: a link to this target."""


class Submodule(str):
    """Pushed in place of a file's text: a submodule at this commit."""


MODES = {Executable: 0o100755, Symlink: stat.S_IFLNK}


class Entry(NamedTuple):
    mode: int
    sha: str

    @property
    def kind(self):
        return {stat.S_IFDIR: "tree", S_IFGITLINK: "commit"}.get(self.mode, "blob")


class Logged(NamedTuple):
    sha: str
    message: str


class Git:
    def __init__(self):
        self.objects = {}
        self.refs = {}
        self._unsaved = []
        self._saved_refs = {}

    def kind(self, sha):
        return self.objects[sha].type_name.decode() if sha in self.objects else None

    def resolve(self, name):
        """The sha that a branch, a ref or a sha names, if any."""
        for ref in (name, f"refs/{name}", f"refs/heads/{name}"):
            if ref in self.refs:
                return self.refs[ref]
        return name if name in self.objects else None

    def parents(self, sha):
        return [parent.decode() for parent in self.objects[sha].parents]

    def history(self, sha):
        while sha:
            yield Logged(sha, self.objects[sha].message.decode())
            sha = next(iter(self.parents(sha)), None)

    def ahead(self, base, head):
        """The commits that `head` has and `base` lacks, oldest first."""
        shared = set(self.history(base))
        return [each.sha for each in self.history(head) if each not in shared][::-1]

    def merge_base(self, base, head):
        shared = set(self.history(base))
        return next((each.sha for each in self.history(head) if each in shared), base)

    def diff(self, base, head):
        """Each file that differs: its path, and its entry on either side."""
        old, new = (
            {path: entry for path, entry in self.walk(sha, True) if entry.kind != "tree"}
            for sha in (base, head)
        )
        paths = sorted({path for path, _ in old.items() ^ new.items()})
        return [(path, old.get(path), new.get(path)) for path in paths]

    def root(self, sha):
        return self.objects[sha].tree.decode() if self.kind(sha) == "commit" else sha

    def walk(self, sha, recursive, prefix=""):
        for name, mode, child in self.objects[self.root(sha)].iteritems():
            path, entry = prefix + name.decode(), Entry(mode, child.decode())
            yield path, entry
            if recursive and entry.kind == "tree":
                yield from self.walk(entry.sha, True, path + "/")

    def find(self, commit, path):
        entry = Entry(stat.S_IFDIR, self.root(commit))
        for name in filter(None, path.encode().split(b"/")):
            if entry.kind != "tree" or name not in self.objects[entry.sha]:
                return None
            mode, sha = self.objects[entry.sha][name]
            entry = Entry(mode, sha.decode())
        return entry

    def read(self, entry):
        return self.objects[entry.sha].data if entry and entry.kind == "blob" else b""

    def blob(self, data):
        return self._add(Blob.from_string(data)).decode()

    def tree(self, base, files):
        return self._add(self._edit(base and self.root(base), files)).decode()

    def commit(self, base, files, *, parents, message, author, time):
        """A commit with the files of `base`, changed by `files`, where None deletes."""
        commit = Commit()
        commit.tree = self.tree(base, files).encode()
        commit.parents = [parent.encode() for parent in parents]
        commit.author = commit.committer = f"{author} <{author}@users.noreply.invalid>".encode()
        commit.author_time = commit.commit_time = int(time.timestamp())
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = message.encode()
        return self._add(commit).decode()

    def save(self, folder, default_branch):
        """Bring the bare repository in `folder` up to date."""
        if not folder.exists():
            folder.mkdir(parents=True)
            BareRepository.init_bare(folder).close()
        with BareRepository(folder) as bare:
            if self._unsaved:
                bare.object_store.add_objects([(each, None) for each in self._unsaved])
            for ref in self._saved_refs.keys() - self.refs.keys():
                del bare.refs[ref.encode()]
            for ref, sha in self.refs.items() - self._saved_refs.items():
                bare.refs[ref.encode()] = sha.encode()
            bare.refs.set_symbolic_ref(b"HEAD", f"refs/heads/{default_branch}".encode())
        self._unsaved, self._saved_refs = [], dict(self.refs)

    def _edit(self, sha, files):
        tree, folders = Tree(), defaultdict(dict)
        if self.kind(sha) == "tree":
            for name, mode, child in self.objects[sha].iteritems():
                tree.add(name, mode, child)
        for path, content in files.items():
            name, _, below = path.partition("/")
            if below:
                folders[name.encode()][below] = content
            else:
                _set(tree, name.encode(), self._leaf(content))
        for name, changes in folders.items():
            folder = self._edit(tree[name][1].decode() if name in tree else None, changes)
            _set(tree, name, (stat.S_IFDIR, self._add(folder)) if len(folder) else None)
        return tree

    def _leaf(self, content):
        if content is None:
            return None
        if isinstance(content, Submodule):
            return S_IFGITLINK, content.encode()
        data = content.encode() if isinstance(content, str) else content
        return MODES.get(type(content), 0o100644), self._add(Blob.from_string(data))

    def _add(self, git_object):
        if self.objects.setdefault(git_object.id.decode(), git_object) is git_object:
            self._unsaved.append(git_object)
        return git_object.id


def _set(tree, name, entry):
    if entry:
        tree[name] = entry
    elif name in tree:
        del tree[name]
