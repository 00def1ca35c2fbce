import pytest
from hypothesis import given
from hypothesis import strategies as st

from ploomy.citations.check import check_plan, files_to_read, tidy
from ploomy.model.answers import Draft, FileChange, PlanStep
from ploomy.model.citations import Citation

CART = """\
from shop import total
# Cart.add is the way in.
class Wish:
    def add(self): ...
class Cart:
    def fill(self): self.add()
    def add(self): ...
def total(): ...
LIMIT = 3
"""
NAMES = """src/cart.py src/__init__.py src/utils/index.ts src/api/index.ts tests/test_cart.py
docs/guide.md application/config.json web/src/app.ts README.md"""
TREE = {path: f"blob of {path}" for path in NAMES.split()}


def file(path, action="modify", symbol=None):
    return FileChange(path=path, action=action, symbol=symbol, why="Why")


def draft(*files, plan="Do it.", paths=()):
    steps = (PlanStep(title="PlanStep", detail="", paths=paths, check=""),)
    return Draft(
        summary="S", plan=plan, files=files, steps=steps, assumptions=(), risks=(), out_of_scope=()
    )


def check(plan, text=CART):
    return check_plan(plan, TREE, dict.fromkeys(files_to_read(plan, TREE), text))


@pytest.mark.parametrize(
    "written",
    ["./a/b.py", "`a/b.py`", "a/b.py:12", " `a/b.py`:1-9", "a/b.py#L3-L4", "a//b.py::test_it"],
)
def test_paths_as_models_write_them(written):
    assert tidy(draft(file(written, symbol=" "), paths=(written, "a/b.py", ""))) == draft(
        file("a/b.py"), paths=("a/b.py",)
    )


def test_each_file_is_in_a_step_and_each_steps_path_is_a_file():
    plan = tidy(draft(file("a.py"), paths=("b.py",)))
    assert plan.steps[0].paths == ("b.py", "a.py")
    assert [each.path for each in plan.files] == ["a.py", "b.py"]


def test_what_is_true_is_verified():
    plan = draft(
        file("src/cart.py", symbol="total"),
        file("src/utils", "read"),
        file("src/new/tax.py", "create", "rate"),
        plan="Add `src/new/tax.py` in src/new/, that is new/tax.py.",
        paths=("src/cart.py", "src/new"),
    )
    assert files_to_read(plan, TREE) == {"src/cart.py"}
    assert check(plan).problems == ()
    assert check(plan).verified == (
        Citation(path="src/cart.py", symbol="total", line=8, blob="blob of src/cart.py"),
        Citation(path="src/utils", symbol=None, line=None, blob=None),
        Citation(path="src/new/tax.py", symbol="rate", line=None, blob=None),
    )


@pytest.mark.parametrize(
    ("entry", "reason"),
    [
        (file("src/gone.py", "delete"), "does not exist"),
        (file("src/cart.py", "create"), "already exists"),
        (file("src", "create"), "already exists"),
        (file("README.md/a.py", "create"), "under a file"),
        (file("src/../../a.py", "create"), "inside the repository"),
        (file("/tmp/a.py", "create"), "inside the repository"),
        (file("~/a.py", "create"), "inside the repository"),
        (file(".git/hooks/x", "create"), "inside the repository"),
        (file("src/cart.py", symbol="tota"), "does not contain"),
        (file("src/cart.py", symbol="otal"), "does not contain"),
        (file("src/cart.py", symbol="Basket.add"), "does not contain"),
        (file("src", symbol="total"), "can be searched"),
    ],
)
def test_what_is_false_is_a_problem_once(entry, reason):
    result = check(tidy(draft(entry, plan=f"See {entry.path}.", paths=(entry.path,))))
    [problem] = result.problems
    assert (problem.path, problem.symbol, result.verified) == (entry.path, entry.symbol, ())
    assert reason in problem.reason


@pytest.mark.parametrize(
    ("entry", "nearest"),
    [
        (file("src/carts.py"), "src/cart.py"),
        (file("src/Cart.py"), "src/cart.py"),
        (file("cart.py"), "src/cart.py"),
        (file("/home/me/shop/src/cart.py"), "src/cart.py"),
        (file("src/utlis/index.ts"), "src/utils/index.ts"),
        (file("src/cart.py", symbol="totals"), "total"),
    ],
)
def test_the_nearest_real_name_comes_first(entry, nearest):
    assert check(draft(entry)).problems[0].nearest[0] == nearest


