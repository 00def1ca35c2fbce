"""Each form of Claude's rules against reading, and which of a few files it denies."""

import json

DATA = {"data/list.csv", "data/keep.csv"}
FILES = (*sorted(DATA), "web/data/list.csv", ".env", "web/.env", "Big/B.csv", "x (1).txt")
FORMS = [
    (["Read(./data/**)"], DATA | {"web/data/list.csv"}),
    (["Read(data/)"], DATA | {"web/data/list.csv"}),
    (["Read(/data/**)"], DATA),
    (["Read(/{root}/data/*.csv)"], DATA),
    (["Read(//**/.env)"], {".env", "web/.env"}),
    (["Read(./.env)"], {".env", "web/.env"}),
    (["Read(/.env)", "Edit(data/**)", "Bash(cat *)"], {".env"}),
    (["Read(big/b.csv)"], {"Big/B.csv"}),
    (["Read(x \\(1\\).txt)"], {"x (1).txt"}),
    (["Read(*.csv)", "Read(!keep.csv)"], {"data/list.csv", "web/data/list.csv", "Big/B.csv"}),
    (["Read(data/**)", "Read(!data/keep.csv)"], DATA | {"web/data/list.csv"}),
    (["Read"], set(FILES)),
]


def settings(*rules, kind="deny"):
    return json.dumps({"permissions": {kind: rules}})


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path
