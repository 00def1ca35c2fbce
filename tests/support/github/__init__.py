"""A stand-in for GitHub, shaped after its OpenAPI description. Start reading at hub.py."""

from .git import Executable, Submodule, Symlink
from .hub import StandInGitHub

__all__ = ["Executable", "StandInGitHub", "Submodule", "Symlink"]
