"""Every sentence that we put in Plancia, in English and Italian.

Its recap is read aloud and drops `#`, so an issue is "issue 42". Its terminal board shows 64
characters, so what matters comes first.
"""

from dataclasses import dataclass

from plancia_bridge.values import Card

_PHRASES = {
    "issue": ("{repo} issue {number}", "{repo} issue {number}"),
    "terminal": ("{repo} from the terminal", "{repo} dal terminale"),
    "PENDING": ("queued {plan}", "in coda {plan}"),
    "QUESTIONING": ("reading {plan}", "legge {plan}"),
    "AWAITING_USER": ("needs your answer on {plan}", "attende la tua risposta su {plan}"),
    "DRAFTING": ("drafting {plan}", "scrive il piano per {plan}"),
    "REVIEWING": ("reviewing {plan}", "rivede il piano per {plan}"),
    "FINALIZING": ("finalizing {plan}", "rifinisce il piano per {plan}"),
    "AWAITING_USER_FINAL": ("needs your decision on {plan}", "attende la tua scelta su {plan}"),
    "DONE": ("plan ready for {plan}", "piano pronto per {plan}"),
    "ANSWERED": ("answered {plan}", "risposta data a {plan}"),
    "FAILED": ("failed on {plan}", "errore su {plan}"),
    "CANCELLED": ("cancelled {plan}", "piano annullato per {plan}"),
    "CASES": ("listing cases to test for {plan}", "elenca i casi da provare per {plan}"),
    "ALIGNING": ("fitting the tests for {plan}", "allinea i test per {plan}"),
    "REVISING": ("revising the plan for {plan}", "aggiorna il piano per {plan}"),
    "REPAIRING": ("repairing the plan for {plan}", "corregge il piano per {plan}"),
    "EXPLAINING": ("answering a question on {plan}", "risponde a una domanda su {plan}"),
    "CHECKING": ("checking the work on {plan}", "verifica il lavoro su {plan}"),
    "hold": ("paused on {plan}", "in pausa su {plan}"),
    "hold claude": ("waiting for Claude on {plan}", "attende Claude su {plan}"),
    "hold codex": ("waiting for Codex on {plan}", "attende Codex su {plan}"),
    "hold github": ("waiting for GitHub on {plan}", "attende GitHub su {plan}"),
    "hold user": ("paused by you on {plan}", "messo in pausa da te su {plan}"),
    "hold extra-usage": ("waiting for Claude on {plan}", "attende Claude su {plan}"),
    "hold plan-cap": ("plan cap reached on {plan}", "tetto del piano raggiunto su {plan}"),
    "hold daily-cap": ("daily cap reached on {plan}", "tetto giornaliero raggiunto su {plan}"),
    "hold config": ("settings need fixing on {plan}", "impostazioni da correggere su {plan}"),
    "hold repository": ("no access to {plan}", "nessun accesso a {plan}"),
    "needs you": ("needs you, {what}", "serve il tuo aiuto, {what}"),
    "implement": ("implement {plan} {source}", "implementa {plan} {source}"),
    "implement stale": (
        "stale plan, recheck then implement {plan} {source}",
        "piano superato, verifica e implementa {plan} {source}",
    ),
    "on branch": (
        "from .plans/{number}.plan.md on remote branch ploomy/issue-{number}",
        "da .plans/{number}.plan.md sul branch remoto ploomy/issue-{number}",
    ),
    "approved": ("approved, {what}", "approvato, {what}"),
    "at commit": (
        "from .plans/{number}.plan.md at remote commit {commit}",
        "da .plans/{number}.plan.md al commit remoto {commit}",
    ),
    "in comments": (
        "from the plan that Ploomy posted on the issue",
        "dal piano che Ploomy ha pubblicato sulla issue",
    ),
    "stale": (
        "Planned files changed since the plan was written: {count}. "
        "Comment /ploomy revise on the issue to update it.",
        "File del piano cambiati da quando è stato scritto: {count}. "
        "Commenta /ploomy revise sulla issue per aggiornarlo.",
    ),
    "issue link": ("Issue: {url}", "Issue: {url}"),
    "plan link": ("Plan: {url}", "Piano: {url}"),
    "show": ("Details: ploomy show {ref}", "Dettagli: ploomy show {ref}"),
    "handoff": (
        "Full prompt: ploomy handoff {ref}",
        "Prompt completo: ploomy handoff {ref}",
    ),
    "answered": ("Finished after {seconds} s.", "Finito dopo {seconds} s."),
    "failed": ("Failed after {seconds} s.", "Fallito dopo {seconds} s."),
    "interrupted": ("Stopped after {seconds} s.", "Interrotto dopo {seconds} s."),
    "paused": ("Paused after {seconds} s.", "In pausa dopo {seconds} s."),
}


@dataclass(frozen=True)
class Words:
    italian: bool

    def say(self, phrase: str, **values: object) -> str:
        return _PHRASES[phrase][self.italian].format(**values)

    def about(self, phrase: str, card: Card, **values: object) -> str:
        kind = "issue" if card.number else "terminal"
        plan = self.say(kind, repo=one_line(card.repo, 70), number=card.number)
        return self.say(phrase, plan=plan, **values)

    def waiting(self, card: Card) -> str:
        known = f"hold {card.hold}"
        what = self.about(known if known in _PHRASES else "hold", card)
        return self.say("needs you", what=what) if card.needs_person else what


def signed(text: str) -> str:
    """Every board shows `plancia` as a task's source, so only its title says that it is ours."""
    return f"Ploomy: {text}"


def one_line(text: str, limit: int) -> str:
    line = " ".join("".join(each if each.isprintable() else " " for each in text).split())
    return line if len(line) <= limit else f"{line[: limit - 1].rstrip()}…"
