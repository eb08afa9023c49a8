"""The body is solid: in doors, holes and pits, on ridges, and against walls with setbacks."""

import math

import numpy as np
import pytest
from oracles.rough_ground import box, brick_wall, extruded, revolved, sheet
from rig import JUMP, NO_INPUT, run, run_until, sandbox, stadium, started, stick

SPRINT = 15.4
FAST = {"gait": {"run_speed": 100, "sprint_speed": 100, "acceleration": math.inf}}


def door(width, depth):
    sides = [box((20, y, 0), (20 + depth, y + 50, 10)) for y in (width / 2, -50 - width / 2)]
    return {"platforms": sides}


def furthest(env, ticks, action, **start):
    return max(now.position[0] for now in run(started(env, **start), action, ticks))


@pytest.mark.parametrize("width", [0.8, 0.9, 0.998])
@pytest.mark.parametrize("depth", [0.002, 0.2])
@pytest.mark.parametrize(("settings", "speed"), [({}, SPRINT), (FAST, 100)], ids=["sprint", "fast"])
def test_no_run_or_leap_passes_a_narrow_door(width, depth, settings, speed):
    env, rng = sandbox(door(width, depth), **settings), np.random.default_rng(0)
    for jump in (False, True) * 4:
        position = (rng.uniform(16, 18), rng.choice([0, 0.01, 0.2]), 0.5)
        assert (
            19.4 < furthest(env, 40, stick(0, 1, True, jump), position=position, speed=speed) < 20
        )


@pytest.mark.parametrize("width", [1.0, 1.01, 1.2])
@pytest.mark.parametrize("y", [0.0, 0.2])
def test_a_door_as_wide_as_the_body_is_passed(width, y):
    assert furthest(sandbox(door(width, 0.2)), 120, stick(), position=(17, y, 0.5), speed=9) > 25


def test_a_circuit_that_narrows_below_the_body_stops_it():
    points = stadium()
    widths = np.interp(points[:, 0] + 1e3 * points[:, 1], [20, 40, 50, 70], [2, 0.45, 0.45, 2])
    env = sandbox({"circuit": {"points": points, "left_widths": widths, "right_widths": widths}})
    assert 35 < furthest(env, 300, stick(sprint=True), position=(5, 0, 0.5), speed=SPRINT) < 41


@pytest.mark.parametrize(("clearance", "passes"), [(0.9, False), (0.995, False), (1.005, True)])
def test_a_lintel_is_passed_only_if_it_is_above_the_body(clearance, passes):
    env = sandbox({"platforms": [box((20, -9, clearance), (20.01, 9, 5))]})
    for x in np.linspace(17, 17.25, 5):
        assert (
            furthest(env, 60, stick(sprint=True), position=(x, 0, 0.5), speed=SPRINT) > 20
        ) == passes


@pytest.mark.parametrize("faces", [5, 32, 200])
@pytest.mark.parametrize("height", [5.5, 40])
def test_a_hole_that_is_narrower_than_the_body_holds_it(faces, height):
    drain = revolved([(0.47, 4.8), (0.47, 5), (9, 5)], faces)
    env = started(sandbox({"ground": False, "meshes": [drain]}), position=(0.05, 0.02, height))
    readings = run(env, NO_INPUT, 300)
    assert min(now.position[2] for now in readings[-60:]) >= 5.17
    assert min(now.position[2] for now in readings) > 5
    assert readings[-1].state == "idle"
    assert max(now.position[2] for now in run(env, JUMP, 30)) > 6.3


