"""`check` on slopes, steps, meshes, circuits with heights and ziplines, against Bullet."""

import math
from itertools import pairwise

import numpy as np
import pytest
from checking import review
from oracles.worlds import height_field

from railgrind import Config, Course
from railgrind.cli.main import main

ANGLES = np.linspace(0, 2 * np.pi, 60, endpoint=False)
RING = 30 * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
NO_JUMP = {"jump": {"speed": 0}}


def problems(settings=(), **keys):
    found = review(Course(**keys), Config(**dict(settings)))
    return found.problems


def kinds(settings=(), **keys):
    return [problem.kind for problem in problems(settings, **keys)]


def box(x, y=(-4, 4), z=(-1, 0)):
    return {"position": np.mean([x, y, z], axis=1).tolist(), "size": np.ptp([x, y, z], 1).tolist()}


def ramp(foot, degrees, height):
    """A slab whose top rises toward +x from (foot, 0, 0)."""
    angle = math.radians(degrees)
    length, sine, cosine = height / math.sin(angle), math.sin(angle), math.cos(angle)
    middle = (foot + (length * cosine + 0.2 * sine) / 2, 0, (length * sine - 0.2 * cosine) / 2)
    return {"position": middle, "size": (length, 8, 0.2), "rotation_deg": (0, -degrees, 0)}


def sheet(*corners):
    return {"vertices": corners, "faces": [(0, 1, 2), (0, 2, 3)]}


def at(*position, **keys):
    return {"position": position, **keys}


def hill(degrees):
    top = 20 + 4 / math.tan(math.radians(degrees))
    platforms = [ramp(20, degrees, 4), box((top, top + 40), z=(0, 4))]
    return {"platforms": platforms, "finish": at(top + 32, 0, 4.5)}


def test_a_way_that_is_too_steep_is_named_and_placed():
    assert kinds(**hill(49)) == []
    assert kinds(**hill(53)) == []  # a jump at a sprint carries the body up so short a face
    unreached, steep = problems(NO_JUMP, **hill(53))
    assert (unreached.kind, steep.kind) == ("finish", "too_steep")
    assert "53.0°" in steep.message
    assert 19 < steep.position[0] < 22
    assert kinds(NO_JUMP | {"ground": {"max_slope_deg": 55}}, **hill(53)) == []


def test_a_steep_slope_that_bars_nothing_is_no_problem():
    keys = hill(30)
    keys["platforms"] += [ramp(5, 70, 4)]
    assert kinds(**keys) == []
    cliff = [ramp(5, 70, 4), box((40, 60), z=(0, 4))]
    assert kinds(platforms=cliff, finish=at(50, 0, 4.5)) == ["finish"]


@pytest.mark.parametrize("step_height", [0.2, 0.3, 0.8])
def test_the_tallest_ledge_is_the_step_height(step_height):
    def kerb(height):
        decks = [box((-5, 20)), box((20, 30), z=(-1, height))]
        return {"ground": False, "platforms": decks, "finish": at(27, 0, height + 0.5)}

    settings = NO_JUMP | {"ground": {"step_height": step_height}}
    for height, passes in ((step_height - 0.02, True), (step_height + 0.02, False)):
        assert (kinds(settings, **kerb(height)) == []) == passes


def test_stairs_and_slots_need_no_jump():
    steps = [box((10 + 0.3 * k, 30), z=(0.2 * k, 0.2 * k + 0.2)) for k in range(15)]
    keys = {"ground": False, "platforms": [box((-5, 3)), box((3.6, 30)), *steps]}
    keys["finish"] = at(27, 0, 3.5)
    assert kinds(NO_JUMP, **keys) == []
    assert kinds(NO_JUMP | {"ground": {"step_height": 0.1}}, **keys) == ["finish"]
    assert kinds(ground=False, platforms=keys["platforms"], start=at(3.3, 0, 0.5)) == []


def test_a_ramp_clears_a_gap_that_a_flat_jump_cannot():
    decks = [box((-5, 30)), box((55, 130))]
    keys = {"ground": False, "finish": at(65, 0, 0.5)}
    assert kinds(platforms=decks, **keys) == ["finish"]
    assert kinds(platforms=[*decks, ramp(25.9, 20, 1.5)], **keys) == []


def test_a_fall_that_gains_speed_reaches_a_deck_that_a_plain_one_misses():
    keys = {"ground": False, "platforms": [box((8, 90))], "start": at(0, 0, 10.5)}
    keys["finish"] = at(70, 0, 0.5)
    assert kinds(**keys) == ["start"]
    assert kinds({"jump": {"air_acceleration": 10}}, **keys) == []


def test_only_air_acceleration_gets_a_standing_jump_onto_a_crate():
    decks = [box((-0.1, 0.5), (-0.1, 0.1)), box((0.5, 30), z=(-1, 1.6))]
    keys = {"ground": False, "platforms": decks, "finish": at(25, 0, 2.1)}
    settings = {"physics": {"gravity": 54.9}, "jump": {"speed": 14}}
    assert kinds(settings, **keys) == ["finish"]
    assert kinds(settings | {"jump": {"speed": 14, "air_acceleration": 10}}, **keys) == []


