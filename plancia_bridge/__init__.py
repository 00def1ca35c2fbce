"""Shows Ploomy's plans and runs in Plancia."""

from plancia_bridge.bridge import Bridge
from plancia_bridge.home import Absent, Unusable, Usable, inspect
from plancia_bridge.values import Card, Ending, Entry, Journal, Run

__all__ = [
    "Absent",
    "Bridge",
    "Card",
    "Ending",
    "Entry",
    "Journal",
    "Run",
    "Unusable",
    "Usable",
    "inspect",
]
