"""The ways a run goes wrong. model/trouble.py says which of these words reach an issue."""

import re
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TypeVar

from pydantic import ValidationError

from ploomy.agents.accounts import trouble_in
from ploomy.model.answers import Answer
from ploomy.model.outcomes import Answered, Failed, Paused

_Fault = TypeVar("_Fault", Paused, Failed)

LONGEST_LINE = 160
CANNOT_EXECUTE = (126, 127)
UNSEEN_PROMPT = (
    "If it keeps happening, look for a Keychain or privacy prompt on that machine's screen, "
    "or use `ploomy run` in a terminal in place of the service."
)
VERSION = re.compile(r"\d+\.\d+\.\d+")
REJECTED_CALL = re.compile(
    r"^error(:? (unknown (option|command|configuration field|feature flag)|unexpected argument"
    r"|unrecognized subcommand|invalid value|option .* is invalid|--json-schema|loading config)).*",
    re.IGNORECASE | re.MULTILINE,
)


def one_line(text: str) -> str:
    """A CLI's or a model's text, short and free of control characters."""
    line = ""
    for word in text.split():
        # Whole words only: half a secret would get past the publishing filter.
        if len(line) + len(word) > LONGEST_LINE:
            return f"{line} …".strip()
        line += " " + "".join(filter(str.isprintable, word))
    return line.strip()


@dataclass(frozen=True)
class Faults:
    name: str
    package: str
    login_command: str
    key_variable: str
    model_setting: str
    oldest_version: str
    other_sign_ins: str = ""

    def missing(self) -> Paused:
        return Paused("unusable", f"{self.name} is not installed, or not on PATH.", self._install)

    def broken(self, said: str) -> Paused:
        return _quoting(said, Paused("unusable", f"{self.name} does not start.", self._install))

    def too_old(self, said: str) -> Paused | None:
        """`said` is the answer to `--version`."""
        found = VERSION.search(said)
        if not found or _numbers(found[0]) >= _numbers(self.oldest_version):
            return None
        cause = f"{self.name} {found[0]} is too old: Ploomy needs {self.oldest_version} or later."
        return Paused("unusable", cause, f"Update it with `npm install -g {self.package}@latest`.")

    def bad_settings(self, file: str, problem: str) -> Paused:
        cause, public = f"{self.name}'s {file} {problem}.", f"{self.name} is not set up correctly."
        return Paused("unusable", cause, "Correct that file.", public=public)

    def no_sandbox(self, said: str) -> Paused:
        cause = f"{self.name}'s sandbox does not start, so it cannot read code."
        remedy = (
            f"On Linux, allow unprivileged user namespaces. Otherwise reinstall {self.package}."
        )
        return _quoting(said, Paused("unusable", cause, remedy))

    def signed_out(self) -> Paused:
        return Paused(
            "login",
            f"{self.name} is signed out, or its key was refused.",
            f"Run `{self.login_command}` where Ploomy runs, or correct {self.key_variable}."
            f" {self.other_sign_ins}".rstrip(),
        )

    def no_key(self, variable: str) -> Paused:
        cause = f"{self.name}'s provider takes its key from {one_line(variable)}, which is not set."
        remedy = "Put it in Ploomy's settings file, and restart Ploomy."
        return Paused("login", cause, remedy, public=f"{self.name} has no key for its provider.")

    def account(self, said: str, reset: datetime | None, now: datetime) -> Paused | None:
        """The trouble with an account that these words tell of, if any."""
        if not (trouble := trouble_in(said)):
            return None
        cause = trouble.cause.format(name=self.name)
        remedy = trouble.remedy.format(
            login=self.login_command, key=self.key_variable, model=self.model_setting
        )
        # A reset that has passed says nothing about when to try again.
        if reset and reset > now:
            return Paused("limit", cause, remedy, reset)
        return Paused(trouble.kind, cause, remedy)

    def usage_limit(self, until: datetime | None, now: datetime) -> Paused:
        until = until if until and until > now else None
        return Paused("limit", f"{self.name} has reached its usage limit.", until=until)

    def forbidden(self, said: str) -> Paused:
        remedy = f"Check that account, or use another with `{self.login_command}`."
        return _quoting(said, Paused("login", f"{self.name}'s account was refused access.", remedy))

    def extra_usage(self, until: datetime | None) -> Paused:
        return Paused(
            "limit",
            f"{self.name} went on with paid extra usage, at its usage limit or for its model.",
            "To let Ploomy spend that, set PLANNER_EXTRA_USAGE=on and restart it.",
            until,
        )

    def rate_limit(self) -> Paused:
        return Paused("limit", f"{self.name} is being rate-limited.")

    def outage(self) -> Paused:
        return Paused("outage", f"{self.name}'s service is overloaded, down or out of reach.")

    def unresponsive(self) -> Paused:
        return Paused("outage", f"{self.name} does not respond.", UNSEEN_PROMPT)

    def silent(self, seconds: float) -> Paused:
        cause = f"{self.name} printed nothing in its first {seconds:g} seconds, and was ended."
        return Paused("outage", cause, UNSEEN_PROMPT)

    def unknown_model(self) -> Failed:
        return Failed(
            f"{self.name} does not offer the chosen model to this account.",
            f"Correct or unset {self.model_setting}, then restart Ploomy.",
            retry=False,
        )

    def refusal(self) -> Failed:
        return Failed.for_maintainers(f"{self.name} declined this request.", "Reword the request.")

    def too_long(self) -> Failed:
        return Failed.for_maintainers(
            f"The request is too long for {self.name}.",
            "Shorten it, or split it into smaller ones.",
        )

    def no_answer(self) -> Failed:
        return Failed(
            f"{self.name} did not answer in the form that was asked for.",
            f"If it keeps happening, choose another model with {self.model_setting}.",
        )

    def other(self, said: str) -> Failed:
        cause = f"{self.name} stopped without an answer."
        return _quoting(said, Failed(cause, "If it keeps happening, run `ploomy doctor`."))

    def answer(self, text: str, answer_type: type[Answer]) -> Answered | Failed:
        try:
            return Answered(answer_type.from_agent(text))
        except ValidationError:
            return self.no_answer()

    def rejected_call(self, stderr: str) -> Paused | None:
        if not (rejection := REJECTED_CALL.search(stderr)):
            return None
        cause = f"This version of {self.name} does not accept the way Ploomy calls it."
        remedy = f"Update {self.package} and Ploomy."
        return _quoting(rejection[0], Paused("unusable", cause, remedy))

    def unexplained(self, code: int | None, stderr: str, timeout: float) -> Paused | Failed:
        """For a run whose events do not say how it ended."""
        if code is None:
            cause = f"{self.name} did not finish within {timeout:g} seconds."
            return Failed(
                cause,
                "Raise PLANNER_AGENT_TIMEOUT, or split the request into smaller ones.",
                public=f"{cause} It may help to split the request into smaller ones.",
            )
        said = last_line(stderr)
        return self.broken(said) if code in CANNOT_EXECUTE else self.other(said)

    @property
    def _install(self) -> str:
        return f"Install it with `npm install -g {self.package}`."


def _quoting(said: str, fault: _Fault) -> _Fault:
    """A CLI speaks to its owner, of their account and settings, so an issue is not told."""
    if not (line := one_line(said)):
        return fault
    return replace(fault, cause=f"{fault.cause} It said: {line}", public=fault.cause)


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def _numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]
