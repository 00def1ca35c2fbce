"""Codex, with a shell that can read its checkout and the system's folders, and has no network.

Only in a throwaway copy may it write; see sandbox/.
"""

import os
import pwd
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import jwt

from ploomy.agents import codex_events
from ploomy.agents.accounts import LOST_RACE
from ploomy.agents.agent import AgentRequest, Confinement
from ploomy.agents.cli_agent import USUAL_EFFORT, Call, CliAgent, Probe, Unavailable
from ploomy.agents.codex_config import Config, own_file, toml, users_config
from ploomy.agents.codex_events import FAULTS
from ploomy.agents.corrections import correction_for
from ploomy.agents.environment import allowed, secrets_in
from ploomy.agents.faults import last_line
from ploomy.agents.process import Command
from ploomy.agents.schema import schema_of
from ploomy.agents.shims import unwrapped
from ploomy.agents.spool import EventReader, Spool, json_object
from ploomy.model.answers import Answer
from ploomy.model.outcomes import Answered, Paused, Report

PROFILE = "ploomy"
MANIFEST = "codex-package.json"
EFFORT = "model_reasoning_effort"
# A resumed conversation is given all of these again.
# Never add `--sandbox read-only`: it overrides the profile, and the whole disk is readable again.
GUARDS = ("--ignore-user-config", "--ignore-rules")
GUARD_SETTINGS = {
    "approval_policy": "never",
    "default_permissions": PROFILE,
    "shell_environment_policy.inherit": "core",
    "allow_login_shell": False,
    "web_search": "disabled",
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "agents.enabled": False,
    "analytics.enabled": False,
}
DISABLED_FEATURES = (
    *("apps", "plugins", "hooks", "shell_snapshot", "goals", "image_generation", "view_image"),
    "unbounded_connection_retries",
)
USERS_VARIABLES = (
    *("CODEX_HOME", "CODEX_API_KEY", "CODEX_CA_CERTIFICATE"),
    *("OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT"),
)
# Programs and their libraries that Codex's `:minimal` lacks. Homebrew's `var` and `etc` stay shut.
TOOL_FOLDERS = (
    *("/Library/Developer/CommandLineTools", "/nix/store"),
    *(
        f"{prefix}/{folder}"
        for prefix in ("/opt/homebrew", "/usr/local", "/home/linuxbrew/.linuxbrew")
        for folder in ("bin", "Cellar", "lib", "opt")
        if Path(prefix, "Cellar").is_dir()
    ),
)
SHELLS = ("bash", "zsh", "sh")
_ANY_HOST: dict[str, object] = {"domains": {"*": "allow"}, "allow_local_binding": True}
CORRECTION = "correction"  # in a run's folder, the one for its second turn


