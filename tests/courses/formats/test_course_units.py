"""The key `units` of a course file."""

import re

import numpy as np
import pytest
from gltf_files import gltf
from numpy.testing import assert_allclose

from railgrind import Course

# Each length is marked with a `~`.
PARK = """
[start]
position = [~1, ~2, ~3]
yaw_deg = 30
[finish]
position = [~40, ~0, ~1]
radius = ~3
[[platforms]]
position = [~20, ~0, ~0]
size = [~10, ~4, ~1]
rotation_deg = [0, -15, 0]
[[meshes]]
vertices = [[~0, ~0, ~0], [~9, ~0, ~0], [~0, ~9, ~1]]
faces = [[0, 1, 2]]
offset = [~1, ~1]
[[meshes]]
file = "~/floor.obj"
[[rails]]
points = [[~5, ~0, ~1], [~40, ~0, ~1]]
offset = [~0, ~3, ~0]
search_radius = ~2
cooldown = 3
events = [{ at = 0.5, name = "gap" }]
[[rails]]
file = "~/rail.csv"
[circuit]
"""
SQUARE = "points = [[~0, ~0], [~50, ~0], [~50, ~50], [~0, ~50]]\n"
WIDTHS = "left_widths = [~2, ~2, ~3, ~2]\nright_widths = [~1, ~2, ~3, ~2]"
PARTS = {
    "floor.obj": "v ~0 ~0 ~0\nv ~8 ~0 ~0\nv ~0 ~0 ~8\nf 1 2 3",
    "rail.csv": "x,y,z\n~0,~0,~2\n~30,~0,~2",
    "track.csv": "x,y\n~0,~0\n~50,~0\n~50,~50\n~0,~50",
}


@pytest.mark.parametrize(
    "circuit", [SQUARE + "width = ~5", SQUARE + WIDTHS, f'file = "~/track.csv"\n{WIDTHS}']
)
def test_every_length_is_scaled_and_saved_in_metres(load, write, tmp_path, circuit):
    def park(units, factor):
        def spelled(text):
            return re.sub(r"~(\d+)", lambda n: repr(int(n[1]) * factor), text).replace("~", units)

        for name, text in PARTS.items():
            write(f"{units}/{name}", spelled(text))
        return load("park.toml", f'units = "{units}"' + spelled(PARK + circuit))

    in_studs = park("Studs", 1)
    assert in_studs == park("m", 0.28)
    in_studs.save(tmp_path / "saved.toml")
    assert "units" not in (tmp_path / "saved.toml").read_text()
    assert Course.load(tmp_path / "saved.toml") == in_studs


def test_defaults_stay_in_metres(load):
    course = load("a.toml", 'units = "cm"\n[finish]\nposition = [500, 0, 0]')
    assert (course.finish.position, course.finish.radius) == ((5, 0, 0), 2)


def test_a_scale_or_a_files_own_unit_comes_before_units(load, write, glb, caplog):
    write("rail.csv", "x_m,y_m,z_m\n0,0,2\n30,0,2")
    glb(*gltf())
    course = load(
        "a.toml",
        'units = "cm"\n[[rails]]\nfile = "rail.csv"\n'
        "[[rails]]\npoints = [[0, 0, 1], [9, 0, 1]]\nscale = 2\noffset = [100, 0]\n"
        '[[meshes]]\nfile = "level.glb"\n[[meshes]]\nfile = "level.glb"\nscale = 3',
    )
    assert_allclose([rail.points[-1] for rail in course.rails], [(30, 0, 2), (19, 0, 2)])
    assert [np.ptp(mesh.vertices) for mesh in course.meshes] == [4, 12]
    assert "level.glb: keeps its own unit; if it is in the course file's units" in caplog.text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('units = "furlongs"', "units: must be one of metres, studs"),
        ("units = 0.28", "units: must be one of"),
        ('units = "cm"\n[start]\nposition = "here"', "start.position: should be"),
        ('units = "cm"\nplatforms = 3', "platforms: should be"),
        ('units = "cm"\n[finish]\nposition = [0, 0, 0]\nradius = -100', "-1.0 .*turned to metres"),
    ],
)
def test_faults_are_named(load, text, cause):
    with pytest.raises(ValueError, match=f"a.toml: .*{cause}"):
        load("a.toml", text)
