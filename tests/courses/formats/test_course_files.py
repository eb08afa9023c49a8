import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

from railgrind import Course
from railgrind.common.errors import InputError
from railgrind.courses.locations import built_in_names
from railgrind.courses.lookup import as_course, find_courses

SQUARE = "x,y,width\n0,0,8\n80,0,8\n80,80,8\n0,80,8\n"
RAIL = "[[rails]]\npoints = [[5, 0, 0.3], [40, 0, 0.3]]\n"
EVERYTHING = f"""
format = 1
name = "A \\"park\\"\\n"
ground = false
[start]
position = [0, 0, 0.5]
yaw_deg = 10
[finish]
position = [60, 0, 0.5]
radius = 3
[[platforms]]
position = [0, 0, -0.5]
size = [8, 4, 1]
[circuit]
file = "parts/square.csv"
scale = 0.25
offset = [1, 2]
{RAIL}jump_off = false
events = [{{ at = 0.5, name = "gap", exit = true }}]
[[rails]]
file = "parts/two.obj"
scale = 2
offset = [0, 0, 1]
cooldown = 0.5
[[rails]]
points = [[0, 1, 0], [0, 1, -9]]
up_vectors = [[0, 1, 0], [1, 1, 0]]
up = "y"
"""


@pytest.fixture
def everything(write, load):
    write("parts/square.csv", SQUARE)
    write("parts/two.obj", "o A\nv 0 1 0\nv 5 1 0\no B\nv 9 1 0\nv 9 1 -5\n")
    return load("park.toml", EVERYTHING)


def test_a_course_file_gives_the_course_that_python_builds(everything):
    sides = [1.0] * 4
    assert everything == Course(
        name='A "park"\n',
        ground=False,
        start={"position": (0, 0, 0.5), "yaw_deg": 10},
        finish={"position": (60, 0, 0.5), "radius": 3},
        platforms=[{"position": (0, 0, -0.5), "size": (8, 4, 1)}],
        circuit={
            "points": [[1, 2], [21, 2], [21, 22], [1, 22]],
            "left_widths": sides,
            "right_widths": sides,
        },
        rails=[
            {
                "points": [[5, 0, 0.3], [40, 0, 0.3]],
                "jump_off": False,
                "events": [{"at": 0.5, "name": "gap", "exit": True}],
            },
            {"points": [[0, 0, 3], [10, 0, 3]], "cooldown": 0.5},
            {"points": [[18, 0, 3], [18, 10, 3]], "cooldown": 0.5},
            {"points": [[0, 0, 1], [0, 9, 1]], "up_vectors": [[0, 0, 1], [1, 0, 1]]},
        ],
    )


def test_a_saved_course_stands_alone(everything, tmp_path):
    everything.save(tmp_path / "copy.toml")
    shutil.rmtree(tmp_path / "parts")
    assert (tmp_path / "copy.toml").read_text().startswith("format = 1\n")
    assert Course.load(tmp_path / "copy.toml") == everything


def test_saving_does_not_overwrite_a_drawing(write):
    path = write("square.csv", SQUARE)
    with pytest.raises(InputError, match=r"ends in \.toml"):
        Course.load(path).save(path)
    assert path.read_text() == SQUARE


def test_width_overrides_a_files_widths_and_is_not_scaled(write, load):
    write("square.csv", SQUARE)
    course = load("a.toml", '[circuit]\nfile = "square.csv"\nscale = 0.5\nwidth = 3.0')
    assert_allclose(course.circuit.track.left, 1.5)


def test_a_drawn_curve_can_be_a_circuit(write, load, corners):
    write("ring.obj", "v 0 3 0\nv 40 3 0\nv 40 3 -40\nv 0 3 -40\nl 1 2 3 4 1\n")
    points = load("a.toml", '[circuit]\nfile = "ring.obj"').circuit.points
    assert_allclose(corners(points)[:-1], [[0, 0], [40, 0], [40, 40], [0, 40]], atol=1e-12)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "is empty"),
        ("format = 2\nnew_key = 1", "format 2 is newer"),
        ("format = 1\nground = yes", "not valid TOML: .*line 2"),
        ("gruond = true", "gruond: unknown key"),
        ("self = 1", "self: unknown key"),
        (RAIL + RAIL + "cooldwon = 1", r"rails\[1\].cooldwon: unknown key"),
        (RAIL + "scale = 0", r"rails\[0\]: scale: should be greater than 0"),
        (
            RAIL + 'up = "w"',
            r"rails\[0\]: up: should be 'y', 'z', 'y-left-handed' or 'z-left-handed'",
        ),
        (RAIL + 'file = "a.csv"', "points or a file, not both"),
        (RAIL.replace("40", "nan"), r"rails\[0\]: points: point 2 must be 3 finite numbers"),
        (RAIL.replace("40, ", ""), r"rails\[0\]: points: point 2 must be 3 finite numbers"),
        (RAIL.replace("points", "pionts"), r"needs points or a file.*pionts"),
        (RAIL.replace("[[rails]]", "[rails]"), "two brackets"),
        ('[circuit]\nfile = "gone.csv"', "circuit: file: there is no 'gone.csv'"),
        ('[[rails]]\nfile = "square.csv"', "square.csv: has no column for z"),
    ],
)
def test_a_broken_course_file_is_refused_by_its_key(write, load, text, message):
    write("square.csv", SQUARE)
    with pytest.raises(InputError, match=f"bad.toml: .*{message}"):
        load("bad.toml", text)


def test_scale_is_refused_where_it_would_do_nothing(load):
    with pytest.raises(InputError, match="a course file sets them under"):
        load("a.toml", RAIL, scale=2)


def test_a_folder_gives_its_courses_but_not_their_parts(write, tmp_path):
    write("square.csv", SQUARE)
    write("small.toml", '[circuit]\nfile = "square.csv"\nscale = 0.5')
    write("bar.CSV", "0,0,1\n9,0,1\n")
    write("README.txt", "My courses")
    write("picture.png", "")
    Course().save(tmp_path / "unnamed.toml")
    assert [course.name for course in find_courses(tmp_path)] == ["bar", "small", "unnamed"]
    with pytest.raises(InputError, match="holds 3"):
        as_course(tmp_path)


def test_a_list_may_mix_every_kind_of_source(write):
    own, path = Course(rails=[np.eye(3)]), write("square.csv", SQUARE)
    courses = find_courses([own, path, str(path), "coaster"])
    assert courses[0] is own
    assert [course.name for course in courses[1:]] == ["square", "square", "coaster"]
    assert courses[3] == Course.load("coaster")
    assert built_in_names() == ["coaster", "hairpin", "rail_park", "skate-park"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("hairpen", r"no such file, folder or built-in course \(coaster, hairpin"),
        ("", "no such file"),
        ([], "must be a Course"),
        (3, "must be a Course"),
        (Path(__file__).parent, "holds no course"),
    ],
)
def test_an_unknown_source_is_refused(source, message):
    with pytest.raises(InputError, match=message):
        find_courses(source)