class Codex(CliAgent):
    program = "codex"
    dialect = codex_events

    # Only a planner needs its conversations, which Codex can keep nowhere but beside the user's.
    keeps_sessions = False

    async def run(self, request: AgentRequest) -> Report:
        """Codex checks no answer against its schema, so one with a slip goes back, once."""
        began = self._clock.now()
        first = await self._turn(request)
        has_answer = isinstance(first.outcome, Answered) or first.outcome == FAULTS.no_answer()
        if not (has_answer and first.session and self.keeps_sessions):
            return first
        answer = codex_events.last_message(EventReader(Spool(request.folder).stdout).new_events())
        left = request.timeout - (self._clock.now() - began).total_seconds()
        if left <= 0 or not (prompt := correction_for(answer, request.answer_type)):
            return first
        (folder := request.folder / CORRECTION).mkdir(0o700)
        again = replace(
            request, prompt=prompt, folder=folder, timeout=left, resume=first.session, images=None
        )
        return _together(first, await self._turn(again))

    def report(self, folder: Path, answer_type: type[Answer]) -> Report:
        first = super().report(folder, answer_type)
        if not (folder / CORRECTION).exists():
            return first
        return _together(first, super().report(folder / CORRECTION, answer_type))

    async def sandboxed(
        self, argv: Sequence[str], folder: Path, confinement: Confinement, own_files: Path
    ) -> Command:
        """With no model. Codex keeps its files in `own_files`, and so reads none of the user's."""
        executable = await self._executable()
        profile = _as_options(_profile(executable, folder, confinement))
        sandbox = (executable, "sandbox", *profile, "-P", PROFILE, "-C", str(folder), "--", *argv)
        variables = allowed(self._environment, ()) | {"CODEX_HOME": str(own_files)}
        return Command(sandbox, variables, folder, stay_awake=True)

    async def _turn(self, request: AgentRequest) -> Report:
        first = await super().run(request)
        if first.outcome != FAULTS.account(LOST_RACE, None, self._clock.now()):
            return first
        # Another Codex renewed the login at the same moment, and has saved the new one.
        second = await super().run(request)
        return replace(second, worked=first.worked or second.worked)

    async def secrets(self) -> frozenset[str]:
        found = secrets_in(allowed(self._environment, (*USERS_VARIABLES, "OPENAI_API_KEY")))
        with suppress(Unavailable):
            config = users_config(self._environment)
            found |= secrets_in(config.variables) | secrets_in(config.own_variables)
            credentials = config.credentials.values()
            found = found.union(*(secrets_in({"KEY": value}) for value in credentials))
        with suppress(OSError, jwt.PyJWTError):
            login = own_file(self._environment, "auth.json")
            match json_object(login):
                case {"tokens": {"id_token": str(token)}}:
                    claims = jwt.decode(token, options={"verify_signature": False})
                    found |= {claims["email"]} if claims.get("email") else set()
        return frozenset(found)

    async def _call(self, request: AgentRequest) -> Call:
        executable = await self._executable()
        config = users_config(self._environment)
        schema = request.folder.absolute() / "schema.json"
        schema.write_text(schema_of(request.answer_type, "codex"), encoding="utf-8")
        argv = [executable, "exec"]
        if request.resume:
            # Without `-C`, Codex would work in the first run's folder, which may be gone.
            argv += ["-C", str(request.checkout.absolute()), "resume"]
        argv += ["--json", "--output-schema", str(schema), *GUARDS]
        if not (keeps_session := self.keeps_sessions or bool(request.resume)):
            argv += ["--ephemeral"]
        argv += ["--skip-git-repo-check"]
        effort = self._effort or config.settings.get(EFFORT, USUAL_EFFORT)
        profile = _profile(executable, request.checkout, request.confinement)
        argv += _as_options(config.settings | {EFFORT: effort} | GUARD_SETTINGS | profile)
        for feature in DISABLED_FEATURES:
            argv += ["--disable", feature]
        if model := self._model or config.model:
            argv += ["-m", model]
        if request.images:
            # Without the `=`, the dash that follows would be taken for another image.
            argv += [f"--image={file}" for file in sorted(request.images.absolute().glob("*"))]
        argv += [request.resume, "-"] if request.resume else ["-"]
        command = Command(tuple(argv), await self._variables(config), request.checkout)
        return Call(command, model, keeps_session)

    async def _check_access(self) -> Paused | None:
        config = users_config(self._environment)
        has_key = self._environment.get("CODEX_API_KEY") or self._environment.get("OPENAI_API_KEY")
        if config.missing_key:
            return FAULTS.no_key(config.missing_key)
        if config.needs_login and not has_key and not await self._has_login():
            return FAULTS.signed_out()
        with self._scratch() as folder:
            (folder / "file").write_text("readable", encoding="utf-8")
            profile = _as_options(_profile(await self._executable(), folder))
            sandbox = ("sandbox", *profile, "-P", PROFILE, "-C", str(folder))
            probe = await self._ask(folder, *sandbox, "--", _shell(), "-c", "cat file")
        if probe.output.endswith("readable"):
            return None
        return FAULTS.rejected_call(probe.errors) or FAULTS.no_sandbox(last_line(probe.errors))

    async def _variables(self, config: Config) -> dict[str, str]:
        # Codex gives the end of a usage limit in local time, without naming the zone.
        variables = allowed(self._environment, USERS_VARIABLES) | config.variables
        variables |= config.credentials | {"TZ": "UTC"}
        # A key wins over a login, and would bill a subscriber who exports one for other tools.
        key = self._environment.get("OPENAI_API_KEY")
        wants_key = config.needs_login and "CODEX_API_KEY" not in variables
        if key and wants_key and not await self._has_login():
            variables["CODEX_API_KEY"] = key
        return variables

    async def _has_login(self) -> bool:
        with self._scratch() as folder:
            return (await self._ask(folder, "login", "status")).code == 0

    async def _ask(self, cwd: Path, *arguments: str) -> Probe:
        variables = allowed(self._environment, ("CODEX_HOME",))
        return await self._probe(Command((await self._executable(), *arguments), variables, cwd))

    async def _executable(self) -> str:
        """Not npm's launcher, if it can be helped: that calls `node`, which may be a shim too."""
        found = await super()._executable()
        installed = _installed_files(unwrapped(Path(found)))
        packages = {each.resolve() for at in installed for each in at.glob(f"*/{MANIFEST}")}
        return str(packages.pop().parent / "bin/codex") if len(packages) == 1 else found


