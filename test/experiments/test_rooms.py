import numpy as np
import pytest

from firewalker.errors import BadInput
from firewalker.experiments.rooms import Rooms, RoomsOptions, learn_rooms, read_rooms
from firewalker.job import Job


@pytest.mark.parametrize("seed", range(10))
def test_any_matrix_converges_to_value_iteration(seed):
    rng = np.random.default_rng(seed)
    doors = rng.random((8, 8)) < 0.25  # with dead ends, and rooms that never reach the goal
    reward = np.where(doors, rng.normal(size=(8, 8)), -1)
    value = np.zeros(8)
    for _ in range(400):
        q = np.where(doors, reward + 0.9 * value, -np.inf)
        value = np.where(doors.any(axis=1), q.max(axis=1), 0)
    options = RoomsOptions(goal="h", discount=0.9)
    learned = learn_rooms(Rooms(list("abcdefgh"), reward), options, Job())
    assert learned.q == pytest.approx(np.where(doors, q, 0))
    for start in range(8):
        greedy = [start]
        while greedy[-1] != 7 and doors[greedy[-1]].any() and len(greedy) < 10:
            greedy.append(q[greedy[-1]].argmax())
        assert learned.routes(start) == ([greedy] if greedy[-1] == 7 else [])


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("-1,0.5\n0,100\n", "01"),
        ("\ufeff-1;0,5;\r\n\r\n0; 100;\r\n", "01"),
        ("R matrix\n\ta\tb\na\t−1\t.5\nb\t0\t1e2", "ab"),
        (",B,A\na,0.5,-1\nb,100,0\n", "ab"),
        ("a,b\n-1,0.5\n0,100\n", "ab"),
        ("0,1\n-1,0.5\n0,100\n", "01"),
        ("a,-1,0.5\nb,0,100\n", "ab"),
        ('state,0,1\n0,-1,"0,5"\n1,0,100\n', "01"),
    ],
)
def test_a_table_as_people_save_it(tmp_path, text, names):
    (file := tmp_path / "r.csv").write_bytes(text.encode())
    rooms = read_rooms(file)
    assert (rooms.reward.tolist(), rooms.names) == ([[-1, 0.5], [0, 100]], list(names))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "square table"),
        ("0,0,0\n0,0\n0,0,0\n", "square table"),
        ("0,0\n0,nan\n", "from room 1 to room 1 is 'nan'"),
        (",a,b\nb,0,0\nc,0,0\n", "one column for the room 'c'"),
        ("-1,0\n0,5\n0,1\n", "square table"),
        ("-1,-1\n-1,-1\n", "no door"),
    ],
)
def test_a_broken_table_is_refused(tmp_path, text, reason):
    (file := tmp_path / "r.csv").write_text(text)
    with pytest.raises(BadInput, match=reason):
        read_rooms(file)
