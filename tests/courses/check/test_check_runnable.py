"""`check` passes only a course that can be run: its start, its finish and the way between."""

from contextlib import closing
from xml.etree import ElementTree

import gymnasium as gym
import numpy as np
import pytest
from checking import review

import railgrind
from railgrind import Config, Course
from railgrind.viewer.lap import Lap
from railgrind.viewer.plots.course import course_figure
from railgrind.viewer.plots.lap import lap_figure

ANGLES = np.linspace(0, 2 * np.pi, 60, endpoint=False)
RING = 30 * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])  # from (30, 0), over (0, 30)
BAR = [(0, 0, 10), (40, 0, 10)]


def kinds(settings=(), **keys):
    return [problem.kind for problem in review(Course(**keys), Config(**dict(settings))).problems]


def box(x=(-0.5, 0.5), y=(24, 36), z=(0, 2)):
    return {"position": np.mean([x, y, z], axis=1).tolist(), "size": np.ptp([x, y, z], 1).tolist()}


def at(*position, **keys):
    return {"position": position, **keys}


@pytest.mark.parametrize(
    ("boxes", "is_blocked"),
    [
        ([box()], True),
        ([box(x=(-0.005, 0.005))], True),
        ([box(x=(24, 36), y=(0.3, 0.4))], True),  # against the start
        ([box(x=(30.2, 36), y=(-1, 1))], False),  # beside the start
        ([box(z=(0, 1))], False),  # a hurdle
        ([box(z=(1.05, 9))], False),  # a bridge
        ([box(z=(0.8, 9))], True),
        ([box(y=(24, 30.9))], False),  # room by the wall
        ([box(y=(24, 31.3))], True),
        ([box(y=(24, 29.45)), box(y=(30.55, 36))], False),  # a gate
        ([box(y=(24, 29.7)), box(y=(30.3, 36))], True),
        ([box(y=(24, 30.5)), box(x=(-3, -2), y=(29.5, 36))], False),  # a chicane
        ([box(y=(24, 30.5)), box(x=(-2, -1), y=(29.5, 36))], True),
        ([box(z=(0, 1)), box(z=(1, 2)), box(z=(2, 3))], True),  # a wall of bricks
        ([box(), box(x=(3, 6), z=(0, 1))], False),  # a step before it
        ([box(), box(x=(-6, -3), z=(0, 1))], True),  # a step behind it
        ([box(), box(x=(24, 36), y=(4, 6), z=(0, 1))], True),  # a step too far off
        ([box(x=(-40, 40), y=(-40, 40), z=(-1, 0)), box(y=(-9, 9))], False),  # clear of the track
    ],
)
def test_platforms_that_bar_the_lap_are_found(boxes, is_blocked):
    assert kinds(circuit=RING, platforms=boxes) == ["blocked"] * is_blocked


def test_a_rail_or_a_finish_may_make_a_wall_harmless():
    walled = {"circuit": RING, "platforms": [box()]}
    assert kinds(**walled, rails=[[(6, 29.5, 0.3), (-6, 29.5, 0.3)]]) == []
    assert kinds(**walled, rails=[[(6, -29.5, 0.3), (-6, -29.5, 0.3)]]) == ["blocked"]
    assert kinds(**walled, finish=at(-30, 0, 0.5)) == []
    walled["platforms"] += [box(y=(-36, -24))]
    assert kinds(**walled, finish=at(21, 21, 0.5)) == []
    assert kinds(**walled, finish=at(-30, 0, 0.5)) == ["blocked"]


@pytest.mark.parametrize(("hole", "found"), [(8, []), (30, ["blocked"])])
def test_a_circuit_on_platforms_needs_a_floor_all_the_way(hole, found):
    sides = [(-40, -hole / 2), (hole / 2, 40)]
    decks = [box(x, (-40, 40), (-1, 0)) for x in sides]
    assert kinds(circuit=RING, ground=False, platforms=decks) == found


