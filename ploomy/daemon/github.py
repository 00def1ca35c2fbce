"""The parts of the GitHub client that all the daemon's plans share."""

from ploomy.clock import Clock
from ploomy.github.branch import PlanBranch
from ploomy.github.closing_pulls import ClosingPulls
from ploomy.github.code import Code
from ploomy.github.issues import Issues
from ploomy.github.labels import Labels
from ploomy.github.lists import Lists
from ploomy.github.plan_pull import PlanPulls
from ploomy.github.repos import Directory
from ploomy.github.sub_issues import SubIssues


class GitHub:
    def __init__(self, directory: Directory, label: str, clock: Clock) -> None:
        self.directory = directory
        self.issues = Issues(directory, label, clock)
        self.lists = Lists(directory, label)
        self.code = Code(directory)
        self.branch = PlanBranch(directory, self.code)
        self.labels = Labels(directory)
        self.plan_pulls = PlanPulls(directory, self.code)
        self.closing_pulls = ClosingPulls(directory)
        self.sub_issues = SubIssues(directory)
