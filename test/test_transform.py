import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from firewalker.transform import Transform

TRIPLES = st.tuples(*[st.floats(-1.5, 1.5)] * 3)


@given(TRIPLES, TRIPLES, TRIPLES, TRIPLES, TRIPLES)
def test_transforms_agree_with_scipy(a_at, a_rpy, b_at, b_rpy, point):
    a, b = Transform.from_rpy(a_at, *a_rpy), Transform.from_rpy(b_at, *b_rpy)
    turn_a, turn_b = (Rotation.from_euler("xyz", rpy) for rpy in (a_rpy, b_rpy))
    moved = turn_a.apply(turn_b.apply(point) + b_at) + a_at
    assert (a @ b).apply([point])[0] == pytest.approx(moved, abs=1e-9)
    assert (a @ b).inverse().apply([moved])[0] == pytest.approx(point, abs=1e-9)
    up = turn_a.inv().apply([0, 0, 1])
    assert (a.yaw, a.lean) == pytest.approx((a_rpy[2], complex(*up[:2])), abs=1e-9)
    assert np.cos(a.tilt) == pytest.approx(up[2], abs=1e-9)