@pytest.mark.parametrize("faces", [3, 8, 64, 500])
@pytest.mark.parametrize("degrees", [55, 70, 85])
@pytest.mark.parametrize("pushing", [0, 1])
def test_a_body_in_a_pit_is_supported_and_can_jump(faces, degrees, pushing):
    pit = revolved([(0, 0), (3, 3 * math.tan(math.radians(degrees)))], faces)
    inward = math.tan(math.radians(degrees)) / math.cos(math.pi / faces)
    rest = 0.5 * math.hypot(1, inward)
    env = started(sandbox({"ground": False, "meshes": [pit]}), position=(0.1, 0.05, rest + 1.5))
    run(env, NO_INPUT, 400)
    readings = run(env, stick(0.3, pushing), 60)
    assert {now.state for now in readings} == {"locomotion" if pushing else "idle"}
    assert readings[-1].position == pytest.approx((0, 0, rest), abs=2e-3)
    assert max(now.position[2] for now in run(env, JUMP, 30)) > rest + 1.2


@pytest.mark.parametrize(("sides", "y"), [(7, 0), (7, 0.03), (30, 0.1), (45, -0.2), (70, 0)])
@pytest.mark.parametrize("yaw", [0.0, math.pi])
def test_a_run_along_a_ridge_stops_as_on_a_slope(sides, y, yaw):
    gradient, falling = math.tan(math.radians(15)), math.tan(math.radians(sides))
    ridge = sheet(
        [[(x, y, -gradient * x - falling * abs(y)) for y in (-20, 0, 20)] for x in (-99, 300)]
    )
    height = math.sqrt(0.25 - y * y) / math.cos(math.radians(15))
    env = sandbox({"ground": False, "meshes": [ridge]})
    readings = run(started(env, position=(0, y, height), yaw=yaw, speed=10), NO_INPUT, 120)
    assert {now.state for now in readings} == {"locomotion", "idle"}
    assert math.dist(readings[-1].position, (0, y, height)) == pytest.approx(100 / 14, abs=0.3)
    assert readings[-1].position[1] == pytest.approx(y, abs=0.02)


def test_a_tall_steep_face_behind_a_slope_is_no_ledge():
    corners = [(0, 0, -2.25), (2.16, 1.87, -0.87), (-0.24, 2.12, -0.79), (2.56, 4.46, 12.38)]
    course = {"ground": False, "meshes": [{"vertices": corners, "faces": [(0, 1, 2), (2, 1, 3)]}]}
    env = started(
        sandbox(course, physics={"radius": 1.4}), position=(1, 0.46, 0), yaw=1.61, speed=SPRINT
    )
    path = [now.position for now in run(env, stick(1.61, sprint=True), 20)]
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < SPRINT / 60 + 0.3


def test_a_run_onto_the_steepest_slope_is_no_leap():
    slope = extruded([(-9, 0), (9, 0), (10, math.tan(math.radians(84)))], 9)
    env = sandbox({"meshes": [slope]}, ground={"max_slope_deg": 85})
    for x in np.linspace(6, 6.25, 6):
        path = [
            now.position
            for now in run(started(env, position=(x, 0, 0.5), speed=SPRINT), stick(sprint=True), 20)
        ]
        assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < SPRINT / 60 + 0.31
        assert path[-1][2] > 2


@pytest.mark.parametrize(("degrees", "setback"), [(73, 0.03), (55, 0.03), (60, 0.1), (85, 0.01)])
@pytest.mark.parametrize("radius", [0.2, 0.5, 1.5])
def test_a_wall_with_setbacks_is_neither_run_nor_hopped_up(degrees, setback, radius):
    course = {"meshes": [brick_wall(4, degrees, setback, 8, 9)]}
    env = sandbox(course, physics={"radius": radius})
    for jump, most in ((False, 0.15), (True, 2.0)):
        readings = run(started(env, position=(1.5, 0, radius)), stick(jump=jump), 300)
        assert max(now.position[2] for now in readings) < radius + most