def _together(first: Report, second: Report) -> Report:
    """Both turns as one run. A first answer that can be used stands, unless it was bettered."""
    stands = isinstance(first.outcome, Answered) and not isinstance(second.outcome, Answered)
    return replace(
        first if stands else second,
        session=first.session,
        input_tokens=max(first.input_tokens, second.input_tokens),
        output_tokens=max(first.output_tokens, second.output_tokens),
        worked=True,
        read_code=first.read_code,
        counts_whole_session=True,
    )


def _shell() -> str:
    """Codex runs commands in the account's own shell, if it is one that Codex knows."""
    with suppress(KeyError):
        shell = Path(pwd.getpwuid(os.getuid()).pw_shell)
        if shell.name in SHELLS and shell.exists():
            return str(shell)
    return "/bin/sh"


def _as_options(settings: Mapping[str, object]) -> list[str]:
    return [each for name, value in settings.items() for each in ("-c", f"{name}={toml(value)}")]


def _profile(
    executable: str, checkout: Path, confinement: Confinement | None = None
) -> dict[str, object]:
    installed = _installed_files(unwrapped(Path(executable)))
    tools = [folder for folder in TOOL_FOLDERS if Path(folder).is_dir()]
    readable = dict.fromkeys((":minimal", ":workspace_roots", *map(str, installed), *tools), "read")
    # The clone has the denied files, and may lie in a system folder, such as /usr/local/var.
    if (clone := checkout.resolve().with_name("clone.git")).is_dir():
        readable[str(clone)] = "deny"
    if not confinement:
        return {f"permissions.{PROFILE}.filesystem": readable}
    readable |= dict.fromkeys(map(str, confinement.readable), "read")
    writable = dict.fromkeys((":workspace_roots", *map(str, confinement.writable)), "write")
    # A private registry counts as local. With the network simply off, many test suites hang.
    network = _ANY_HOST if confinement.online else {"domains": {}}
    return {
        f"permissions.{PROFILE}.filesystem": readable | writable,
        # Without the proxy, `enabled` would open the whole network.
        "features.network_proxy": True,
        f"permissions.{PROFILE}.network": {"enabled": True, **network},
        "shell_environment_policy.inherit": "none",
        "shell_environment_policy.set": dict(confinement.variables),
    }


def _installed_files(executable: Path) -> list[Path]:
    """Codex starts itself inside the sandbox, so its own files must be readable there."""
    package = executable.parent.parent
    if (package / MANIFEST).exists():
        return [package]
    if executable.suffix == ".js":
        return [
            *package.glob("vendor"),
            *package.glob("node_modules/@openai/codex-*/vendor"),
            *(vendor.resolve() for vendor in package.parent.glob("codex-*/vendor")),
        ]
    # Its folder may be one of the user's own, such as ~/bin.
    return [executable]
