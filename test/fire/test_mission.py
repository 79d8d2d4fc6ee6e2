from dataclasses import replace

import numpy as np
import pytest
from fire_cases import HEXAPOD, config, floor, mission_parts

from firewalker.bodies.guard import BodyState, BodyStatus
from firewalker.errors import BadInput, FirewalkerError
from firewalker.fire.mission.nozzle import Nozzle
from firewalker.fire.mission.runner import MissionRunner
from firewalker.fire.mission.status import Phase
from firewalker.fire.model.behaviour import Moisture, Wind
from firewalker.fire.model.forecast import Forecast
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.model.spread import Spread
from firewalker.fire.safety.risk import RiskAssessor
from firewalker.fire.simulator import FireSimulator
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.status import GaitStatus, GoalState, StopCause
from firewalker.stack.in_process_mission import InProcessMission, run_mission
from firewalker.transform import Transform

BREEZE = {"speed": 1.0, "toward": 0}


def run(told, **setting):
    statuses = []
    return run_mission(*mission_parts(told, **setting), statuses.append).figures, statuses


def assert_all_out(figures, fires):
    keys = "extinguished", "remaining", "burnovers", "returned", "phase"
    assert [figures[key] for key in keys] == [fires, 0, 0, True, "done"]


def test_it_takes_the_nearer_fire_first_and_finds_a_hidden_one():
    truth = {"hidden": [(12, 5)], "rate": 2, "veer": 45}
    figures, statuses = run(config(fires=[(12, 9), (5, 6)], search_radius=5, virtual_fire=truth))
    assert_all_out(figures, 3)
    assert figures["verdict"].startswith("Go. ")
    assert next(s.reason for s in statuses if s.state is Phase.SPRAYING).startswith(
        ("Spraying (4", "Spraying (5")
    )


def test_it_searches_a_plot_with_no_known_fire():
    figures, _ = run(config(fires=[], search_radius=20, virtual_fire={"hidden": [(13, 12)]}))
    assert_all_out(figures, 1)


def test_it_refills_and_its_count_of_water_is_true():
    mission, virtual_fire, robot = mission_parts(config(fires=[(5, 5), (6, 2.5)]), tank=0.07)
    errors = []
    figures = run_mission(
        mission, virtual_fire, robot, lambda s: errors.append(s.litres - virtual_fire.litres)
    ).figures
    assert_all_out(figures, 2)
    assert figures["refills"] >= 1 and figures["water_litres"] > 0.07
    assert max(errors) < 1e-9


def test_it_sprays_until_the_camera_says_cold():
    easy, hard = (run(config(virtual_fire={"water": water}))[0] for water in (0.1, 0.2))
    assert_all_out(hard, 1)
    assert hard["water_litres"] > 1.4 * easy["water_litres"]


def test_it_goes_round_to_the_heel_of_a_fire_whose_head_is_out_of_reach():
    told = config(base=(14, 8), wind={"speed": 1.9, "toward": 0}, virtual_fire={"rate": 0.7})
    figures, statuses = run(told)
    assert_all_out(figures, 1)
    first = next(s.reason for s in statuses if s.state is Phase.SPRAYING)
    assert float(first.removeprefix("Spraying (").split(",")[0]) < 8


def test_only_cells_with_fuel_beside_them_are_worth_water():
    risk = mission_parts(config(fires=[{"at": (8, 8), "radius": 0.8}]))[0].risk
    edge = Nozzle(risk.config.sprayer, risk.belief).edge(risk.belief.suspects)
    assert abs(risk.grid.points(edge) - (8 + 8j)).min() > 0.6
    assert set(edge) >= set(risk.belief.suspects) - set(risk.grid.disc(8 + 8j, 0.72))