@pytest.mark.parametrize(("rise", "tread"), [(0.3, 0.2), (0.18, 0.28), (0.03, 0.03), (0.01, 0.02)])
@pytest.mark.parametrize("radius", [0.1, 0.5])
def test_steep_stairs_and_a_slope_of_small_steps_are_run_up(rise, tread, radius):
    stairs = brick_wall(4, math.degrees(math.atan2(rise, tread)), tread, 3, 9)
    env = started(
        sandbox({"meshes": [stairs]}, physics={"radius": radius}), position=(0, 0, radius)
    )
    readings = run_until(env, stick(), lambda now: now.position[0] > 12, most=130)
    assert {now.state for now in readings} == {"locomotion"}
    assert readings[-1].position[2] > 3


def test_a_bevelled_kerb_is_stepped_onto():
    env = started(sandbox({"meshes": [brick_wall(4, 73, 0.03, 0.29, 9)]}), speed=9)
    assert run(env, stick(), 60)[-1].position[2] == pytest.approx(0.794, abs=1e-3)


@pytest.mark.parametrize("degrees", [55, 70, 88])
def test_air_acceleration_does_not_lift_the_body_up_a_steep_slope(degrees):
    slope = extruded([(2, 0), (3, math.tan(math.radians(degrees)))], 9)
    slope["vertices"][2:] += 20 * (slope["vertices"][2:] - slope["vertices"][:2])
    env = started(sandbox({"meshes": [slope]}, jump={"air_acceleration": 60}))
    run(env, stick(), 90)
    assert max(now.position[2] for now in run(env, stick(jump=True), 300)) < 0.5 + (
        11.76**2 + 5**2
    ) / (2 * 9.8)


@pytest.mark.parametrize(("degrees", "rate"), [(51, 30), (53, 30), (56, 30), (53, 20)])
def test_a_body_does_not_rattle_in_a_pit_for_ever(degrees, rate):
    pit = revolved([(0, 0), (3, 3 * math.tan(math.radians(degrees)))], 24)
    env = sandbox({"ground": False, "meshes": [pit]}, physics={"tick_rate": rate})
    for x, y in np.random.default_rng(0).uniform(-0.3, 0.3, (12, 2)):
        run_until(
            started(env, position=(x, y, 2)), NO_INPUT, lambda now: now.state == "idle", 10 * rate
        )


@pytest.mark.parametrize(("rise", "tread"), [(0.18, 0.25), (0.2, 0.22), (0.17, 0.17)])
def test_a_sprint_keeps_its_speed_where_a_stride_spans_two_stairs(rise, tread):
    env = sandbox({"meshes": [brick_wall(4, math.degrees(math.atan2(rise, tread)), tread, 3, 9)]})
    for x in np.linspace(0, 0.25, 5):
        readings = run(started(env, position=(x, 0, 0.5), speed=SPRINT), stick(sprint=True), 40)
        assert min(now.speed for now in readings) == pytest.approx(SPRINT)
        assert readings[-1].position[2] > 3.4


@pytest.mark.parametrize(
    ("position", "freed"),
    [((3.05, 0, 0.5), (2.5, 0, 0.5)), ((4, 0, 0.5), (2.5, 0, 0.5)), ((-5, 0, -0.01), (-5, 0, 0.5))],
)
def test_a_body_that_is_put_inside_a_platform_is_pushed_out(position, freed):
    course = {
        "ground": False,
        "platforms": [box((-9, -9, -2), (3, 9, 0)), box((3, -9, -9), (9, 9, 9))],
    }
    last = run(started(sandbox(course), position=position), NO_INPUT, 120)[-1]
    assert (last.state, last.position) == ("idle", pytest.approx(freed, abs=1e-3))


@pytest.mark.parametrize("width", [0.8, 0.98])
def test_a_body_that_is_put_in_a_narrow_slit_can_run_out_of_it(width):
    outline = [(0, 9), (0, width / 2), (5, width / 2), (5, 9)]
    walls = [sheet([[(x, side * y, z) for z in (0, 3)] for x, y in outline]) for side in (-1, 1)]
    assert furthest(sandbox({"meshes": walls}), 150, stick(), position=(2, 0, 0.5)) > 9
