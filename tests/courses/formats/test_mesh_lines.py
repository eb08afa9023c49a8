"""A rail or a circuit from a mesh file stays on the lines that were drawn."""

import gymnasium as gym
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from railgrind import Course, ServerValidation, scripted_policy
from railgrind.common.errors import InputError

LEDGE = [(0, 0, 2), (14, 0, 2), (15.5, 0, 1), (30, 0, 1)]
SQUARE = [(0, 0, 0), (40, 0, 0), (40, 40, 0), (0, 40, 0)]
TRIANGLE = [(0, 0, 0), (60, 0, 0), (30, 52, 0)]


def obj(points, closed=False):
    """With y up."""
    numbers = [*range(1, len(points) + 1), *[1] * closed]
    vertices = "".join(f"v {x:.6f} {z:.6f} {-y:.6f}\n" for x, y, z in points)
    return f"{vertices}l {' '.join(map(str, numbers))}\n"


def walk(lengths, turns_deg):
    """A level line that turns left after each length but the last."""
    headings = np.radians(np.append(0, np.cumsum(turns_deg)))
    steps = np.column_stack([np.cos(headings), np.sin(headings), 0 * headings])
    return np.vstack([(0, 0, 0), np.cumsum(steps * np.array(lengths)[:, None], axis=0)])


def circle(radius, count):
    angles = np.arange(count) * 2 * np.pi / count
    return radius * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])


def upended(points):
    """A level line stood in a vertical plane, with its lowest vertex at z = 0."""
    return points[:, [0, 2, 1]] - (0, 0, points[:, 1].min())


def bezier(knots):
    """As Blender samples a curve with automatic handles, at resolution 12."""
    steps = np.diff(knots, axis=0)
    lengths = np.linalg.norm(steps, axis=1, keepdims=True)
    ways = steps / lengths
    tangents = np.vstack([ways[:1], ways[:-1] + ways[1:], ways[-1:]])
    tangents /= np.linalg.norm(tangents, axis=1, keepdims=True)
    out, into = (0.39 * lengths * part for part in (tangents[:-1], tangents[1:]))
    controls = np.stack([knots[:-1], knots[:-1] + out, knots[1:] - into, knots[1:]], axis=1)
    t = np.arange(1, 13)[:, None] / 12
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return np.vstack([knots[:1], *(weights @ controls)])


def tightest_radius(rail):
    turns = np.linalg.norm(np.diff(rail.curve.tangents, axis=0), axis=1)
    return rail.length / len(turns) / turns.max()


def ending(task, course):
    with ServerValidation(gym.make(f"railgrind/{task}-v0", course=course)) as env:
        drive, (observation, info) = scripted_policy(env.spec.id), env.reset(seed=0)
        while "outcome" not in info:
            observation, _, _, _, info = env.step(drive(observation))
    return info["outcome"], info["episode_violations"]


SHAPES = {  # the vertices, and the metres that the rail may lie from their lines
    "ledge": (LEDGE, 0.03),
    "shallow kink": (walk([30, 20], [5]), 0.01),
    "shallow zigzag": (walk([20] * 9, [5, -5] * 4), 0.01),
    "right angle": (walk([30, 20], [90]), 0.05),
    "sharp corner": (walk([30, 20], [170]), 0.2),
    "short between long": (walk([80, 0.3, 60], [40, -40]), 0.04),
    "a step of 3 cm": (walk([20, 0.03, 20], [90, -90]), 0.04),
    "a small bevel": (walk([20, *[0.02] * 4, 20], [27] * 5), 0.15),
    "switchback": (walk([20, 0.4, 20], [90, 90]), 0.08),
    "two fillets": (walk([30, *[0.5] * 8, 6, *[0.5] * 8, 30], [5, *[10] * 7, 5] * 2), 0.02),
    "vertical parts": (
        [(0, 0, 0), (9, 0, 0), (9, 0, 2), (20, 0, 2), (20, 0, -3), (30, 0, -3)],
        0.06,
    ),
    "repeated points": (np.repeat(LEDGE, 2, axis=0), 0.03),
    "a slip back of 1 mm": ([(0, 0, 0), (9, 0, 0), (8.999, 0, 0), (20, 3, 0)], 0.02),
    "a kink among even points": (walk([4] * 12, [0] * 5 + [11] + [0] * 5), 0.02),
    "135° among points 1 m apart": (walk([1] * 20, [0] * 9 + [135] + [0] * 9), 0.12),
    "135° among points 2 cm apart": (walk([0.02] * 1000, [0] * 499 + [135] + [0] * 499), 0.12),
    "a curve into a corner": (walk([2] * 12 + [15], [5] * 11 + [-90]), 0.06),
}