def test_the_nearest_is_found_among_thousands_of_namesakes():
    tree = {f"pkg/part{n}/{name}.ts": "b" for n in range(2000) for name in ("index", "util")}
    [problem] = check_plan(draft(file("pkg/part777/indx.ts")), tree, {}).problems
    assert problem.nearest[0] == "pkg/part777/index.ts"


@pytest.mark.parametrize(
    ("symbol", "text", "line"),
    [
        ("Cart.add", CART, 7),
        ("Cart#add", CART, 7),
        ("Wish::add()", CART, 4),
        ("total()", CART, 8),
        ("def total(cart)", CART, 8),
        ("LIMIT", "print(LIMIT)\r\nLIMIT = 3\r\n", 2),
        ("Cart.Add", "func (c *Cart) Add() {}\ntype Cart struct{}", 1),
        ("Add", "c.Add()\nfunc (c *Cart) Add() {}", 2),
        ("add", "if (add(1)) {\n}\n  public int add(int n) {", 3),
        ("--dry-run", "\f\nflag('--dry-run')", 2),
        ("log.level", "log:\nlog.level=3", 2),
        ("valid?", "valid\ndef valid?", 2),
    ],
)
def test_a_symbols_line_is_its_definition(symbol, text, line):
    assert check(draft(file("src/cart.py", symbol=symbol)), text).verified[0].line == line


def test_a_steps_paths_are_among_the_files():
    problems = check(draft(paths=("README.md", "src/carts.py"))).problems
    assert [(problem.path, problem.reason) for problem in problems] == [
        ("README.md", "is in a step, but not among the files"),
        ("src/carts.py", "does not exist"),
    ]


@pytest.mark.parametrize(
    "prose",
    [
        "Edit src/tax.py.",
        "Edit `./src/tax.py:12`, then src/tax.py again",
        "- **src/tax.py**: rates",
        "| a |\n|---|\n|src/tax.py|",
        "[rates](src/tax.py#L3)",
        "Run `pytest src/tax.py::test_rate`",
        "まずsrc/tax.pyを変更する",
    ],
)
def test_an_invented_path_in_prose_is_found(prose):
    assert [problem.path for problem in check(draft(plan=prose)).problems] == ["src/tax.py"]
    assert check(draft().but(risks=(prose,))) == check(draft(plan=prose))


@pytest.mark.parametrize(
    "prose",
    [
        "and/or, docs/tests, I/O, 1/2, Node.js/Next.js, src/cart.py/tax.py",
        "https://example.com/src/tax.py and https://example.com/?f=src/tax.py",
        "`GET /docs/openapi.json`, `/src/:id`",
        "`shop.tax.rate`, `@scope/src/tax.ts`, `src/cart.total`, `response.json`",
        "application/json, application/vnd.api+json",
        "`src/*.py`, `src/**/tax.py`, `**/src/tax.py`, src/{a,b}.py, src/<name>.py, src/.../a.py",
        "```python\nopen('src/tax.py')\n```\n\n    src/tax.py",
        "src/__init__.py, src/\\_\\_init\\_\\_.py, src/utils/, and in web, src/app.ts",
    ],
)
def test_ordinary_prose_raises_no_alarm(prose):
    assert check(draft(plan=prose)).problems == ()


TEXT = st.text("sr/c.`:( \\#1\n", min_size=1) | st.sampled_from(sorted(TREE))
ACTIONS = st.sampled_from(["modify", "create", "delete", "read"])


@given(st.lists(st.builds(file, TEXT, ACTIONS, st.none() | TEXT), max_size=5))
def test_each_file_gets_exactly_one_verdict(files):
    plan = tidy(draft(*files))
    result = check(plan)
    verdicts = [(each.path, each.symbol or "") for each in (*result.verified, *result.problems)]
    assert sorted(verdicts) == sorted((each.path, each.symbol or "") for each in plan.files)
