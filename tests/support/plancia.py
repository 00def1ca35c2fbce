"""A Plancia folder for tests, and plans to move through a real Store."""

import json
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from ploomy.model.delivery import Approval, Delivery, Drift
from ploomy.model.outcomes import Answered, Report
from ploomy.model.states import State
from ploomy.model.work import Published
from ploomy.text.contents import contents
from tests.support.stored import changed, plan_with, run_of, save

TABLES = json.loads(Path(__file__).with_name("plancia_tables.json").read_text())["tables"]
# Read in the source of Plancia 2.x, not recorded from a run of it.
ADDED_IN_SCHEMA_6 = {
    "tasks": ["host", "compartimento"],
    "projects": ["parent_id", "compartimento"],
    "sessions": ["dir_dedotta", "dedotto_da", "n_percorsi", "radici_toccate", "thread"],
    "events": ["compartimento"],
    "runs": ["compartimento"],
}


class Plancia:
    def __init__(self, home):
        self.home = home

    def install(self, schema=5, **config):
        self.configure(**{"lingua": "en"} | config)
        added = ADDED_IN_SCHEMA_6 if schema >= 6 else {}
        tables = (_create(name, table, added.get(name, [])) for name, table in TABLES.items())
        with closing(self._connect()) as db:
            db.executescript(f"PRAGMA journal_mode=WAL; BEGIN; {';'.join(tables)}; COMMIT")
            db.execute("INSERT INTO meta VALUES ('schema_version', ?)", (str(schema),))
        return self

    def configure(self, **config):
        self.home.mkdir(exist_ok=True)
        (self.home / "config.json").write_text(json.dumps(config))

    def sql(self, query, *values):
        with closing(self._connect()) as db:
            return [dict(row) for row in db.execute(query, values)]

    def rows(self, table):
        return self.sql(f"SELECT * FROM {table} ORDER BY id")

    def board(self):
        return [(row["stato"], row["titolo"]) for row in self.sql(_BOARD)]

    def task(self):
        (task,) = self.sql("SELECT * FROM tasks WHERE tags LIKE 'ploomy:plan:%'")
        return task

    def project_of(self, row):
        return self.sql("SELECT key FROM projects WHERE id = ?", row["project_id"])[0]["key"]

    def events(self):
        files = (self.home / name for name in ("eventi.1.jsonl", "eventi.jsonl"))
        lines = (line for file in files if file.exists() for line in file.read_text().splitlines())
        return [json.loads(line) for line in lines if line.endswith("}}")]

    def kinds(self):
        return [event["tipo"] for event in self.events()]

    def add_project(self, key, folder=None, origin=None):
        """One of the user's own, with a checkout where `origin` is given."""
        (row,) = self.sql("INSERT INTO projects (key, name) VALUES (?, ?) RETURNING id", key, key)
        if origin:
            subprocess.run(["git", "init", "-q", "--template=", folder], check=True)
            subprocess.run(["git", "-C", folder, "remote", "add", "origin", origin], check=True)
        if folder:
            link = "INSERT INTO project_links (project_id, kind, value) VALUES (?, 'path', ?)"
            self.sql(link, row["id"], str(folder))
        return row["id"]

    @contextmanager
    def locked(self):
        with closing(self._connect()) as db:
            db.execute("BEGIN IMMEDIATE")
            yield

    def _connect(self):
        db = sqlite3.connect(self.home / "plancia.db", isolation_level=None)
        db.row_factory = sqlite3.Row
        db.executescript("PRAGMA foreign_keys=ON; PRAGMA synchronous=OFF")
        return db


_BOARD = "SELECT * FROM agenda WHERE fonte = 'plancia' ORDER BY task_id"


def _create(name, table, added):
    parts = [
        f"{column['name']} {column['type']}"
        + " PRIMARY KEY" * column["pk"]
        + " NOT NULL" * column["notnull"]
        + (f" DEFAULT {column['dflt_value']}" if column["dflt_value"] else "")
        for column in table["columns"]
    ]
    parts += added
    parts += [f"UNIQUE ({', '.join(columns)})" for columns in table["unique"]]
    parts += [
        "FOREIGN KEY ({from}) REFERENCES {table} ({to}) ON DELETE {on_delete}".format_map(key)
        for key in table["foreign_keys"]
    ]
    return f"CREATE TABLE {name} ({', '.join(parts)})"


_run_ids = count(1)


class Issue:
    """One plan, saved at each move as the daemon would save it."""

    def __init__(self, store, clock, number=42, **facts):
        self.store, self.clock = store, clock
        url = f"https://github.com/acme/widgets/issues/{number}"
        usual = {"key": f"7-{number}", "repo_id": 7, "repo": "acme/widgets", "url": url}
        self.plan = plan_with(**usual | facts, number=number, since=clock.now())

    def change(self, report=None, **changes):
        self.plan = changed(self.plan, **changes)
        save(self.store, self.plan, report)
        return self

    def enter(self, *states, **changes):
        for state in states:
            self.plan = self.plan.enter(State(state), self.clock.now())
            self.change(**changes)
        return self

    def run(self, outcome=None, task="drafting", agent="claude", **used):
        start = self.clock.now()
        name = f"run-{next(_run_ids)}"
        self.change(runs=(run_of(name, task, agent, start),))
        self.clock.advance(30)
        return self.change(Report(outcome or Answered(answer=None), **used), runs=())

    def deliver(self, title=None, text=None):
        url = f"https://github.com/acme/widgets/blob/{self.plan.origin.branch}/{self.plan.origin.path}"
        delivery = Delivery(version=1, published=Published(url=url))
        if title:
            delivery = delivery.but(draft=contents(f"# {title}\n"), text=text or f"# {title}\n")
        return self.enter("DONE", delivery=delivery)

    def approve(self):
        given = Approval(key="k", by="ada", at=self.clock.now(), commit="c" * 40, text="")
        return self.change(delivery__approval=given)

    def drift(self, *paths):
        drift = tuple(Drift(path=path, change="changed") for path in paths)
        return self.change(delivery=self.plan.delivery.but(drift=drift))
