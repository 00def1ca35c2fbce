"""A user's own checkout, and `ploomy` run in it."""

import subprocess


def git(folder, *arguments):
    who = ["-c", "user.name=User", "-c", "user.email=user@example.com"]
    command = ["git", "-C", folder, *who, *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def ploomy(world, checkout, *arguments, **options):
    return world.command(*arguments, cwd=checkout, **{"PLANNER_APP_ID": "", **options})


def plan(world, checkout, *arguments, **options):
    return ploomy(world, checkout, "plan", *arguments, **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