def test_it_goes_round_a_log_on_a_turned_map():
    grid = floor(16, (3.0, -4.0, 0.5))
    grid.occupancy[70:73, 50:110] = 100
    base = grid.to_world(30, 80)
    fire = grid.to_world(79, 80)
    assert_all_out(run(config(base=base, fires=[fire]), grid=grid)[0], 1)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"fuel": "short grass", "wind": {"speed": 2.2, "toward": 0}}, "cannot outwalk"),
        ({"fuel": "hardwood litter", "wind": BREEZE}, "jet reaches 2 m"),
        ({"fires": [(2.8, 2)]}, "threatens the base"),
        ({"time_limit": 40}, "no fire that can be reached"),
    ],
)
def test_no_go_gives_its_reason_and_the_robot_stays(changes, reason):
    mission, virtual_fire, robot = mission_parts(config(**changes))
    mission_result = run_mission(mission, virtual_fire, robot)
    assert mission_result.figures["phase"] == "no_go" and mission_result.trail == [2 + 2j]
    assert (
        mission_result.figures["verdict"].startswith("No go. ")
        and reason in mission_result.figures["verdict"]
    )


def test_a_slow_robot_refuses_what_a_quick_one_takes_on():
    told = config(wind={"speed": 1.3, "toward": 0})
    plot = FireGrid.from_map(floor())
    assert not RiskAssessor(told, plot, HEXAPOD).no_go_reason()
    slow = told.replace(safety={"pace": 0.05})
    assert "cannot outwalk" in RiskAssessor(slow, plot, Hexapod.load("jethexa")).no_go_reason()


def test_a_turn_of_the_wind_calls_it_home_before_it_goes_on():
    shift = {"after": 20, "speed": 1.0, "toward": 120}
    mission, virtual_fire, robot = mission_parts(
        config(wind=BREEZE, virtual_fire={"shifts": [shift]})
    )
    statuses = []
    mission_result = run_mission(mission, virtual_fire, robot, statuses.append)
    assert statuses[20].reason == "The wind has turned by 120°. Retreating."
    sprays = next(i for i, status in enumerate(statuses) if status.state is Phase.SPRAYING)
    assert min(abs(place - (2 + 2j)) for place in mission_result.trail[20:sprays]) < 0.2
    assert_all_out(mission_result.figures, 1)


def test_a_rising_wind_ends_the_mission():
    shift = {"after": 20, "speed": 4.0, "toward": 0}
    figures, _ = run(config(wind=BREEZE, virtual_fire={"shifts": [shift]}))
    assert (figures["returned"], figures["burnovers"], figures["water_litres"]) == (True, 0, 0)
    assert "jet reaches" in figures["reason"]


def test_it_flees_a_fire_that_outruns_its_forecast_and_would_burn_without_measuring():
    told = config(fires=[(9, 9)], wind={"speed": 1.3, "toward": 0}, virtual_fire={"rate": 5})
    figures, _ = run(told)
    assert (figures["burnovers"], figures["returned"]) == (0, True)
    assert "outrun the forecast" in figures["reason"]
    assert run(told.replace(safety={"measure": False}))[0]["burnovers"] > 0


@pytest.mark.parametrize(("rate", "speedups"), [(0.4, (1, 1.5)), (1.8, (1.8, 2))])
def test_the_measured_bounds_hold_the_true_rate(rate, speedups):
    told = config(fires=[(12, 12)], wind={"speed": 1.5, "toward": 90}, virtual_fire={"rate": rate})
    mission, virtual_fire, robot = mission_parts(told)
    figures = run_mission(mission, virtual_fire, robot, until=150).figures
    risk = mission.risk
    assert risk.meter.at_least <= rate <= risk.meter.at_most and figures["burnovers"] == 0
    assert speedups[0] <= risk.speedup <= speedups[1]


def test_it_retreats_when_a_new_forecast_takes_its_margin():
    mission, virtual_fire, robot = mission_parts(config(fires=[(13, 13)]))
    plot = virtual_fire.grid
    phases = []

    def news(status):
        phases.append(status.state)
        if status.seconds == 40:
            arrival = np.full(plot.shape, np.inf, np.float32)
            arrival.flat[plot.disc(12 + 12j, 5.5)] = 60
            mission.risk.on_forecast(Forecast(arrival, np.zeros_like(arrival)), 40.0)

    mission_result = run_mission(mission, virtual_fire, robot, news)
    assert phases[40:42] == [Phase.WALKING, Phase.RETREATING]
    assert mission_result.figures["returned"] and Phase.SPRAYING not in phases


