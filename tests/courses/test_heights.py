"""Circuits that keep their heights and banking."""

import os
from pathlib import Path

import numpy as np
import pytest
import shapely
import trimesh
from numpy.testing import assert_allclose

from railgrind import Course

T = np.linspace(0, 2 * np.pi, 80, endpoint=False)
COS, SIN = np.cos(T), np.sin(T)
HILL = np.column_stack([40 * COS, 40 * SIN, 3 * SIN])
BANK = np.tan(np.radians(15))


def circuit(points, **keys):
    return Course(circuit={"points": points, "heights": True, "width": 8, **keys}).circuit


def eight(z):
    return np.column_stack([40 * SIN, 20 * np.sin(2 * T), z])


def table(header, *columns):
    return "\n".join([header, *(",".join(map(str, row)) for row in np.column_stack(columns))])


def sharpest_edge_deg(circuit):
    mesh = trimesh.Trimesh(circuit.surface.vertices, circuit.surface.faces, process=False)
    return np.degrees(mesh.face_adjacency_angles.max())


def walls_from_above(circuit):
    return shapely.MultiLineString([foot[:, :2] for foot in circuit.wall_feet])


def test_the_surface_has_the_heights_and_banking_and_the_plan_is_the_flat_one():
    hill = circuit(HILL, roll_deg=np.full(80, -15))
    x, y, z = hill.surface.vertices.T
    radius = np.hypot(x, y)
    assert_allclose(z, 3 * y / radius + (radius - 40) * BANK, atol=1e-3)
    flat = Course(circuit={"points": HILL[:, :2], "width": 8}).circuit
    assert np.array_equal(hill.track.centre, flat.track.centre)
    assert flat.surface is None
    for foot in hill.wall_feet:
        assert np.array_equal(foot[0], foot[-1])
        assert_allclose(np.abs(np.hypot(*foot.T[:2]) - 40), 4, atol=1e-3)


def test_there_is_no_floor_unless_it_is_asked_for(tmp_path):
    for given in ({}, {"ground": True}):
        course = Course(circuit={"points": HILL, "heights": True, "roll_deg": 5 * COS}, **given)
        assert course.ground == bool(given)
        course.save(tmp_path / "saved.toml")
        assert Course.load(tmp_path / "saved.toml") == course


OUT = np.column_stack([COS, SIN, np.full(80, BANK)])  # up the banking
SKEW = np.column_stack([-SIN, COS, 3 * COS / 40])  # along the centre line
UPS = np.column_stack([-BANK * COS, -BANK * SIN, np.ones(80)])
EDGES = "left_x,left_y,left_z,right_x,right_y,right_z"
Y_UP = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]])


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        (table(EDGES, HILL - 4 * OUT, HILL + 4 * OUT), ""),
        (table(EDGES, HILL - 4 * OUT + SKEW, HILL + 4 * OUT - SKEW), ""),
        (table(EDGES, HILL + 4 * OUT, HILL - 4 * OUT), ""),
        (table(EDGES, (HILL - 4 * OUT) @ Y_UP, (HILL + 4 * OUT) @ Y_UP), 'up = "y"'),
        (table("x,y,z,width,banking", HILL, 8 + 0 * T, -15 + 0 * T), ""),
        (table("x,y,z,roll_rad", HILL * 100, np.radians(-15 + 0 * T)), "scale = 0.01"),
        (table("x,y,z,width,up_x,up_y,up_z", HILL, 8 + 0 * T, UPS), ""),
    ],
    ids=["edges", "askew", "swapped", "y up", "banking", "radians", "up vectors"],
)
def test_every_way_to_give_the_banking(write, load, text, keys):
    write("hill.csv", text)
    track = load("a.toml", f'[circuit]\nfile = "hill.csv"\nheights = true\n{keys}').circuit.track
    assert_allclose(track.elevations, 3 * track.centre[:, 1] / 40, atol=1e-3)
    assert_allclose(track.cross_slopes, -BANK, atol=1e-3)


