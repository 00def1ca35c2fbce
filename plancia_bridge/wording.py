"""Every sentence that we put in Plancia, in English and Italian.

Its recap is read aloud, so a plan is "widgets issue 42", with no slash or `#`. Its terminal board
shows 64 characters, so what matters comes first. A title is never an order, since Plancia can send
it to an agent.
"""

from dataclasses import dataclass

from plancia_bridge.values import Card

_PHRASES = {
    "issue": ("{name} issue {number}", "{name} issue {number}"),
    "terminal": ("{name} from the terminal", "{name} dal terminale"),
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
    "stale plan": ("plan may be stale for {plan}", "piano forse superato per {plan}"),
    "approved": ("plan approved for {plan}", "piano approvato per {plan}"),
    "being built": ("work begun on {plan}", "lavoro iniziato su {plan}"),
    "handed off": ("plan handed off for {plan}", "piano consegnato per {plan}"),
    "shipped": ("shipped {plan}", "lavoro concluso su {plan}"),
    "turned down": ("plan turned down for {plan}", "piano respinto per {plan}"),
    "stale": (
        "Planned files changed since the plan was written: {value}. "
        "Comment /ploomy revise on the issue to update it.",
        "File del piano cambiati da quando è stato scritto: {value}. "
        "Commenta /ploomy revise sulla issue per aggiornarlo.",
    ),
    "decide": (
        "A maintainer closes this by commenting /ploomy approve or /ploomy reject on the issue.",
        "Un maintainer lo chiude commentando /ploomy approve o /ploomy reject sulla issue.",
    ),
    "issue link": ("Issue: {value}", "Issue: {value}"),
    "plan link": ("Plan: {value}", "Piano: {value}"),
    "show": ("Details: ploomy show {ref}", "Dettagli: ploomy show {ref}"),
    "handoff": (
        "Prompt for a coding agent: ploomy handoff {ref}",
        "Prompt per un agente: ploomy handoff {ref}",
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

    def about(self, phrase: str, card: Card) -> str:
        plan = self.say("issue" if card.number else "terminal", name=card.name, number=card.number)
        return self.say(phrase, plan=plan.strip())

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