def test_it_is_out_before_a_front_cuts_it_off():
    wind = {"speed": 1.4, "toward": 90}
    told = config(base=(2, 14), fires=[(13, 3)], wind=wind, virtual_fire={"rate": 2, "veer": 45})
    mission, _, robot = mission_parts(told)
    plot = mission.risk.grid
    front = np.concatenate([plot.disc(complex(x, 0.2), 0.1) for x in np.arange(0, 10, 0.1)])
    spread = Spread(plot, "FM8", Moisture(), Wind(**wind))
    mission.risk.on_forecast(Forecast.from_ignition(plot, spread, front), 0.0)
    mission_result = run_mission(mission, FireSimulator(told, plot, 0.6, front), robot)
    assert mission_result.figures["returned"] and mission_result.figures["burnovers"] == 0
    assert min(place.imag for place in mission_result.trail) < 7


def test_the_virtual_fire_counts_a_burnover_and_a_fire_that_is_left():
    virtual_fire = mission_parts(config())[1]
    for now, x in enumerate([5, 6.9, 7.4, 7.5, 5, 7.5]):
        virtual_fire.step(now, complex(x, 8))
    assert (virtual_fire.summary()["burnovers"], virtual_fire.summary()["remaining"]) == (2, 1)


def until_spraying(squirt=3):
    """A run that has pumped for the first second of a squirt."""
    mission, virtual_fire, robot = mission_parts(config(sprayer={"squirt": squirt}))
    run = InProcessMission(mission, virtual_fire, robot)
    for _ in range(100):
        outputs = run.update()
        run.execute(outputs)
        if outputs.pump:
            return run, virtual_fire, robot
    raise AssertionError("The robot never sprayed.")


E_STOP = BodyStatus(BodyState.E_STOP, "The e-stop is on.")


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("body_status", vars(E_STOP)),
        ("nav_status", {"state": GoalState.CANCELLED}),
        ("nav_status", {"error": "Stopped"}),
        ("nav_status", {"goal": 99, "goal_x": 1.0}),
        ("nav_status", {"last_cancelled": 1}),
    ],
)
def test_a_stop_turns_the_pump_off_for_good(name, changes):
    run, _, robot = until_spraying()
    before = getattr(robot, name)
    for status in (replace(before, **changes), before):
        setattr(robot, name, status)
        outputs = run.update()
        assert (outputs.pump, outputs.nozzle, outputs.goal) == (False, None, None)
        assert run.runner.status.state is Phase.ABORTED
        assert run.runner.task_status.is_active is False


def test_no_water_flows_while_a_stop_condition_holds_or_the_body_is_stopped():
    run, _, robot = until_spraying()
    outputs = run.update()
    assert robot.execute(outputs) == 1.0
    robot.gait_status = GaitStatus(stop_cause=StopCause.TILT, is_ready=False)
    tilted = run.update()
    assert tilted.nozzle is not None and not tilted.pump
    robot.body_status = E_STOP
    assert robot.execute(outputs) == 0.0


def test_the_water_lands_by_the_true_pose():
    run, virtual_fire, robot = until_spraying()
    outputs = run.update()
    believed = robot.true_pose
    robot.true_pose = believed @ Transform.planar(0, 0, 0.8)
    virtual_fire.water[:] = 0
    run.execute(outputs)
    run.update()
    landed = virtual_fire.grid.points(np.flatnonzero(virtual_fire.water)).mean() - believed.xy
    assert np.angle(landed / outputs.nozzle / np.exp(1j * believed.yaw)) == pytest.approx(0.8, 0.2)


def test_each_goal_carries_the_latest_deadlines():
    run = InProcessMission(*mission_parts(config()))
    goals = 0
    latest = None
    while not run.runner.status.state.is_over:
        outputs = run.update()
        latest = outputs.deadlines or latest
        if outputs.goal:
            assert outputs.goal.deadlines is latest
            goals += 1
        run.execute(outputs)
    assert goals > 2


