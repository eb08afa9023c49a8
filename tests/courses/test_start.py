"""Where a body starts on slopes, meshes and ziplines."""

import math

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose

from railgrind import Course


def box(low, high, inside_out=False):
    solid = trimesh.creation.box(bounds=[low, high])
    return {"vertices": solid.vertices, "faces": solid.faces[:, :: -1 if inside_out else 1]}


def sheet(low, high, height, grade=0.0):
    corners = [(x, y, height + grade * x) for x in (low, high) for y in (low, high)]
    return {"vertices": corners, "faces": [(0, 2, 1), (1, 2, 3)]}


def start(**keys):
    return Course(**keys).start_pose()[0]


@pytest.mark.parametrize("radius", [0.2, 0.5, 2])
def test_the_sphere_rests_on_a_slope(radius):
    slope = math.radians(30)
    ramp = {"position": (0, 0, 0), "size": (20, 20, 2), "rotation_deg": (0, -30, 0)}
    on_ramp = Course(platforms=[ramp]).start_pose(radius)[0]
    assert_allclose(on_ramp, (0, 0, (1 + radius) / math.cos(slope)), atol=1e-5)
    turn = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    ring = np.column_stack([50 * np.cos(turn), 50 * np.sin(turn), 0 * turn - 7])
    banked = Course(circuit={"points": ring, "heights": True, "roll_deg": 30 + 0 * turn})
    assert banked.start_pose(radius)[0][2] == pytest.approx(radius / math.cos(slope) - 7, abs=0.01)


def test_a_course_that_the_first_release_loaded_keeps_even_a_buried_start():
    assert start(platforms=[{"position": (0, 0, 0), "size": (4, 4, 4)}]) == (0, 0, 0.5)


def test_the_body_hangs_below_a_first_zipline():
    course = Course(rails=[{"points": [(1, 2, 6), (1, 30, 4)], "hang": True}])
    assert_allclose(course.start_pose()[0], (1, 2, 5))
    assert_allclose(course.start_pose(0.5, hang_depth=2.5)[0], (1, 2, 3.5))


SLAB = box((-20, -20, -4), (20, 20, 0))


@pytest.mark.parametrize(
    ("meshes", "ground", "height"),
    [
        ([SLAB], False, 0),
        ([sheet(-20, 20, 6)], True, 6),
        ([sheet(-20, 20, -6)], True, 0),
        ([SLAB, box((-20, -20, 4), (20, 20, 5))], False, 0),
        ([box((-20, -20, -1), (20, 20, 4), inside_out=True)], False, -1),
        ([box((-20, -20, 2), (20, 20, 3), inside_out=True)], False, 3),
    ],
    ids=["slab", "above the floor", "under the floor", "roofed", "room", "wound inside out"],
)
def test_a_level_starts_at_the_origin_if_there_is_room(meshes, ground, height):
    assert_allclose(start(meshes=meshes, ground=ground), (0, 0, height + 0.5), atol=1e-6)


def test_a_level_starts_neither_in_a_pillar_nor_over_the_void():
    x, y, z = start(meshes=[SLAB, box((-1, -1, 0), (1, 1, 9))], ground=False)
    assert z == pytest.approx(0.5)
    assert 2.5 < math.hypot(x, y) < 5
    x, y, z = start(meshes=[sheet(100, 140, 3, grade=0.1)], ground=False)
    assert math.dist((x, y), (120, 120)) < 2
    assert z == pytest.approx(3 + 0.1 * x + 0.5 * math.hypot(1, 0.1), abs=1e-5)
