import pytest

from ploomy.checkouts.absent import what_is_absent
from tests.checkouts.test_pool import citing

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"


async def test_a_whole_checkout_lacks_nothing(checkouts, repo):
    commit = repo.commit({".gitattributes": "*.md filter=lfs", "lfs.md": f"Such as:\n{POINTER}"})
    await checkouts.prepare(1, commit, repo.remote)
    assert await checkouts.absent(1, commit) == ()


async def test_submodules_and_lfs_files_are_named(checkouts, repo):
    (repo.path / "vendor").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'b' * 40},vendor")
    commit = repo.commit({"a.bin": POINTER, "größe 2.bin": POINTER, "a.py": "#" * len(POINTER)})
    await checkouts.prepare(1, commit, repo.remote)
    assert await checkouts.absent(1, commit) == (
        "Submodules are not fetched, so these folders are empty: `vendor`.",
        "Git LFS files are not fetched, so these hold only a pointer: `a.bin`, `größe 2.bin`.",
    )


@pytest.mark.parametrize(
    ("paths", "ending"),
    [
        ([f"{n:04}" for n in range(2000)], "`0008`, `0009` and 1,990 more."),
        (["a", "b`c", "d\n# e", "f" * 300], ": `a` and 3 more."),
        (["b`c"], ": 1 in all."),
    ],
)
def test_paths_that_are_too_many_or_too_odd_are_counted(paths, ending):
    [sentence] = what_is_absent((), paths)
    assert sentence.endswith(ending)


async def test_a_file_inside_a_submodule_is_not_called_missing(checkouts, repo):
    (repo.path / "vendor").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'b' * 40},vendor")
    commit = repo.commit({"a.bin": POINTER})
    await checkouts.prepare(1, commit, repo.remote)
    check = await checkouts.check(1, commit, citing("vendor/a.c", "a.bin"))
    assert [problem.mendable for problem in check.problems] == [False, False]
