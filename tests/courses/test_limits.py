"""Oversize input is refused before any curve is fitted."""

import tracemalloc

import numpy as np
import pytest

from railgrind import Course
from railgrind.common.errors import InputError

LONG = "[[rails]]\npoints = [[0, 0, 0], [90000, 0, 0]]\n"
GODOT = '[gd_resource type="Curve3D"]\n[resource]\n"points": PackedVector3Array({}1e12)'


@pytest.fixture
def refused():
    def refused(build, message, megabytes=4):
        Course(rails=[np.eye(3)])  # so that loading compiled code is not counted
        tracemalloc.start()
        try:
            with pytest.raises(InputError, match=message):
                build()
            assert tracemalloc.get_traced_memory()[1] < megabytes * 2**20
        finally:
            tracemalloc.stop()

    return refused


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "0,0,0\n1e12,0,0\n"),
        ("a.csv", "0,0\n1e12,0\n0,5\n"),
        ("a.csv", "0,0,0\n1e308,0,0\n-1e308,0,0\n"),
        ("a.obj", "v 0 0 0\nv 1e12 0 0\n"),
        ("a.tres", GODOT.format("0, " * 17)),
        ("a.toml", LONG.replace("90000", "1e12")),
        ("a.toml", LONG + "scale = 1e8"),
    ],
)
def test_an_endless_line_is_refused_with_a_hint_at_units(refused, load, name, text):
    refused(lambda: load(name, text), "m long; the limit is 100,000 m.*--scale")


def test_rails_that_are_each_within_the_limit_count_together(refused, load):
    refused(lambda: load("a.toml", LONG * 500), "200,000 m in all")
    refused(lambda: Course(rails=[[[0, 0, 0], [9e4, 0, 0]]] * 500), "200,000 m in all")
    refused(lambda: Course(rails=[np.eye(3)] * 1001), "more rails than the limit")


def test_a_file_that_is_used_many_times_counts_each_time(refused, write, load):
    write("dense.csv", "x,y,z\n" + "".join(f"{i / 1000},0,1\n" for i in range(5000)))
    text = '[[rails]]\nfile = "dense.csv"\n' * 1000
    refused(lambda: load("a.toml", text), r"rails\[200\].*more points than the limit", 40)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "1,2,3\n" * 1_001_000),
        ("a.obj", "v 1 2 3\n" * 1_001_000),
        ("a.toml", "[[rails]]\npoints = [" + "[1,2,3]," * 1_100_000 + "]"),
    ],
    ids=["table", "obj", "toml"],
)
def test_too_many_points_are_refused_unparsed(refused, write, name, text):
    path = write(name, text)
    refused(lambda: Course.load(path), "limit (is|of) 1,000,000", 30)


def test_an_oversize_file_is_refused_unread(refused, tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(65 * 2**20)
    refused(lambda: Course.load(tmp_path / "a.csv"), "larger than the limit of 64 MB")
