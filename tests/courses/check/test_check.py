import json

import numpy as np
import pytest
from checking import review
from PIL import Image

from railgrind import Config, Course
from railgrind.cli.main import main

ANGLES = np.linspace(0, 2 * np.pi, 60, endpoint=False)
RING = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def kinds(course, **settings):
    return [problem.kind for problem in review(course, Config(**settings)).problems]


def two_rails(gap, rise=0.0, aside=0.0, first=(), second=(), run_up=40, **keys):
    landing = [[gap, aside, 20 + rise], [gap + 60, aside, 20 + rise]]
    rails = [{"points": [[-run_up, 0, 20], [0, 0, 20]], **dict(first)}]
    return Course(**{"ground": False} | keys, rails=[*rails, {"points": landing, **dict(second)}])


@pytest.mark.parametrize(("radius", "speed"), [(2.31, 4.2), (20.0, 15.07), (50.0, 15.4)])
def test_a_corner_allows_the_speed_of_the_turn_cap(radius, speed):
    corner = review(Course(circuit=radius * RING), Config()).circuit.tightest_corner
    assert (corner.radius, corner.speed) == pytest.approx((radius, speed), rel=0.005)


def test_a_passage_narrower_than_the_body_is_found():
    sides = np.where(abs(np.arange(60) - 30.5) < 1, 0.4, 2.0)
    circuit = {"points": 30 * RING, "left_widths": sides, "right_widths": sides}
    problem, unfinished = review(Course(circuit=circuit), Config()).problems
    assert (problem.kind, unfinished.kind) == ("narrow_passage", "blocked")
    assert problem.position == pytest.approx((-30, 0, 0), abs=1)
    assert kinds(Course(circuit={"points": 30 * RING, "width": 1.1})) == []


def test_a_rail_that_dips_between_its_points_goes_through_the_ground():
    rail = [[0, 0, 0.2], [10, 0, 0.1], [14, 0, 6]]
    assert kinds(Course(rails=[rail])) == ["rail_through_ground"]
    assert kinds(Course(rails=[rail], ground=False)) == []


def test_other_faults_of_design_are_found():
    assert kinds(Course(circuit=30 * RING, start={"position": (0, 0, 0.5)})) == ["start"]
    assert kinds(Course(circuit=30 * RING, ground=False)) == ["no_ground"]
    assert kinds(two_rails(5, second={"automatic": False}))[0] == "rail_not_automatic"
    assert kinds(two_rails(5, second={"points": [[90, 0, 20], [30, 0, 20]]}))[0] == "rail_reversed"
    assert kinds(two_rails(5), grind={"path_constraint": False})[0] == "no_grinding"
    assert kinds(two_rails(5, start={"position": (-50, 0, 20.5)})) == ["start"]


@pytest.mark.parametrize(
    ("shape", "settings", "widest"),
    [
        ({}, {}, 19.0),
        ({"rise": -6}, {}, 29.6),
        ({"first": {"jump_off": False}}, {}, 7.3),
        ({}, {"grind": {"speeds": [4, 6, 9]}, "jump": {"speed": 7}}, 14.3),
    ],
)
def test_the_widest_gap_between_rails_is_found(shape, settings, widest):
    """The flight ends a rail's search radius below it."""
    assert kinds(two_rails(0.95 * widest, **shape), **settings) == []
    assert kinds(two_rails(1.1 * widest, **shape), **settings) == ["gap"]


def test_steering_in_the_air_counts():
    assert kinds(two_rails(14, aside=3)) == []
    assert kinds(two_rails(14, aside=3), jump={"air_control": 0}) == ["gap"]


def test_a_jump_need_not_leave_from_the_end():
    assert kinds(two_rails(0, second={"points": [[-20, -9, 22], [-20, 30, 22]]})) == []


def test_floors_bridge_a_gap():
    stones = [{"position": (x, 0, 19), "size": (8, 4, 1)} for x in (15, 35, 55)]
    assert review(two_rails(70, platforms=stones), Config()).gaps[0].crossed_by == "foot"
    assert kinds(two_rails(70, platforms=stones[::2])) == ["gap"]
    assert kinds(two_rails(70, rise=-19, ground=True)) == []
    assert kinds(two_rails(70, rise=-15, ground=True)) == ["gap"]


@pytest.fixture
def check(capsys):
    def check(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(["check", *map(str, arguments), "--steps", "200000"])
        return stop.value.code, *capsys.readouterr()

    return check


def test_json_says_what_was_read_and_how(check, write):
    path = write("ring.csv", "x,y,z,width\n" + "".join(f"{x},{y},3,0.5\n" for x, y in RING))
    status, out, _ = check(path, "--json", "--scale", 10)
    report = json.loads(out)
    assert status == 0
    assert report["circuit"]["length"] == pytest.approx(20 * np.pi, rel=1e-4)
    assert report["sources"] == [
        {"file": str(path), "format": "centre line", "up": "z", "scale": 10}
    ]
    assert "heights" in report["notices"][1]
    assert report["rails"] == report["problems"] == []


def test_problems_follow_the_settings_and_set_the_status(check, write):
    assert check("coaster")[0] == 0
    status, out, _ = check("coaster", "--config", write("weak.toml", "[jump]\nspeed = 1"))
    assert status == 1
    assert "gap to the next: 12.0 m" in out
    assert "The way ends on rails[0]" in out


def test_a_broken_file_gets_one_message(check, write):
    status, out, err = check(write("bad.csv", "x,y,z\n0,0,0\n1,nan,0\n"), "--json")
    assert (status, out) == (2, "")
    assert err.endswith("bad.csv: line 3: column 'y' is 'nan', not a finite number\n")


def test_the_plot_shows_a_problem_and_names_stay_text(check, tmp_path):
    def red_pixels(gap):
        two_rails(gap, name="$\\oops{$ \x1b[2J").save(tmp_path / "a.toml")
        assert "\x1b" not in check(tmp_path / "a.toml", "--plot", tmp_path / "a.png")[1]
        pixels = np.array(Image.open(tmp_path / "a.png").convert("RGB"))
        return np.all(pixels == (255, 0, 0), axis=-1).sum()

    assert red_pixels(10) == 0 < red_pixels(40)