def test_a_low_battery_sends_the_mission_home():
    run, _, robot = until_spraying(squirt=1)
    robot.body_status = replace(robot.body_status, is_battery_low=True)
    while not run.runner.status.state.is_over:
        run.execute(run.update())
    assert run.runner.status.reason == "Home. The battery is low."
    assert abs(robot.true_pose.xy - (2 + 2j)) < 0.2


def test_a_blind_robot_stops_spraying_and_comes_home():
    run, _, robot = until_spraying(squirt=1)
    pumped = 0.0
    for _ in range(80):
        robot.report_to(run.runner)
        pumped += robot.execute(run.runner.update())
    assert pumped == 0
    assert run.runner.status.reason == "Home. The thermal camera has fallen silent."
    assert abs(robot.true_pose.xy - (2 + 2j)) < 0.2


def test_the_images_of_a_lost_robot_clear_no_ground_and_it_says_why_it_comes_home():
    mission, virtual_fire, robot = mission_parts(config())
    run = InProcessMission(mission, virtual_fire, robot)
    run.execute(run.update())
    seen = mission.risk.belief.cold_at.copy()
    robot.gait_status = GaitStatus(stop_cause=StopCause.LOST)
    for _ in range(12):
        run.execute(run.update())
    assert (mission.risk.belief.cold_at == seen).all()
    assert mission.status.state is Phase.RETREATING and "was lost" in mission.status.reason


def test_a_new_start_remembers_the_fire_and_the_water():
    run, virtual_fire, robot = until_spraying()
    working = robot.body_status
    robot.body_status = E_STOP
    run.update()
    with pytest.raises(FirewalkerError, match="e-stop"):
        run.runner.start(None)
    robot.body_status = working
    robot.report_to(run.runner)
    run.runner.start(None)
    again = run.runner.mission
    assert again.status.litres == pytest.approx(0.59)
    assert_all_out(run_mission(again, virtual_fire, robot).figures, 1)


@pytest.mark.parametrize(("is_stopped", "end"), [(True, "aborted"), (False, "no_go")])
def test_a_mission_that_waits_for_its_camera_never_sets_off_later(is_stopped, end):
    mission, virtual_fire, robot = mission_parts(config())
    run = InProcessMission(mission, virtual_fire, robot)
    for second in range(12):
        robot.report_to(run.runner)
        if is_stopped and second == 2:
            run.runner.body_status = E_STOP
        robot.execute(run.runner.update())
    assert (run.update().goal, mission.status.state) == (None, end)


def waiting_runner():
    """A runner that has every input but the camera's, 1000 s into the robot's clock."""
    mission, virtual_fire, robot = mission_parts(config())
    runner = MissionRunner(mission.config.camera, lambda: 0.0)
    robot.report_to(runner)
    runner.now = 1000.0
    return runner, virtual_fire.image(robot.true_pose)


def test_it_gives_no_heartbeat_until_it_is_started():
    runner, image = waiting_runner()
    assert (runner.status.is_ready, runner.task_status) == (False, None)
    runner.on_image(image, runner.pose, 998.0)
    assert (runner.status.is_ready, runner.task_status) == (True, None)


@pytest.mark.parametrize(
    ("divisor", "taken", "message"),
    [(10, 1000, "hundredths"), (2, 1000, "hundredths"), (1, 35, "before"), (1, 1.8e9, "after")],
)
def test_an_image_on_another_scale_or_clock_is_refused_and_named(divisor, taken, message):
    runner, image = waiting_runner()
    with pytest.raises(BadInput, match=message):
        runner.on_image(image // divisor, runner.pose, taken)
    with pytest.raises(FirewalkerError, match=message):
        runner.start(None)


def test_an_image_in_tenths_of_a_kelvin_clears_no_fire():
    mission, virtual_fire, robot = mission_parts(config())
    with pytest.raises(BadInput, match="hundredths"):
        mission.on_image(virtual_fire.image(robot.true_pose) // 10, robot.true_pose, 0)
