"""`check` on slopes, steps, meshes, circuits with heights and ziplines, against Bullet."""

import json
import math
from contextlib import closing
from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest
from oracles.worlds import height_field

from railgrind import Config, Course
from railgrind.cli.main import main
from railgrind.courses.check import level, search
from railgrind.courses.check.review import review

ANGLES = np.linspace(0, 2 * np.pi, 60, endpoint=False)
RING = 30 * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
NO_JUMP = {"jump": {"speed": 0}}
ROBLOX = {
    "physics": {"gravity": 54.9, "radius": 0.56, "tick_rate": 120},
    "jump": {"speed": 14},
    "ground": {"step_height": 0.56},
}


def problems(settings=(), **keys):
    found = review(Course(**keys), Config(**dict(settings)))
    assert found.notices == []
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


def bullet_finishes(settings, take_offs=(math.inf,), seconds=7, **keys):
    """Whether a sprint along +x, with a jump from one of the `take_offs` on, gets to the finish."""
    course, count = Course(**keys), len(take_offs)
    envs = gym.make_vec(
        "railgrind/Sandbox-v0", count, course=course, config=settings, action_repeat=1
    )
    with closing(envs):
        envs.reset(seed=0)
        for _ in range(seconds * Config(**settings).physics.tick_rate):
            places = envs.unwrapped._envs.episodes.simulation.bodies["position"]
            if np.linalg.norm(places - course.finish.position, axis=1).min() < course.finish.radius:
                return True
            envs.step(
                [
                    [0, 1, 1 if take_off < x < take_off + 1 else -1]
                    for x, take_off in zip(places[:, 0], take_offs, strict=True)
                ]
            )
    return False


def largest(is_passed, low, high, within):
    while high - low > within:
        low, high = (
            ((low + high) / 2, high) if is_passed((low + high) / 2) else (low, (low + high) / 2)
        )
    return low


def hill(degrees):
    top = 20 + 4 / math.tan(math.radians(degrees))
    platforms = [ramp(20, degrees, 4), box((top, top + 40), z=(0, 4))]
    return {"platforms": platforms, "finish": at(top + 32, 0, 4.5)}


def test_a_way_that_is_too_steep_is_named_and_placed():
    assert kinds(**hill(49)) == []
    unreached, steep = problems(**hill(53))
    assert (unreached.kind, steep.kind) == ("finish", "too_steep")
    assert "53.0°" in steep.message
    assert 20 < steep.position[0] < 22
    assert kinds({"ground": {"max_slope_deg": 55}}, **hill(53)) == []
    assert bullet_finishes({}, **hill(49))
    assert not bullet_finishes({}, **hill(53))


def test_a_steep_slope_that_bars_nothing_is_no_problem():
    keys = hill(30)
    keys["platforms"] += [ramp(5, 70, 4)]
    assert kinds(**keys) == []
    cliff = [ramp(5, 70, 4), box((40, 60), z=(0, 4))]
    assert kinds(platforms=cliff, finish=at(50, 0, 4.5)) == ["finish"]


@pytest.mark.parametrize("step_height", [0.1, 0.3, 0.8])
def test_the_tallest_ledge_is_the_step_height(step_height):
    def kerb(height):
        decks = [box((-5, 20)), box((20, 30), z=(-1, height))]
        return {"ground": False, "platforms": decks, "finish": at(27, 0, height + 0.5)}

    settings = NO_JUMP | {"ground": {"step_height": step_height}}
    for height, passes in ((step_height - 0.02, True), (step_height + 0.02, False)):
        assert (kinds(settings, **kerb(height)) == []) == passes
        assert bullet_finishes(settings, seconds=4, **kerb(height)) == passes


def test_stairs_and_slots_need_no_jump():
    steps = [box((10 + 0.3 * k, 30), z=(0.2 * k, 0.2 * k + 0.2)) for k in range(15)]
    keys = {"ground": False, "platforms": [box((-5, 3)), box((3.6, 30)), *steps]}
    keys["finish"] = at(27, 0, 3.5)
    assert kinds(NO_JUMP, **keys) == []
    assert bullet_finishes(NO_JUMP, **keys)
    assert kinds(NO_JUMP | {"ground": {"step_height": 0.1}}, **keys) == ["finish"]
    assert kinds(ground=False, platforms=keys["platforms"], start=at(3.3, 0, 0.5)) == []


@pytest.mark.parametrize("settings", [{}, ROBLOX], ids=["default", "roblox"])
def test_a_ramp_clears_a_gap_that_a_flat_jump_cannot(settings):
    def chasm(gap, degrees):
        decks = [box((-5, 30)), box((30 + gap, 130))]
        decks += [ramp(30 - 1.5 / math.tan(math.radians(degrees)), degrees, 1.5)] if degrees else []
        return {"ground": False, "platforms": decks, "finish": at(40 + gap, 0, 0.5)}

    widest = [
        largest(lambda gap, d=d: not kinds(settings, **chasm(gap, d)), 1, 60, 0.2) for d in (0, 20)
    ]
    assert widest[1] > 1.25 * widest[0]
    take_offs = np.arange(29.2, 30.5, 0.25)
    for gap, degrees in zip(widest, (0, 20), strict=True):
        assert bullet_finishes(settings, take_offs, **chasm(gap - 1.0, degrees))
        assert not bullet_finishes(settings, take_offs, **chasm(gap + 0.5, degrees))