@pytest.mark.parametrize(("vertices", "most"), SHAPES.values(), ids=SHAPES)
def test_a_rail_stays_on_its_lines_and_is_ridden_to_its_end(load, stray, vertices, most):
    course = load("rail.obj", obj(vertices))
    (rail,) = course.rails
    assert stray(rail.curve.positions, vertices) < most
    assert stray(vertices, rail.curve.positions) < 0.2
    assert_allclose(rail.points[[0, -1]], np.array(vertices)[[0, -1]], atol=1e-5)
    assert ending("RailGrind", course) == ("finished", 0)


@pytest.mark.parametrize("way", [1, -1], ids=["at the end", "at the start"])
@pytest.mark.parametrize(("turn_deg", "most"), [(90, 0.07), (105, 0.08), (135, 0.12), (160, 0.2)])
@pytest.mark.parametrize("tail", [0.1, 0.21, 0.25, 0.3, 0.4, 0.7, 1.1])
def test_a_short_return_is_followed_and_ridden(load, stray, tail, turn_deg, most, way):
    vertices = walk([20, tail], [turn_deg])[::way]
    bare = load("a.obj", obj(vertices))
    (rail,) = bare.rails
    assert stray(rail.curve.positions, vertices) < most
    assert stray(vertices, rail.curve.positions) < 0.26
    moved = np.linalg.norm(rail.points[[0, -1]] - vertices[[0, -1]], axis=1).max()
    assert moved < (1e-5 if turn_deg <= 135 else 0.25)
    assert ending("RailGrind", bare) == ("finished", 0)
    finish = f"position = {(rail.points[-1] + (0, 0, 0.5)).tolist()}\nradius = 0.3"
    course = load("a.toml", f'ground = false\n[finish]\n{finish}\n[[rails]]\nfile = "a.obj"')
    assert ending("RailGrind", course) == ("finished", 0)


@pytest.mark.parametrize("radius", [0.12, 0.18, 0.2, 0.3])
@pytest.mark.parametrize("count", [2, 4, 12])
def test_a_tight_u_bend_is_followed_and_ridden(load, stray, radius, count):
    chord, turn = 2 * radius * np.sin(np.pi / 2 / count), 180 / count
    vertices = walk([10, *[chord] * count, 10], [turn / 2, *[turn] * (count - 1), turn / 2])
    course = load("a.obj", obj(vertices))
    assert stray(course.rails[0].curve.positions, vertices) < 0.08
    assert ending("RailGrind", course) == ("finished", 0)


@pytest.mark.parametrize("turns_deg", [(90, -135), (135, -135), (90, 135), (135, 135)], ids=str)
@pytest.mark.parametrize("apart", [0.25, 0.6, 1.2])
def test_corners_near_each_other_are_followed_and_ridden(load, stray, apart, turns_deg):
    vertices = walk([15, apart, 10], turns_deg)
    course = load("a.obj", obj(vertices))
    assert stray(course.rails[0].curve.positions, vertices) < 0.22
    assert ending("RailGrind", course) == ("finished", 0)


@pytest.mark.parametrize("start", range(4))
def test_a_ring_with_crowded_corners_may_start_at_any(load, stray, start):
    vertices = np.roll([(0, 0, 0), (20, 0, 0), (19.7, 0.4, 0), (0, 0.4, 0)], start, axis=0)
    (rail,) = load("a.obj", obj(vertices, closed=True)).rails
    assert stray(rail.curve.positions, [*vertices, vertices[0]]) < 0.12


def test_a_curve_gains_no_kink_as_it_grows(load, stray):
    rng = np.random.default_rng(1)
    for _ in range(4):
        shape = bezier(walk(rng.uniform(0.6, 1.4, 5), rng.uniform(-90, 90, 4)))
        radii = []
        for size in np.geomspace(10, 160, 17):
            (rail,) = load("a.obj", obj(shape * size)).rails
            assert stray(rail.curve.positions, shape * size) < 0.11
            radii.append(tightest_radius(rail))
        assert (radii > 0.8 * np.maximum.accumulate(radii)).all()


