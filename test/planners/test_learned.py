import itertools
from threading import Event

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

import firewalker as fw
from firewalker.errors import BadInput, Cancelled, NoPath, PlannerFailed
from firewalker.job import Job

each_learner = pytest.mark.parametrize("name", ["q_learning", "paper_dqn"])
exact_learners = pytest.mark.parametrize("name", ["q_learning", "dqn"])
PAPER = {"random_starts": False, "visited_reward": -0.25, "episodes": 10**6}


def random_costmap(size, seed, **options):
    return fw.Costmap.from_map(fw.load_map(f"random:{size}:0.2:{seed}"), **options)


def costs_to(costmap, goal, connectivity):
    free, index = ~costmap.blocked, np.arange(costmap.levels.size).reshape(costmap.shape)
    graph = np.zeros((index.size, index.size))
    for a, b in itertools.permutations(map(tuple, np.argwhere(free)), 2):
        length = np.hypot(a[0] - b[0], a[1] - b[1])
        if length < (1.5 if connectivity == 8 else 1.1) and free[a[0], b[1]] and free[b[0], a[1]]:
            graph[index[b], index[a]] = length * costmap.cost[b]
    return dijkstra(graph, indices=index[goal]).reshape(costmap.shape)


@pytest.mark.parametrize("connectivity", [4, 8])
@pytest.mark.parametrize("inflation", [0, 2.5])
def test_one_training_is_optimal_from_every_cell(connectivity, inflation):
    for seed in range(5):
        costmap = random_costmap(10, seed, inflation_radius=inflation, cost_scaling_factor=1)
        planner = fw.make_planner("q_learning", connectivity=connectivity, seed=seed)
        best, reports = costs_to(costmap, (0, 9), connectivity), []
        for start in map(tuple, np.argwhere(np.isfinite(best))):
            path = planner.plan(costmap, start, (0, 9), progress=reports.append)
            assert path.cost == pytest.approx(best[start])
        assert [report.fraction for report in reports].count(1) == 1
        assert reports[-1].episodes > 0 and reports[-1].mean_return < 1


@exact_learners
def test_a_new_goal_or_map_is_learned_anew(name):
    planner = fw.make_planner(name)
    for seed, start, goal in ((1, (9, 0), (0, 9)), (2, (9, 0), (0, 9)), (2, (0, 9), (9, 0))):
        costmap = random_costmap(10, seed)
        assert planner.plan(costmap, start, goal).cost == costs_to(costmap, goal, 4)[start]


@exact_learners
def test_ties_go_straight(name):
    for seed in range(5):
        path = fw.make_planner(name, seed=seed).plan(fw.Costmap(np.zeros((8, 8))), (7, 0), (0, 7))
        assert len(path.corners) == 3


@exact_learners
def test_a_winding_corridor(name):
    levels = np.zeros((15, 15))
    levels[1::4, :-1] = levels[3::4, 1:] = 100
    assert fw.make_planner(name).plan(fw.Costmap(levels), (0, 0), (14, 0)).cost == 8 * 14 + 14


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("q_learning", {}),
        ("q_learning", PAPER | {"episodes": 90, "learning_rate": 0.5}),
        ("paper_dqn", {"episodes": 12, "double_q": True}),
        (
            "paper_dqn",
            PAPER | {"episodes": 3, "replay_size": 50, "see_visited": True, "target_every": 4},
        ),
    ],
)
def test_one_seed_gives_one_result_even_across_a_save(name, options, tmp_path):
    costmap, start, goal = random_costmap(10, 0), (9, 0), (0, 9)
    planner = fw.make_planner(name, **options)
    unbroken, broken = (planner.begin(costmap, start, goal) for _ in range(2))
    other = fw.make_planner(name, **options, seed=1).begin(costmap, start, goal)
    for _ in range(5):
        broken.learner.advance(7)
    broken.policy().save(file := tmp_path / "policy")
    with pytest.raises(BadInput, match="--resume"):
        fw.make_planner(name, policy_file=file)
    resumed = planner.resume(planner.read(file), file, costmap, goal)
    assert resumed.learner.explorer.steps > 0
    for training in (unbroken, resumed, other):
        training.learner.train(Job())
    np.testing.assert_equal(resumed.learner.arrays(), unbroken.learner.arrays())
    assert not np.array_equal(other.learner.explorer.counts, unbroken.learner.explorer.counts)