def test_inline_points_are_placed_with_their_heights(load):
    keys = "[circuit]\nheights = true\nwidth = 8\nscale = 2\noffset = [0, 0, 5]\n"
    assert load("a.toml", f"{keys}points = {(HILL / 2).tolist()}").circuit == circuit(
        HILL + np.array([0, 0, 5])
    )
    level = load("b.toml", f"{keys}points = {HILL[:, :2].tolist()}").circuit
    assert_allclose(level.surface.vertices[:, 2], 5)


def test_dropping_heights_names_the_key_that_keeps_them(load, caplog):
    assert load("hill.csv", table(EDGES, HILL - 4 * OUT, HILL + 4 * OUT)).circuit.surface is None
    assert caplog.text.count("dropped; heights = true under [circuit]") == 2


def test_a_bridge_keeps_the_walls_of_both_branches():
    bridge = circuit(eight(2 * COS))
    feet = np.vstack(bridge.wall_feet)
    at_crossing = feet[np.hypot(*feet.T[:2]) < 4.2]
    assert set(np.round(at_crossing[:, 2])) == {-2, 2}
    assert len(bridge.wall_feet) == 2


@pytest.mark.parametrize(
    "points",
    [
        eight(4 * SIN),
        eight(0.5 * COS),
        np.column_stack([40 * COS, 8 * SIN, 1.5 * SIN]),
        np.column_stack([3 * COS, 3 * SIN, 0.3 * COS]),
    ],
    ids=["opposite grades", "a metre apart", "folds", "no island"],
)
def test_where_the_track_meets_itself_there_is_one_smooth_sheet_and_no_wall(points):
    joined = circuit(points)
    outlines = shapely.MultiLineString(joined.walls)
    assert shapely.hausdorff_distance(walls_from_above(joined), outlines) < 0.05
    covered = shapely.area(shapely.polygons(joined.surface.triangles[..., :2])).sum()
    assert covered == pytest.approx(shapely.build_area(outlines).area, rel=1e-3)
    assert sharpest_edge_deg(joined) < 11


def test_a_tilted_plane_stays_one_through_a_fold():
    points = np.column_stack([40 * COS, 8 * SIN, 4 * COS])
    x, _, z = circuit(points, up_vectors=[(-0.1, 0, 1)] * 80).surface.vertices.T
    assert_allclose(z, x / 10, atol=0.05)


def test_rounded_heights_and_sudden_banking_are_smoothed():
    turn = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    points = np.column_stack([64 * np.cos(turn), 64 * np.sin(turn), np.round(5 * np.sin(turn))])
    smooth = circuit(points, roll_deg=np.where(turn < 3, -20, 0))
    assert sharpest_edge_deg(smooth) < 10
    assert_allclose(smooth.track.elevations, 5 * smooth.track.centre[:, 1] / 64, atol=0.5)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"points": HILL}, "of 3 with heights=True"),
        ({"points": HILL[:, :2], "roll_deg": T}, "banking needs heights = true"),
        ({"points": HILL, "heights": True, "roll_deg": [1, 2]}, "2 rows for 80 points"),
        ({"points": HILL, "heights": True, "roll_deg": 90 + 0 * T}, "banked by 90° at point 1"),
        ({"points": HILL, "heights": True, "up_vectors": 0 * HILL}, "zero at point 1"),
    ],
)
def test_faults_are_named(keys, cause):
    with pytest.raises(ValueError, match=cause):
        Course(circuit=keys)


@pytest.mark.skipif("RAILGRIND_REAL_DATA" not in os.environ, reason="needs RAILGRIND_REAL_DATA")
def test_mount_panorama_is_smooth_and_as_high_as_its_survey(load):
    path = Path(os.environ["RAILGRIND_REAL_DATA"], "circuits", "mount_panorama_bounds_3d.csv")
    mountain = load("a.toml", f"[circuit]\nfile = '{path}'\nheights = true").circuit
    surveyed = np.loadtxt(path, delimiter=",", skiprows=1)[:, [2, 5]]
    assert np.ptp(np.vstack(mountain.wall_feet)[:, 2]) == pytest.approx(np.ptp(surveyed), abs=0.05)
    assert sharpest_edge_deg(mountain) < 7
