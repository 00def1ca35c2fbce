"""Plans put straight into a store, for tests of what reads it."""

from ploomy.model.jobs import Job, Run
from ploomy.model.plan import Origin, Plan
from ploomy.store.writer import change_plan


def plan_with(key, since, **facts):
    return changed(Plan(key=key, origin=Origin(), since=since), **facts)


def changed(plan, **facts):
    """A field of the plan's origin is given by its own name."""
    names = {name: f"origin__{name}" if name in Origin.model_fields else name for name in facts}
    return plan.but(**{names[name]: value for name, value in facts.items()})


def run_of(name, kind, agent, at):
    return Run(id=name, job=Job(kind=kind), agent=agent, version=1, commit="c", started_at=at)


def save(store, plan, report=None):
    change_plan(store, plan.key, lambda _: plan, report)
