from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from ploomy.daemon.watch.schedule import Sweep, Target, fast_intervals
from ploomy.github.pacer import Pacer


def busiest(times, seconds):
    """The most of these sorted times that any window holds."""
    most = start = 0
    for end, time in enumerate(times):
        while time - times[start] > seconds:
            start += 1
        most = max(most, end - start + 1)
    return most


@settings(max_examples=25)
@given(st.lists(st.tuples(st.integers(1, 900), st.booleans(), st.floats(0, 90)), max_size=8))
def test_no_run_of_bursts_passes_githubs_windows(bursts):
    pacer, now, points, writes = Pacer(), 0.0, [], []
    for size, write, gap in bursts:
        for _ in range(size):
            while delay := pacer.admit(now, write=write):
                now += max(delay, 0.001)
            points += [now] * (5 if write else 1)
            writes += [now] * write
        now += gap
    assert busiest(points, 60) < 800
    assert busiest(writes, 60) < 70
    assert busiest(writes, 3600) < 450


def test_a_burst_goes_at_once_and_status_edits_wait_after_twenty_writes():
    pacer = Pacer()
    assert not any(pacer.admit(0, write=True) for _ in range(20))
    assert pacer.until_quiet(0) == 0
    assert pacer.admit(1, write=True) == 0
    assert pacer.until_quiet(1) == 60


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
