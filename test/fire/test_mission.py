from dataclasses import replace

import numpy as np
import pytest
from fire_cases import HEXAPOD, cast, config, floor

from firewalker.errors import BadInput
from firewalker.fire.mission.nozzle import Nozzle
from firewalker.fire.mission.status import Phase
from firewalker.fire.model.behaviour import Moisture, Wind
from firewalker.fire.model.forecast import Forecast
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.model.spread import Spread
from firewalker.fire.safety.risk import RiskAssessor
from firewalker.fire.simulator import FireSimulator
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.status import GoalState
from firewalker.stack.in_process_mission import run_mission

BREEZE = {"speed": 1.0, "toward": 0}


def run(told, **setting):
    statuses = []
    return run_mission(*cast(told, **setting), statuses.append).figures, statuses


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
    mission, virtual_fire, robot = cast(config(fires=[(5, 5), (6, 2.5)]), tank=0.07)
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
    risk = cast(config(fires=[{"at": (8, 8), "radius": 0.8}]))[0].risk
    edge = Nozzle(risk.config.sprayer, risk.belief).edge(risk.belief.suspects)
    assert abs(risk.plot.points(edge) - (8 + 8j)).min() > 0.6
    assert set(edge) >= set(risk.belief.suspects) - set(risk.plot.disc(8 + 8j, 0.72))


def test_it_goes_round_a_log_on_a_turned_map():
    grid = floor(16, (3.0, -4.0, 0.5))
    grid.occupancy[70:73, 50:110] = 100
    base, fire = grid.to_world(30, 80), grid.to_world(79, 80)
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
    mission, virtual_fire, robot = cast(config(**changes))
    mission_result = run_mission(mission, virtual_fire, robot)
    assert mission_result.figures["phase"] == "no_go" and mission_result.trail == [2 + 2j]
    assert (
        mission_result.figures["verdict"].startswith("No go. ")
        and reason in mission_result.figures["verdict"]
    )


def test_a_slow_robot_refuses_what_a_quick_one_takes_on():
    told, plot = config(wind={"speed": 1.3, "toward": 0}), FireGrid.from_map(floor())
    assert not RiskAssessor(told, plot, HEXAPOD).objection()
    slow = told.replace(safety={"pace": 0.05})
    assert "cannot outwalk" in RiskAssessor(slow, plot, Hexapod.load("jethexa")).objection()


def test_a_turn_of_the_wind_calls_it_home_before_it_goes_on():
    shift = {"after": 20, "speed": 1.0, "toward": 120}
    mission, virtual_fire, robot = cast(config(wind=BREEZE, virtual_fire={"shifts": [shift]}))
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


def test_it_retreats_when_a_new_forecast_takes_its_margin():
    mission, virtual_fire, robot = cast(config(fires=[(13, 13)]))
    plot, phases = virtual_fire.plot, []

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
    mission, _, robot = cast(told)
    plot = mission.risk.plot
    front = np.concatenate([plot.disc(complex(x, 0.2), 0.1) for x in np.arange(0, 10, 0.1)])
    spread = Spread(plot, "FM8", Moisture(), Wind(**wind))
    mission.risk.on_forecast(Forecast.from_ignition(plot, spread, front), 0.0)
    mission_result = run_mission(mission, FireSimulator(told, plot, 0.6, front), robot)
    assert mission_result.figures["returned"] and mission_result.figures["burnovers"] == 0
    assert min(place.imag for place in mission_result.trail) < 7


def test_the_blaze_counts_a_burnover_and_a_fire_that_is_left():
    virtual_fire = cast(config())[1]
    for now, x in enumerate([5, 6.9, 7.4, 7.5, 5, 7.5]):
        virtual_fire.step(now, complex(x, 8), None)
    assert (virtual_fire.summary()["burnovers"], virtual_fire.summary()["remaining"]) == (2, 1)


def until_spraying():
    mission, virtual_fire, robot = cast(config())
    for _ in range(100):
        readings = robot.readings()
        virtual_fire.step(readings.time, readings.pose.xy, None)
        mission.see(virtual_fire.image(readings.pose), readings.pose, readings.time)
        robot.obey(command := mission.update(readings))
        if command.aim is not None:
            return mission, virtual_fire, robot, command
    raise AssertionError("The robot never sprayed.")


@pytest.mark.parametrize(
    "trouble",
    [
        lambda r: r._replace(fault="The e-stop is on."),
        lambda r: r._replace(navigation=replace(r.navigation, state=GoalState.CANCELLED)),
        lambda r: r._replace(navigation=replace(r.navigation, error="Stopped")),
        lambda r: r._replace(navigation=replace(r.navigation, goal=99, goal_x=1.0)),
    ],
)
def test_a_stop_turns_the_pump_off_for_good(trouble):
    mission, virtual_fire, robot, before = until_spraying()
    for readings in (trouble(robot.readings()), robot.readings()):
        mission.see(virtual_fire.image(readings.pose), readings.pose, readings.time)
        command = mission.update(readings)
        assert command.aim is None and command.goal is before.goal
        assert mission.status.state is Phase.ABORTED


def test_a_blind_robot_stops_spraying_and_comes_home():
    mission, _, robot, _ = until_spraying()
    for _ in range(80):
        robot.obey(command := mission.update(robot.readings()))
        assert command.aim is None
    assert mission.status.reason == "Home. The thermal camera has fallen silent."
    assert abs(robot.readings().pose.xy - (2 + 2j)) < 0.2


def test_a_new_start_remembers_the_fire_and_the_water():
    mission, virtual_fire, robot, _ = until_spraying()
    mission.update(robot.readings()._replace(fault="The e-stop is on."))
    again = mission.again(robot.readings().time)
    assert again.status.litres == pytest.approx(0.59)
    assert_all_out(run_mission(again, virtual_fire, robot).figures, 1)


@pytest.mark.parametrize(("fault", "end"), [("The e-stop is on.", "aborted"), ("", "no_go")])
def test_a_mission_that_waits_for_its_camera_never_sets_off_later(fault, end):
    mission, virtual_fire, robot = cast(config())
    readings = robot.readings()
    for second in range(12):
        mission.update(readings._replace(time=second, fault=fault * (second == 2)))
    mission.see(virtual_fire.image(readings.pose), readings.pose, 12)
    assert (mission.update(readings._replace(time=12)).goal, mission.status.state) == (None, end)


def test_an_image_in_tenths_of_a_kelvin_clears_no_fire():
    mission, virtual_fire, robot = cast(config())
    pose = robot.readings().pose
    with pytest.raises(BadInput, match="hundredths"):
        mission.see(virtual_fire.image(pose) // 10, pose, 0)
