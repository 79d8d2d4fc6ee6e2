from hypothesis import given
from hypothesis import strategies as st

from firewalker.navigation.control.interlock import Interlock, StopReason
from firewalker.navigation.control.stop_conditions import InputWatchdog
from firewalker.navigation.status import StopCause


@given(st.lists(st.sampled_from(["request", "release", "fine", "awaited", "fault"]), max_size=30))
def test_it_permits_only_under_a_request_that_no_fault_has_followed(events):
    interlock, history = Interlock(), []
    stop_reasons = {
        "fine": [],
        "awaited": [StopReason(StopCause.STARTING, "", True)],
        "fault": [StopReason(StopCause.STARTING, "", True), StopReason(StopCause.TILT, "")],
    }
    for event in events:
        if event in stop_reasons:
            decisive = [each for each in history if each in ("request", "release", "fault")]
            expected = event == "fine" and decisive[-1:] == ["request"]
            assert interlock.permits(stop_reasons[event]) == expected
        else:
            getattr(interlock, event)()
        history.append(event)


def test_an_input_is_fresh_only_from_its_arrival_to_its_timeout():
    assert InputWatchdog("odometry").check(5, 0.3).awaited
    assert InputWatchdog("odometry").check(5, 0.3, required=False) is None
    watchdog = InputWatchdog("odometry", heard_at=5)
    assert watchdog.check(5.2, 0.3) is None
    assert "odometry" in watchdog.check(5.4, 0.3).reason
    assert "jumped back" in watchdog.check(0, 0.3).reason
