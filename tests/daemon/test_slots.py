from ploomy.model.steps import Rank
from ploomy.pipeline.slots import Slots


def crowded():
    woken = []
    slots = Slots(3, woken.append)
    for number in range(50):
        slots.request(f"busy-{number}", 1, Rank.NEW)
    return slots, woken


def test_a_repository_with_fifty_issues_gives_way_at_the_next_phase():
    slots, woken = crowded()
    slots.give_way("busy-0")
    assert woken == []
    slots.request("other", 2, Rank.NEW)
    slots.give_way("busy-0")
    assert woken == ["other"]


def test_a_person_who_has_just_answered_goes_first_and_then_work_under_way():
    slots, woken = crowded()
    slots.request("under-way", 1, Rank.UNDER_WAY)
    slots.request("answered", 1, Rank.PERSON_WAITING)
    slots.give_way("busy-0")
    slots.release("busy-1")
    slots.release("busy-2")
    assert woken == ["answered", "under-way", "busy-3"]
