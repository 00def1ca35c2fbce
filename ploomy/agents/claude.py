"""Claude Code, able to read its checkout and nothing else."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ploomy.agents import claude_events
from ploomy.agents.agent import AgentRequest
from ploomy.agents.claude_events import FAULTS
from ploomy.agents.cli_agent import USUAL_EFFORT, Call, CliAgent, Unavailable
from ploomy.agents.environment import allowed, matches, needed_by, secrets_in, settings_file
from ploomy.agents.faults import last_line
from ploomy.agents.process import Command
from ploomy.agents.schema import schema_of
from ploomy.agents.spool import json_object
from ploomy.claude_settings import managed_settings, settings_at, users_folder, variables_in
from ploomy.model.outcomes import Paused

# A resumed conversation remembers none of these.
GUARDS = (
    *("--restricted", "--safe-mode", "--strict-mcp-config", "--disable-slash-commands"),
    *("--tools", "Read,Grep,Glob"),
    *("--permission-mode", "dontAsk", "--permission-prompts", "none"),
)
OUR_VARIABLES = {
    # Otherwise `@file` in an issue's text would inline that file.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    # The default is to retry in silence for three minutes. Ploomy pauses and says why instead.
    "CLAUDE_CODE_MAX_RETRIES": "3",
}
USERS_VARIABLES = (
    *("ANTHROPIC_*", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CONFIG_DIR"),
    *("CLAUDE_CODE_USE_*", "CLAUDE_CODE_SKIP_*_AUTH", "CLAUDE_CODE_CLIENT_*"),
    *("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "CLAUDE_CODE_EFFORT_LEVEL", "API_TIMEOUT_MS"),
    *("CLAUDE_CODE_DISABLE_*", "DISABLE_*", "MAX_THINKING_TOKENS"),
    *(
        "CLAUDE_CODE_OAUTH_REFRESH_TOKEN",
        "CLAUDE_CODE_OAUTH_SCOPES",
        "CLAUDE_CODE_CUSTOM_OAUTH_URL",
    ),
    *("CLAUDE_CODE_*_HELPER_TTL_MS", "CLAUDE_CODE_ENABLE_PROXY_AUTH_HELPER", "CLAUDE_CODE_AWS_*"),
    *("CLAUDE_CODE_CERT_STORE", "CLAUDE_CODE_PROXY_RESOLVES_HOSTS", "CLAUDE_CODE_EXTRA_BODY"),
    *("CLAUDE_CODE_MAX_CONTEXT_TOKENS", "CLAUDE_CODE_NO_MODEL_FALLBACK"),
    "CLAUDE_SECURESTORAGE_CONFIG_DIR",
)
GOOGLE_VARIABLES = ("GOOGLE_*", "GCLOUD_*", "CLOUDSDK_*", "CLOUD_ML_REGION", "VERTEX_REGION_*")
CLOUD_VARIABLES = {
    "CLAUDE_CODE_USE_MANTLE": ("AWS_*",),
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": ("AWS_*",),
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": GOOGLE_VARIABLES,
    "CLAUDE_CODE_USE_BEDROCK": ("AWS_*",),
    "CLAUDE_CODE_USE_VERTEX": GOOGLE_VARIABLES,
    "CLAUDE_CODE_USE_FOUNDRY": ("AZURE_*",),
}
# Commands of the user's that give Claude its credentials.
HELPERS = (
    *("apiKeyHelper", "awsCredentialExport", "awsAuthRefresh", "gcpAuthRefresh"),
    *("proxyAuthHelper", "customHeadersHelper"),
)
# A helper gets the user's other variables too. These could loosen a guard, or are Codex's.
NOT_FOR_HELPERS = ("CLAUDE*", "CODEX_*", "OPENAI_*", "BUN_*", "GIT_*", "RIPGREP_*", "PWD", "OLDPWD")
# The rest of the user's file holds hooks, and permissions that reopen reads outside the checkout.
USERS_SETTINGS = (
    *("model", "fallbackModel", "availableModels", "modelOverrides", "modelSettings"),
    *("effortLevel", "maxEffortLevel", "alwaysThinkingEnabled"),
    *("forceLoginMethod", "forceLoginOrgUUID", "forceLoginGatewayUrl", *HELPERS),
)
# Claude rejects a budget of zero.
LEAST_BUDGET = 0.000001
SUBSCRIPTIONS = ("claude.ai", "oauth_token")


@dataclass(frozen=True)
class SignIn:
    signed_in: bool
    method: str
    """Claude's own word for it: `claude.ai` (a subscription), `oauth_token`, `api_key`, `none`."""
    key_overrides_subscription: bool


