from hypothesis import given
from hypothesis import strategies as st

from firewalker.navigation.control.interlock import InputWatchdog, Interlock, StopReason


@given(st.lists(st.sampled_from(["order", "release", "fine", "awaited", "fault"]), max_size=30))
def test_it_permits_only_under_an_order_that_no_fault_has_followed(events):
    interlock, history = Interlock(), []
    stop_reasons = {
        "fine": [None],
        "awaited": [StopReason("", True)],
        "fault": [StopReason("", True), StopReason("")],
    }
    for event in events:
        if event in stop_reasons:
            decisive = [each for each in history if each in ("order", "release", "fault")]
            expected = event == "fine" and decisive[-1:] == ["order"]
            assert interlock.permits(stop_reasons[event]) == expected
        else:
            getattr(interlock, event)()
        history.append(event)


def test_a_pulse_is_fresh_only_from_its_arrival_to_its_timeout():
    assert InputWatchdog("odometry", 0.3).stop_reason(5).awaited
    assert InputWatchdog("odometry", 0.3, required=False).stop_reason(5) is None
    pulse = InputWatchdog("odometry", 0.3, heard_at=5)
    assert pulse.stop_reason(5.2) is None
    assert "odometry" in pulse.stop_reason(5.4).reason
    assert "jumped back" in pulse.stop_reason(0).reason
