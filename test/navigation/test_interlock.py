from hypothesis import given
from hypothesis import strategies as st

from firewalker.navigation.interlock import Doubt, Interlock, Pulse


@given(st.lists(st.sampled_from(["order", "release", "fine", "awaited", "fault"]), max_size=30))
def test_it_permits_only_under_an_order_that_no_fault_has_followed(events):
    interlock, history = Interlock(), []
    doubts = {"fine": [None], "awaited": [Doubt("", True)], "fault": [Doubt("", True), Doubt("")]}
    for event in events:
        if event in doubts:
            decisive = [each for each in history if each in ("order", "release", "fault")]
            expected = event == "fine" and decisive[-1:] == ["order"]
            assert interlock.permits(doubts[event]) == expected
        else:
            getattr(interlock, event)()
        history.append(event)


def test_a_pulse_is_fresh_only_from_its_arrival_to_its_timeout():
    assert Pulse("odometry", 0.3).doubt(5).awaited
    assert Pulse("odometry", 0.3, required=False).doubt(5) is None
    pulse = Pulse("odometry", 0.3, heard_at=5)
    assert pulse.doubt(5.2) is None
    assert "odometry" in pulse.doubt(5.4).reason
    assert "jumped back" in pulse.doubt(0).reason