def test_a_curve_tightens_by_degrees_as_its_turns_become_corners(load, stray):
    radii = []
    for turn_deg in range(4, 51):
        vertices = walk([12] * 7, [turn_deg] * 6)
        (rail,) = load("a.obj", obj(vertices)).rails
        assert stray(rail.curve.positions, vertices) < 0.12
        radii.append(tightest_radius(rail))
    assert np.abs(np.diff(np.log(radii))).max() < np.log(2)


@pytest.mark.parametrize("length", [3, 15, 30, 200])
@pytest.mark.parametrize("turn_deg", [5, 10, -10])
def test_a_dip_or_a_crest_is_never_below_its_lines(load, stray, length, turn_deg):
    vertices = upended(walk([0, *[length] * 7], [-3 * turn_deg, *[turn_deg] * 6])[1:])
    positions = load("a.obj", obj(vertices)).rails[0].curve.positions
    assert stray(positions, vertices) < 0.11
    assert (positions[:, 2] - np.interp(positions[:, 0], *vertices[:, [0, 2]].T)).min() > -0.005


def test_no_corner_takes_a_rail_through_a_floor_that_its_lines_lie_on(load):
    rng = np.random.default_rng(2)
    lines = [walk([20, tail], [turn]) for tail in (0.3, 9) for turn in (10, 30, 90, 135, 160)]
    lines += [walk(np.exp(rng.uniform(-1, 3, 5)), rng.uniform(-135, 135, 4)) for _ in range(40)]
    for line in lines:
        assert load("a.obj", obj(upended(line))).rails[0].curve.positions[:, 2].min() > -0.0051


def test_any_line_of_uneven_lengths_is_followed(load, stray):
    rng = np.random.default_rng(0)
    for _ in range(100):
        vertices = walk(np.exp(rng.uniform(0, 4, 6)), rng.uniform(-170, 170, 5) * rng.random())
        assert stray(load("a.obj", obj(vertices)).rails[0].curve.positions, vertices) < 0.2


@pytest.mark.parametrize("turn_deg", [30, 90, 135, 170])
def test_a_corner_is_rounded_as_that_of_a_godot_curve_is(load, turn_deg):
    vertices = walk([19.8, 12.3], [turn_deg])
    numbers = ", ".join(f"0, 0, 0, 0, 0, 0, {x}, {z}, {-y}" for x, y, z in vertices)
    curve = f'[gd_resource type="Curve3D"]\n[resource]\n"points": PackedVector3Array({numbers})'
    ours, godots = load("a.obj", obj(vertices)).rails[0], load("a.tres", curve).rails[0]
    assert_allclose(ours.curve.positions, godots.curve.positions, atol=0.01)


@pytest.mark.parametrize(("vertices", "most"), [(SQUARE, 0.05), (TRIANGLE, 0.1)])
def test_a_ring_keeps_its_corners_however_it_is_closed(load, write, stray, vertices, most):
    ring = [*vertices, vertices[0]]
    (rail,) = load("ring.obj", obj(vertices, closed=True)).rails
    assert rail.closed
    assert stray(rail.curve.positions, ring) < most
    assert load("repeated.obj", obj(ring)).rails == (rail,)
    write("open.obj", obj(vertices))
    assert load("a.toml", '[[rails]]\nfile = "open.obj"\nclosed = true').rails == (rail,)
    (opened,) = load("b.toml", '[[rails]]\nfile = "ring.obj"\nclosed = false').rails
    assert stray(opened.curve.positions, vertices) < most


@pytest.mark.parametrize(("radius", "count"), [(0.5, 12), (5, 24), (20, 32), (100, 48)])
def test_a_sampled_curve_keeps_its_points_and_its_radius(load, radius, count):
    (rail,) = load("ring.obj", obj(circle(radius, count), closed=True)).rails
    assert_allclose(rail.points, circle(radius, count), atol=1e-6)
    assert tightest_radius(rail) > 0.95 * radius