@pytest.mark.parametrize("rate", [5.0, math.inf])
def test_a_flight_that_gains_speed_clears_more_from_a_steep_ramp(rate):
    def chasm(gap):
        decks = [box((-5, 30)), box((30 + gap, 130)), ramp(30 - 4 / math.tan(0.7), 40.1, 4)]
        return {"ground": False, "platforms": decks, "finish": at(40 + gap, 0, 0.5, radius=3)}

    settings = {"jump": {"air_acceleration": rate}}
    gap = largest(lambda gap: not kinds(settings, **chasm(gap)), 30, 70, 0.2)
    assert kinds(**chasm(gap - 5)) == ["finish"]
    take_offs = np.arange(29.2, 30.0, 0.1)
    assert bullet_finishes(settings, take_offs, 9, **chasm(gap - 1.5))
    assert not bullet_finishes(settings, take_offs, 9, **chasm(gap + 0.5))


@pytest.mark.parametrize("by_rail", [False, True])
def test_a_fall_that_gains_speed_reaches_a_deck_that_a_plain_one_misses(by_rail):
    def drop(gap):
        keys = {"ground": False, "platforms": [box((gap, 90))], "start": at(0, 0, 10.5)}
        rail = {"points": [(-0.5, 0, 10), (1, 0, 10)], "jump_off": False}
        return keys | {"finish": at(70, 0, 0.5), "rails": [rail] * by_rail}

    slow = {"grind": {"speeds": [3, 3, 3]}}
    settings = slow | {"jump": {"air_acceleration": 10}}
    gap = largest(lambda gap: not kinds(settings, **drop(gap)), 1, 40, 0.2)
    assert kinds(slow, **drop(gap - 5)) == ["finish" if by_rail else "start"]
    assert bullet_finishes(settings, seconds=8, **drop(gap - 1.0))
    assert not bullet_finishes(settings, seconds=8, **drop(gap + 0.5))


@pytest.mark.parametrize("rate", [10.0, math.inf])
def test_the_tallest_crate_is_the_one_that_a_standing_jump_gets_onto(rate):
    def crate(height):
        decks = [box((-0.5, 0.5)), box((0.5, 30), z=(-1, height))]
        return {"ground": False, "platforms": decks, "finish": at(25, 0, height + 0.5)}

    settings = ROBLOX | {"jump": {"speed": 14, "air_acceleration": rate}}
    settings["physics"] = ROBLOX["physics"] | {"radius": 0.5}
    height = largest(lambda height: not kinds(settings, **crate(height)), 0.5, 4, 0.05)
    assert bullet_finishes(settings, [-0.5], 4, **crate(height - 0.5))
    assert not bullet_finishes(settings, [-0.5], 4, **crate(height + 0.15))


def test_small_stones_are_found_in_any_direction():
    turns = np.cumsum(np.random.default_rng(0).uniform(-0.7, 0.7, 12))
    places = np.cumsum(14 * np.column_stack([np.cos(turns), np.sin(turns)]), axis=0)
    stones = [{"position": (x, y, -0.5), "size": (0.6, 0.6, 1)} for x, y in [(0, 0), *places]]
    keys = {"ground": False, "finish": at(*places[-1], 0.5)}
    assert kinds(platforms=stones, **keys) == []
    assert kinds(platforms=stones[:6] + stones[7:], **keys) == ["finish"]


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
    (problem,) = problems(circuit=hilly(15))
    assert problem.kind == "too_steep"
    assert f"{math.degrees(math.atan(1.5)):.0f}." in problem.message
    assert kinds({"ground": {"max_slope_deg": 40}}, circuit=hilly(10)) == ["too_steep"]
    wall = sheet((0, 20, -9), (0, 40, -9), (0, 40, 20), (0, 20, 20))
    (problem,) = problems(circuit=hilly(2), meshes=[wall])
    assert problem.kind == "blocked"
    assert problem.position == pytest.approx((0, 30, -2), abs=1)


def test_a_turned_platform_blocks_only_where_it_is():
    def bar(yaw):
        return [{"position": (0, 30, 1.5), "size": (0.5, 9, 3), "rotation_deg": (0, 0, yaw)}]

    (problem,) = problems(circuit=RING, platforms=bar(30))
    assert "platforms[0] blocks" in problem.message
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
    assert bullet_finishes({}, np.arange(8.0, 20.0, 2.0), 14, **crossing(2.8))
    assert kinds(**crossing(3.3, hang=False)) == kinds(**crossing(4.2)) == ["gap"]
    assert kinds(**crossing(2.0, hang=False, far=95)) == []
    assert kinds(**crossing(2.0, far=95)) == ["finish"]
    low = {"points": [(0, 0, 3), (30, 0, 1.2)], "hang": True}
    assert kinds(rails=[low]) == ["rail_through_ground"]


def test_the_skate_park_has_no_problem(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["check", "skate-park"])
    report = capsys.readouterr().out
    assert "a zipline" in report
    assert "note:" not in report


def test_a_search_that_reaches_its_limit_says_so(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(level, "MOST_STEPS", 100)
    monkeypatch.setattr(search, "_LEAST_STEPS", 100)
    Course(**hill(60)).save(tmp_path / "hill.toml")
    with pytest.raises(SystemExit, match="0"):
        main(["check", str(tmp_path / "hill.toml"), "--json"])
    assert "reached its limit" in json.loads(capsys.readouterr().out)["notices"][-1]