class Claude(CliAgent):
    program = "claude"
    dialect = claude_events

    async def sign_in(self) -> SignIn:
        """How a run would sign in. Raises PloomyError if Claude cannot be asked."""
        variables, settings = self._setup()
        status = await self._status(variables, settings)
        overrides = False
        if status.get("apiKeySource"):
            # With a key, Claude does not mention the subscription that it passes over.
            keyless = allowed(variables, ("CLAUDE_*", "DISABLE_*"))
            overrides = (await self._status(keyless, {})).get("authMethod") in SUBSCRIPTIONS
        return SignIn(bool(status.get("loggedIn")), str(status.get("authMethod")), overrides)

    async def secrets(self) -> frozenset[str]:
        found = secrets_in(allowed(self._environment, variables_needed(self._environment)))
        with suppress(Unavailable):
            variables, settings = self._setup()
            found |= secrets_in(variables) | secrets_in(settings["env"])
        # With a subscription, Claude tells the model this address.
        with suppress(OSError):
            state = settings_file(self._environment, "CLAUDE_CONFIG_DIR", "", ".claude.json")
            match json_object(state):
                case {"oauthAccount": {"emailAddress": str(email)}} if email:
                    found.add(email)
        return frozenset(found)

    async def _check_access(self) -> Paused | None:
        return None if (await self._status(*self._setup())).get("loggedIn") else FAULTS.signed_out()

    async def _status(self, variables: dict[str, str], settings: dict[str, Any]) -> dict[str, Any]:
        with self._scratch() as folder:
            argv = (*await self._program_with(settings, folder), "--restricted", "auth", "status")
            probe = await self._probe(Command(argv, variables, folder))
        if (status := json_object(probe.output)) is None:
            raise Unavailable(FAULTS.broken(last_line(probe.errors)))
        return status

    async def _call(self, request: AgentRequest) -> Call:
        arguments = ["-p", "--output-format", "stream-json", "--verbose", *GUARDS]
        # Only these tell a reply's true length, should Claude die before it reports its cost.
        arguments += ["--include-partial-messages"]
        arguments += ["--json-schema", schema_of(request.answer_type, "claude")]
        arguments += ["--name", request.name]
        if self._model:
            arguments += ["--model", self._model]
        if request.resume:
            arguments += ["--resume", request.resume]
        if request.max_usd is not None:
            arguments += ["--max-budget-usd", f"{max(request.max_usd, LEAST_BUDGET):f}"]
        if request.images:
            arguments += ["--add-dir", str(request.images.absolute())]
        variables, settings = self._setup()
        settings.setdefault("effortLevel", USUAL_EFFORT)
        if self._effort:
            arguments += ["--effort", self._effort]
            for overriding in (variables, settings["env"]):
                overriding.pop("CLAUDE_CODE_EFFORT_LEVEL", None)
        argv = (*await self._program_with(settings, request.folder), *arguments)
        return Call(Command(argv, variables, request.checkout, interrupt=True), self._model)

    async def _program_with(self, settings: dict[str, Any], folder: Path) -> tuple[str, ...]:
        file = folder.absolute() / "settings.json"
        file.touch(0o600)
        file.write_text(json.dumps(settings), encoding="utf-8")
        return await self._executable(), "--settings", str(file)

    def _setup(self) -> tuple[dict[str, str], dict[str, Any]]:
        """The environment to give Claude, and the harmless part of the user's settings."""
        try:
            text = settings_file(self._environment, "CLAUDE_CONFIG_DIR", ".claude", "settings.json")
            users = json.loads(text.strip() or b"{}")
            users_env = {name: str(value) for name, value in users.get("env", {}).items()}
        except (OSError, ValueError, AttributeError):
            raise Unavailable(FAULTS.bad_settings("settings.json", "cannot be read")) from None
        patterns = variables_needed(self._environment)
        if _helpers([users, *managed_settings(self._environment)]):
            # Nobody can tell what the programs that a helper calls will read.
            names = (*self._environment, *users_env)
            patterns += (name for name in names if not matches(name, NOT_FOR_HELPERS))
        settings = {name: users[name] for name in USERS_SETTINGS if name in users}
        for name in HELPERS:
            if settings.get(name):
                # In the checkout, a helper such as `npx …` would run the repository's programs.
                settings[name] = f"cd || exit; {settings[name]}"
        settings["env"] = allowed(users_env, patterns) | OUR_VARIABLES
        return allowed(self._environment, patterns) | OUR_VARIABLES, settings


def variables_needed(environment: Mapping[str, str]) -> list[str]:
    """As patterns. A cloud's credentials are Claude's own only where it is to use that cloud."""
    files = [
        settings_at(users_folder(environment) / "settings.json"),
        *managed_settings(environment),
    ]
    switches = dict(environment)
    for settings in files:
        switches |= variables_in(settings)
    patterns = list(USERS_VARIABLES)
    for switch, variables in CLOUD_VARIABLES.items():
        if str(switches.get(switch, "")).lower() not in ("", "0", "false"):
            patterns += variables
    for helper in _helpers(files):
        patterns += needed_by(helper, environment)
    return patterns


def _helpers(files: list[dict[str, Any]]) -> list[str]:
    return [str(settings[name]) for settings in files for name in HELPERS if settings.get(name)]
