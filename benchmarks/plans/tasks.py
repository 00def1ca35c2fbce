"""A task: what the data set says of it, and where its results are kept."""

import json
import os
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Ploomy's prompts were tuned on these. The data set's other tasks are kept for judging the result.
TASKS = (
    "better-auth-fix-api-return-response",
    "better-auth-fix-resolve-dynamic-baseurl",
    "better-auth-fix-oauth-provider-return",
    "electric-fix-elixir-client-cache",
    "electric-feat-sync-service-start",
    "electric-feat-add-variadic-function",
    "paperless-ngx-perf-document-counts",
    "paperless-ngx-feat-saved-view-sharing",
    "paperless-ngx-perf-workflow-queries",
    "prefect-fix-subflow-cancellation",
    "prefect-fix-resolve-race-condition",
    "prefect-feat-dbt-per-node-hardening",
)


class StageFailed(Exception):
    pass


@dataclass(frozen=True)
class Task:
    name: str
    dataset: Path
    clones: Path
    out: Path
    code: Path

    @property
    def source(self) -> Path:
        return self.dataset / "tasks" / self.name

    @property
    def clone(self) -> Path:
        return self.clones / str(self._metadata()["repo"])

    @property
    def repository(self) -> Path:
        """Alone in its folder, since another task's code may already hold this one's change."""
        return self.code / self.name / str(self._metadata()["repo"])

    @property
    def scratch(self) -> Path:
        """Apart from the results, since a verdict gives the solution away."""
        return self.out / "scratch" / self.name

    def base_commit(self) -> str:
        if not (
            found := re.search(r"git reset --hard (\w+)", self._text("environment/Dockerfile"))
        ):
            raise StageFailed("its Dockerfile names no commit")
        return found[1]

    def request(self) -> str:
        """The instruction, less what it says of the data set's own harness."""
        text = self._text("instruction.md").partition("\n## General instructions")[0]
        return text.removeprefix("## Task\n").strip() + "\n"

    def real_change(self) -> str:
        story = [f"## {k.capitalize()}\n\n{v}" for k, v in self._metadata()["narrative"].items()]
        patch = self._text("solution/oracle.patch")
        return "\n\n".join([*story, f"## The real patch\n\n`````diff\n{patch}`````\n"])

    def result(self, name: str) -> Json | None:
        file = self.out / self.name / f"{name}.json"
        return json.loads(file.read_bytes()) if file.exists() else None

    def needed(self, name: str) -> Json:
        if (result := self.result(name)) is None:
            raise StageFailed(f"the stage `{name}` must come first")
        return result

    def save(self, name: str, result: Json) -> None:
        draft = self.out / self.name / f"{name}.{os.getpid()}.tmp"
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(json.dumps(result, indent=2) + "\n")
        draft.replace(draft.with_name(f"{name}.json"))

    def _metadata(self) -> Any:
        return tomllib.loads(self._text("task.toml"))["metadata"]

    def _text(self, path: str) -> str:
        return (self.source / path).read_text(encoding="utf-8")
