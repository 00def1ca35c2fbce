import pytest

from ploomy.citations.check import check_plan
from ploomy.citations.pointers import is_pointer
from ploomy.model.citations import Check
from tests.checkouts.test_absent import POINTER
from tests.citations.test_citations import draft, file

NAMES = """app/page.tsx app/about/page.tsx routes/index.tsx routes/+page.svelte docs/guide.md
src/a.py src/a.ts bin/run @types/a.ts site/[lang]/a.md site/b.md lib/dep data.py"""
TREE = dict.fromkeys([*NAMES.split(), "docs/old src/b.py", "docs/cafe\u0301.md"], "blob")


def problems(plan):
    return check_plan(plan, TREE, {"data.py": POINTER}, {"lib/dep"}).problems


@pytest.mark.parametrize(
    "path",
    [
        "app/[slug]/page.tsx",
        "app/[...slug]/page.tsx",
        "app/[[...slug]]/page.tsx",
        "app/[post-id].tsx",
        "app/(shop)/x.tsx",
        "app/@modal/(.)photo/page.tsx",
        "routes/$id.tsx",
        "routes/posts.$postId.tsx",
        "routes/[id=int]/+page.svelte",
        "site/[locale]/a.md",
        "@types/b.ts",
        "docs/größe.md",
        "docs/план.md",
    ],
)
@pytest.mark.parametrize("prose", ["Edit `{}`.", "Edit it (in {}).", "[it]({}#L3)"])
def test_an_invented_path_with_odd_signs_is_found(prose, path):
    assert [problem.path for problem in problems(draft(plan=prose.format(path)))] == [path]
    assert problems(draft(file(path, "create"), plan=prose.format(path))) == ()


@pytest.mark.parametrize(
    ("prose", "path"),
    [
        ("`docs/user guide.md:3`", "docs/user guide.md"),
        ("`docs/copy (1).md`", "docs/copy (1).md"),
        ("まず`docs/設計.md`を", "docs/設計.md"),
        (r"app/\[slug\]/page.tsx", "app/[slug]/page.tsx"),
        ("`src/a.py src/b2.py`", "src/b2.py"),
        ("`src/gone src/b2.py`", "src/b2.py"),
        ("src/b2.py(12)", "src/b2.py"),
    ],
)
def test_an_invented_path_is_found_from_its_start_to_its_end(prose, path):
    assert [problem.path for problem in problems(draft(plan=prose))] == [path]


@pytest.mark.parametrize(
    "prose",
    [
        "`a/b[0]`, `src/b[0].py`, `src/rows[i].ts`, `src/(n+1)`, `src/len(x).py`, docs/file(s).md",
        "`src/[ab].py`, `site/[ab].md`, `app/[a-z].tsx`, `app/v[0-9]/x.tsx`, `app/(a|b)/x.tsx`",
        "`src/[name].py`, `src/[module]/a.ts`, `src/$name.py`, `app/[NAME].tsx`",
        "`routes/$NAME.tsx`, `routes/${id}.tsx`, `routes/$(id).tsx`, `routes/v$n.tsx`, `$D/b.py`",
        "`bin/run b.py`, `bin/new b.py`, `src/a.py --to b.md`, `bin/x -o b.md`, `src/ b.py`",
        "`site/[lang]/a.md`, `site/[lang]/`, `docs/old src/b.py`, docs/café.md",
        "docs/guide and notes.md, app/aboutのindex.tsx, app/about/にあるx.tsx",
    ],
)
def test_globs_placeholders_commands_and_code_raise_no_alarm(prose):
    assert problems(draft(file("bin/new", "create"), plan=prose)) == ()


@pytest.mark.parametrize(
    ("plan", "reason"),
    [
        (draft(file("lib/dep/a.c"), plan="See lib/dep/a.c."), "is inside a submodule"),
        (draft(file("lib/dep/a.c", "create")), "is inside a submodule"),
        (draft(paths=("lib/dep/a.c",)), "is inside a submodule"),
        (draft(plan="See `lib/dep/a.c`."), "is inside a submodule"),
        (draft(file("data.py", symbol="size")), "is stored in Git LFS"),
    ],
)
def test_what_the_checkout_lacks_cannot_be_mended_even_once_stored(plan, reason):
    stored = Check(verified=(), problems=problems(plan)).model_dump_json()
    [problem] = Check.model_validate_json(stored).problems
    assert problem.reason == f"{reason}, which Ploomy cannot read"
    assert (problem.mendable, problem.nearest) == (False, ())


def test_a_submodule_and_an_lfs_file_can_be_cited_and_a_slip_can_be_mended():
    [problem] = problems(draft(file("lib/dep"), file("data.py"), file("lib/deps/a.c")))
    assert (problem.path, problem.mendable) == ("lib/deps/a.c", True)


def test_a_file_that_only_starts_like_an_lfs_pointer_is_none():
    start, end = "version https://git-lfs.github.com/spec/v1\n", f"oid sha256:{'a' * 64}\nsize 9\n"
    assert is_pointer(f"{start}ext-0-crypt sha256:{'b' * 64}\n{end}")
    assert not is_pointer(start + "ext- " * 70)