@pytest.mark.parametrize("name", ["q_learning", "dqn", "paper_dqn"])
def test_cancel_stops_training(name):
    cancel, planner = Event(), fw.make_planner(name, episodes=10**12)
    with pytest.raises(Cancelled):
        planner.plan(random_costmap(10, 0), (9, 0), (0, 9), cancel, lambda _: cancel.set())


@each_learner
def test_failures_are_clear(name):
    with pytest.raises(BadInput, match=r"at most [\d,]+ connected cells .* has 360,000; raise"):
        fw.make_planner(name).plan(fw.Costmap(np.zeros((600, 600))), (0, 0), (1, 1))
    with pytest.raises(NoPath):
        fw.make_planner(name).plan(fw.Costmap(np.array([[0, 100, 0]])), (0, 0), (0, 2))
    with pytest.raises(PlannerFailed, match="train it for longer"):
        fw.make_planner(name, episodes=1).plan(random_costmap(10, 0), (9, 0), (0, 9))
    with pytest.raises(BadInput, match="'episodes' is missing"):
        fw.make_planner(name, visited_reward=-0.25)


@each_learner
def test_it_learns_from_the_rewards_that_it_is_given(name):
    levels = np.zeros((3, 5))
    levels[0, 1:4] = 98
    costmap = fw.Costmap(levels)
    assert len(fw.make_planner(name).plan(costmap, (0, 0), (0, 4)).cells) == 7
    with pytest.raises(PlannerFailed):  # a goal that hurts is avoided
        planner = fw.make_planner(name, goal_reward=-50, discount=0.9, episodes=300, max_steps=3000)
        planner.plan(costmap, (0, 0), (0, 4))


@pytest.mark.parametrize(
    "rewards",
    [
        {"move_reward": 0, "discount": 0.9},
        {"move_reward": 0},
        {"move_reward": 0.01, "discount": 0.9},
        {"move_reward": 0, "bump_reward": 0, "goal_reward": 0},
        {"visited_reward": 1, "discount": 0.9},
        {"move_reward": -1e-12},
    ],
    ids=str,
)
@pytest.mark.parametrize("random_starts", [True, False])
def test_optimal_is_said_of_shortest_walks_alone(rewards, random_starts):
    costmap = fw.Costmap.from_map(fw.load_map("maps/paper.txt"))
    limits = {"episodes": 3000, "max_steps": 10**6, "random_starts": random_starts}
    training = fw.make_planner("q_learning", **rewards, **limits).begin(costmap, (9, 0), (0, 9))
    training.learner.train(Job())
    best = costs_to(costmap, (0, 9), 4)
    starts = map(tuple, np.argwhere(np.isfinite(best))) if random_starts else [(9, 0)]
    is_shortest = all(len(training.walk(start)) - 1 == best[start] for start in starts)
    assert training.is_optimal() == is_shortest


@pytest.mark.parametrize(
    "options",
    [
        {"episode_steps": 5, "random_starts": False, "episodes": 1},
        {"epsilon_min": 0.05},
        {"epsilon_decay": 0.9, "epsilon": 0},
        {"double_q": True, "target_every": 1},
    ],
    ids=str,
)
def test_a_setting_that_would_do_nothing_is_refused(options):
    with pytest.raises(BadInput, match=f"'{next(iter(options))}' would do nothing"):
        fw.make_planner("paper_dqn", **options)
