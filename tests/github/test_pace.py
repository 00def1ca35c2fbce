from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ploomy.daemon.watch.schedule import Sweep, Target, fast_intervals
from ploomy.github.ledger import Ledger
from ploomy.github.pacer import Cost, Pacer, cost_of, leaving_room


def busiest(times, seconds):
    """The most of these sorted times that any window holds."""
    most = start = 0
    for end, time in enumerate(times):
        while time - times[start] > seconds:
            start += 1
        most = max(most, end - start + 1)
    return most


CONTENT = (Cost.CONTENT, Cost.REVIEW_REPLY, Cost.SUB_ISSUE)
BURSTS = st.tuples(st.integers(1, 900), st.sampled_from(Cost), st.floats(0, 90))


@settings(max_examples=25)
@given(st.lists(BURSTS, max_size=8))
def test_no_run_of_bursts_passes_githubs_windows(bursts):
    pacer, now, points, content = Pacer(), 0.0, [], []
    for size, cost, gap in bursts:
        for _ in range(size):
            while delay := pacer.admit(now, cost):
                now += max(delay, 0.001)
            points += [now] * {Cost.READ: 1, Cost.QUERY: 1}.get(cost, 5)
            content += [now] * (cost in CONTENT)
        now += gap
    assert busiest(points, 60) <= 890
    assert busiest(content, 60) < 80
    assert busiest(content, 3600) < 500


@pytest.mark.parametrize(
    ("method", "path", "at_once"),
    [
        ("GET", "/repos/a/b/issues", 885),
        ("POST", "/api/graphql", 885),
        ("POST", "/app/installations/1/access_tokens", 177),
        ("POST", "/repos/a/b/git/blobs", 177),
        ("POST", "/repos/a/issues/labels", 177),
        ("POST", "/repos/a/b/issues/comments/1/reactions", 177),
        ("PATCH", "/repos/a/b/issues/comments/1", 177),
        ("POST", "/api/v3/repos/a/b/issues/1/comments", 79),
        ("POST", "/repos/a/b/pulls", 79),
        ("POST", "/repos/a/b/pulls/1/comments/2/replies", 1),
        ("POST", "/repos/a/b/issues", 1),
        ("POST", "/repos/a/b/issues/1/sub_issues", 1),
    ],
)
def test_a_burst_goes_at_once_up_to_its_own_limit(method, path, at_once):
    pacer, cost = Pacer(), cost_of(method, path)
    assert not any(pacer.admit(0, cost) for _ in range(at_once))
    assert pacer.admit(0, cost) == (1 if at_once == 1 else 61)


def test_the_load_is_that_of_the_fullest_window():
    pacer = Pacer()
    assert pacer.load(0) == 0
    for _ in range(40):
        pacer.admit(0, Cost.CONTENT)
    assert [pacer.load(now) for now in (0, 61, 3601)] == [40 / 79, 40 / 495, 0]


def sweeps(repos, seconds):
    sweep = Sweep(120)
    sweep.cover(list(range(repos)))
    return sweep, [(beat / 2, repo) for beat in range(seconds * 2) for repo in sweep.due(beat / 2)]


def test_the_first_sweep_hurries_and_later_ones_are_spread_evenly():
    _, looks = sweeps(60, 250)
    assert {repo for time, repo in looks if time <= 8} == set(range(60))
    later = [(time, repo) for time, repo in looks if 10 <= time < 250]
    assert set(Counter(repo for _, repo in later).values()) == {2}
    assert busiest([time for time, _ in later], 10) <= 6


def test_with_many_repositories_the_sweep_stretches():
    sweep, looks = sweeps(2000, 300)
    assert sweep.period == 240
    assert max(Counter(time // 60 for time, _ in looks).values()) <= 500


def test_conversations_come_before_repositories_and_ease_after_an_hour():
    talks = {Target(1, number): 5000.0 for number in range(9)} | {Target(1, 99): 0.0}
    intervals = fast_intervals(talks, {7: 1, 8: 1}, now=5000)
    assert intervals == {**dict.fromkeys(talks, 5), Target(1, 99): 30, Target(7): 4.5}


def test_what_was_spent_still_counts_after_a_kill(tmp_path):
    before = Ledger(tmp_path / "requests").pacer(1)
    assert not any(before.admit(0, Cost.READ) for _ in range(884))
    with (tmp_path / "requests").open("a") as file:
        file.write("1 0.0 re")
    after = Ledger(tmp_path / "requests")
    assert after.pacer(1).admit(1, Cost.WRITE) == 60
    assert after.pacer(2).admit(1, Cost.WRITE) == after.pacer(1).admit(61, Cost.WRITE) == 0


def test_requests_go_on_where_nothing_can_be_written(tmp_path):
    assert Ledger(tmp_path / "missing/requests").pacer(1).admit(0, Cost.READ) == 0


def test_work_that_can_wait_leaves_room_for_people():
    pacer = Pacer()
    with leaving_room():
        while not pacer.admit(0, Cost.WRITE):
            pass
    assert not any(pacer.admit(0, Cost.WRITE) for _ in range(10))


def test_ten_repositories_are_looked_at_as_often_beside_three_conversations():
    talks = {Target(1, number): 0 for number in range(1, 4)}
    intervals = fast_intervals(talks, dict.fromkeys(range(10), 1), now=0)
    assert len(intervals) == 13 and max(intervals.values()) <= 5