def test_a_curve_too_coarse_for_its_arcs_is_held_in_without_kinks(load, stray):
    vertices = circle(200, 48)  # the circle lies 0.43 m from the middle of each line
    (rail,) = load("ring.obj", obj(vertices, closed=True)).rails
    assert stray(rail.curve.positions, [*vertices, vertices[0]]) < 0.26
    assert tightest_radius(rail) > 80


def test_a_fillet_between_straights_keeps_its_radius(load):
    chord = 2 * 6 * np.sin(np.radians(7.5 / 2))
    (rail,) = load("a.obj", obj(walk([35, *[chord] * 12, 35], [3.75, *[7.5] * 11, 3.75]))).rails
    assert tightest_radius(rail) > 0.85 * 6


@pytest.mark.parametrize("scale", [0.01, 0.28, 1000])
def test_corners_are_rounded_in_metres_whatever_the_unit(load, scale):
    vertices = np.array([(0, 0, 0), (21.1, 0, 0), (7, 14, 0)])
    (rail,) = load("a.obj", obj(vertices / scale), scale=scale).rails
    assert_allclose(rail.points, load("b.obj", obj(vertices)).rails[0].points, atol=1e-3)


def test_keys_for_each_point_count_the_files_own_points(load, write):
    write("a.obj", obj(walk([10, 30], [20])))
    rails = '[[rails]]\nfile = "a.obj"\n'
    (rail,) = load("a.toml", f"{rails}roll_deg = [350, 10, 40]").rails
    along = np.append(0, np.linalg.norm(np.diff(rail.points, axis=0), axis=1).cumsum())
    assert_allclose(rail.roll_deg, np.interp(along, [0, 10, 40], [350, 370, 400]), atol=1e-3)
    (rail,) = load("a.toml", f"{rails}up_vectors = [[0, 0, 1], [0, 0, 1], [0, 0.1, 1]]").rails
    assert_allclose(rail.up_vectors[:, 1], np.interp(along, [10, 40], [0, 0.1]), atol=1e-5)
    with pytest.raises(InputError, match="roll_deg has 2 rows for 3 points"):
        load("a.toml", f"{rails}roll_deg = [0, 10]")


def test_a_line_that_turns_back_is_refused_at_its_own_point(load):
    with pytest.raises(InputError, match=r"doubles back .* point 3 \(line 3\); widen the turn"):
        load("a.obj", obj(walk([10, 10, 5], [40, 180])))


def test_a_saved_course_is_the_same_rail(load, tmp_path):
    course = load("a.obj", obj(walk([12, 2, 9], [30, 140])))
    course.save(tmp_path / "saved.toml")
    saved = Course.load(tmp_path / "saved.toml")
    assert saved == course
    assert_array_equal(saved.rails[0].curve.positions, course.rails[0].curve.positions)


def test_points_with_no_lines_keep_their_spline(load):
    rows = "".join(f"{x},{y},{z}\n" for x, y, z in LEDGE)
    for name, text in (
        ("a.csv", f"x,y,z\n{rows}"),
        ("a.toml", f"[[rails]]\npoints = {[list(point) for point in LEDGE]}"),
        ("a.obj", obj(LEDGE).partition("l ")[0]),
    ):
        assert_array_equal(load(name, text).rails[0].points, LEDGE)


@pytest.mark.parametrize("heights", ["false", "true"])
@pytest.mark.parametrize(("vertices", "most"), [(SQUARE, 0.2), (TRIANGLE, 0.4)])
def test_a_circuit_stays_on_its_lines_and_is_lapped(load, write, stray, vertices, most, heights):
    write("ring.obj", obj(vertices, closed=True))
    widths = [2, 3, 3, 2][: len(vertices)]
    keys = f"heights = {heights}\nleft_widths = {widths}\nright_widths = {widths}"
    course = load("a.toml", f'[circuit]\nfile = "ring.obj"\n{keys}')
    track = course.circuit.track
    assert stray(track.centre, np.array([*vertices, vertices[0]])[:, :2]) < most
    halfway = np.linalg.norm(track.centre - np.mean(vertices[:2], axis=0)[:2], axis=1).argmin()
    assert track.left[halfway] == pytest.approx(2.5, abs=0.02)
    assert ending("Cornering", course) == ("finished", 0)