def test_small_stones_are_found_in_any_direction():
    turns = np.cumsum(np.random.default_rng(0).uniform(-0.7, 0.7, 12))
    places = np.cumsum(4 * np.column_stack([np.cos(turns), np.sin(turns)]), axis=0)
    stones = [{"position": (x, y, -0.5), "size": (1.6, 1.6, 1)} for x, y in [(0, 0), *places]]
    keys = {"ground": False, "finish": at(*places[-1], 0.5)}
    assert kinds(platforms=stones, **keys) == []
    assert kinds(platforms=stones[:4] + stones[9:], **keys) == ["finish"]


@pytest.mark.parametrize(("door", "found"), [(1.1, []), (0.9, ["finish"])])
def test_the_one_door_of_a_room_is_found_in_a_large_level(door, found):
    ring = [(100 + door, 90), (120, 90), (120, 110), (90, 110), (90, 90), (100, 90)]
    walls = [sheet((*a, 0), (*b, 0), (*b, 5), (*a, 5)) for a, b in pairwise(ring)]
    meshes = [height_field(np.zeros((9, 9)), 150), *walls]
    assert kinds(ground=False, meshes=meshes, finish=at(110, 105, 0.5)) == found


def test_a_way_may_lead_under_and_back_over_itself():
    upper = [box((-5, 20), (4, 12), (5.8, 6)), box((20, 24), (-4, 12), (5.8, 6))]
    keys = {"finish": at(0, 8, 6.5), "start": at(0, 8, 0.5)}
    assert kinds(NO_JUMP, platforms=upper, **keys) == ["finish"]
    assert kinds(NO_JUMP, platforms=[*upper, ramp(20 - 6 * 3**0.5, 30, 6)], **keys) == []


def test_a_circuit_with_heights_may_be_too_steep_or_blocked():
    def hilly(height):
        return {"points": np.column_stack([RING, height * np.sin(3 * ANGLES)]), "heights": True}

    assert kinds(circuit=hilly(10)) == []
    problem, unfinished = problems(circuit=hilly(15))
    assert (problem.kind, unfinished.kind) == ("too_steep", "blocked")
    assert f"{math.degrees(math.atan(1.5)):.0f}." in problem.message
    assert kinds({"ground": {"max_slope_deg": 40}}, circuit=hilly(14))[0] == "too_steep"
    wall = sheet((0, 20, -9), (0, 40, -9), (0, 40, 20), (0, 20, 20))
    (problem,) = problems(circuit=hilly(2), meshes=[wall])
    assert problem.kind == "blocked"
    assert problem.position == pytest.approx((0, 30, -2), abs=1)


def test_a_turned_platform_blocks_only_where_it_is():
    def bar(yaw):
        return [{"position": (0, 30, 1.5), "size": (0.5, 9, 3), "rotation_deg": (0, 0, yaw)}]

    (problem,) = problems(circuit=RING, platforms=bar(30))
    assert "a wall, platforms[0]" in problem.message
    assert kinds(circuit=RING, platforms=bar(90)) == []
    (problem,) = problems(platforms=bar(90), finish=at(3, 30, 1.5, radius=0.5))
    assert "inside platforms[0]" in problem.message
    assert kinds(platforms=bar(90), finish=at(0, 33, 1.5, radius=0.5)) == []


def test_a_zipline_is_caught_by_the_hands_and_gives_no_jump():
    def crossing(height, hang=True, far=82):
        line = {"points": [(20, 0, height), (80, 0, height)], "hang": hang}
        keys = {"ground": False, "start": at(0, 0, 0.5), "finish": at(far + 25, 0, 0.5)}
        return keys | {"platforms": [box((-5, 22)), box((far, 140))], "rails": [line]}

    assert kinds(**crossing(3.3)) == []
    assert kinds(**crossing(3.3, hang=False)) == kinds(**crossing(4.2)) == ["finish"]
    assert kinds(**crossing(2.0, hang=False, far=95)) == []
    assert kinds(**crossing(2.0, far=95)) == ["finish"]
    low = {"points": [(0, 0, 3), (30, 0, 1.2)], "hang": True}
    assert kinds(rails=[low]) == ["rail_through_ground"]


def test_the_skate_park_has_no_problem(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["check", "skate-park", "--steps", "200000"])
    report = capsys.readouterr().out
    assert "a zipline" in report
    assert "note:" not in report


def test_a_rail_or_a_zipline_may_be_sunk_in_any_ground():
    keys = {"ground": False, "meshes": [height_field(np.zeros((3, 3)), 50)]}
    assert kinds(**keys, rails=[[(0, 0, 0.2), (30, 0, 0.2)]]) == []
    assert kinds(**keys, rails=[[(0, 0, 0.2), (30, 0, -0.3)]]) == ["rail_through_ground"]
    for end, found in ((1.6, []), (1.3, ["rail_through_ground"])):
        assert kinds(**keys, rails=[{"points": [(0, 0, 5), (30, 0, end)], "hang": True}]) == found