def test_a_start_must_be_in_the_open_and_over_something():
    deck = box((-5, 5), (-5, 5), (0, 2))
    assert kinds(platforms=[deck]) == ["start"]
    assert kinds(platforms=[deck], start=at(0, 0, 2.5)) == []
    assert kinds(start=at(0, 0, -3)) == ["start"]
    assert kinds(platforms=[deck], ground=False, start=at(9, 0, 2.5)) == ["start"]
    assert kinds(circuit=RING, platforms=[box((29, 31), (-1, 1))]) == ["start"]
    assert kinds(rails=[BAR], ground=False, platforms=[box((-1, 1), (-1, 1), (9, 12))]) == []
    assert kinds(rails=[BAR], ground=False, start={"yaw_deg": 180}) == ["start"]


@pytest.mark.parametrize(
    ("finish", "fault"),
    [
        (at(30, 0, 0.5), "takes in the start"),
        (at(-30, 0, 0.5, radius=61), "takes in the start"),
        (at(0, 0, 0.5), "outside the circuit's walls"),
        (at(-34, 0, 0.5), "outside the circuit's walls"),
        (at(-33, 0, 0.5), None),
        (at(-30, 0, 3.5), None),
        (at(-30, 0, 4.2), "no run reached"),
        (at(-30, 0, -2), "under the ground"),
        (at(-30, 0, 0), None),
        (at(-30, 0, 0, radius=0.2), "under the ground"),
    ],
)
def test_a_finish_on_a_circuit_must_be_ahead_and_in_reach(finish, fault):
    problems = review(Course(circuit=RING, finish=finish), Config()).problems
    assert [fault in problem.message for problem in problems] == [True] * bool(fault)


def test_a_finish_elsewhere_must_be_in_reach():
    void = {"ground": False, "rails": [BAR]}
    assert kinds(**void, finish=at(20, 0, 10.5, radius=0.1)) == []
    assert kinds(**void, finish=at(55, 0, 10.5)) == []
    assert kinds(**void, finish=at(75, 0, 10.5)) == ["finish"]
    assert kinds({"physics": {"gravity": 4}}, **void, finish=at(75, 0, 10.5)) == []
    deck = box((45, 80), (-2, 2), (9, 10))
    assert kinds(**void, finish=at(75, 0, 10.5), platforms=[deck]) == []
    assert kinds(finish=at(20, 0, 2), platforms=[box((15, 25), (-5, 5), (0, 4))]) == ["finish"]
    assert kinds(start=at(0, 0, 30), finish=at(0, 0, 0.5)) == ["finish"]


def test_an_exit_that_cannot_be_jumped_cuts_off_the_end_of_the_last_rail():
    rail = {"points": BAR, "events": [{"at": 0.3, "name": "off", "exit": True}]}
    assert kinds(ground=False, rails=[rail]) == []
    assert kinds(ground=False, rails=[rail | {"jump_off": False}]) == ["finish"]


def test_a_circuit_must_be_larger_than_it_is_wide():
    assert kinds(circuit=RING / 6000) == kinds(circuit=RING / 20) == ["small_circuit"]
    assert kinds(circuit=RING / 10) == []


@pytest.mark.parametrize("task", ["Cornering", "RailGrind", "GrindRace"])
def test_generated_courses_raise_no_alarm(task):
    courses = railgrind.get_task(f"railgrind/{task}-v0").courses
    for seed in range(10):
        assert review(courses(np.random.default_rng(seed)), Config()).problems == []


def test_control_characters_in_names_leave_an_svg_valid(tmp_path):
    name = "a\x01\x1b\uffffz"
    course = Course(name=name, rails=[{"points": BAR, "events": [{"at": 0.01, "name": name}]}])
    course_figure(course, review(course, Config())).savefig(tmp_path / "course.svg")
    with closing(gym.make("railgrind/RailGrind-v0", course=course)) as env:
        env.reset()
        moments = [env.step([0, 1, -1]) and env.unwrapped.telemetry() for _ in range(5)]
    figure = lap_figure(Lap(course, Config(), moments, name), None, (np.ones(1), np.ones(1)))
    figure.savefig(tmp_path / "lap.svg")
    for path in (tmp_path / "course.svg", tmp_path / "lap.svg"):
        assert ElementTree.parse(path).getroot().tag.endswith("svg")
        assert "a\\x01\\x1b" in path.read_text()
