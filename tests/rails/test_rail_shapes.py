"""A rail's spline and its frames."""

import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from rig import degrees_between, ring, vertical_loop
from scipy.integrate import cumulative_simpson
from scipy.interpolate import make_interp_spline

import railgrind

UP = np.array([0.0, 0.0, 1.0])


def rail(points, **options):
    return railgrind.Course(rails=[{"points": points, **options}]).rails[0]


def level_ups(tangents):
    ups = UP - tangents * tangents[:, 2:]
    return ups / np.linalg.norm(ups, axis=1, keepdims=True)


def twists(path):
    """Degrees of roll from each sample to the next."""
    rights = np.cross(path.curve.tangents, path.ups)
    return np.degrees(np.arcsin(np.vecdot(path.ups[1:], rights[:-1])))


def wandering(seed, count):
    """Uneven points round the origin, at any height."""
    rng = np.random.default_rng(seed)
    angles = (np.arange(count) + rng.uniform(0, 0.5, count)) * math.tau / count
    radii = rng.uniform(12, 20, count)
    heights = rng.uniform(-6, 6, count)
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])


@settings(max_examples=30)
@example(seed=0, count=11, closed=False)
@given(seed=st.integers(0, 10**6), count=st.integers(4, 12), closed=st.booleans())
def test_spline_is_scipys_walked_by_arc_length(seed, count, closed):
    points = wandering(seed, count)
    knots = np.vstack([points, points[:1]]) if closed else points
    chords = np.append(0, np.cumsum(np.linalg.norm(np.diff(knots, axis=0), axis=1)))
    parabolic = [(3, np.zeros(3))]
    spline = make_interp_spline(chords, knots, bc_type="periodic" if closed else (parabolic,) * 2)
    fine = np.linspace(0, chords[-1], 5001)
    arcs = cumulative_simpson(np.linalg.norm(spline(fine, 1), axis=1), x=fine, initial=0)

    curve = rail(points, closed=closed).curve
    places = np.interp(np.linspace(0, arcs[-1], len(curve.positions)), arcs, fine)
    assert curve.length == pytest.approx(arcs[-1], abs=1e-5)
    assert np.abs(curve.positions - spline(places)).max() < 1e-3
    assert degrees_between(curve.tangents, spline(places, 1)).max() < 0.05


def test_two_points_make_a_line_and_repeated_points_count_once():
    line = rail([(1, 2, 3), (1, 2, 3), (4, 6, 15)])
    assert line.length == pytest.approx(13)
    assert np.allclose(line.curve.tangents, np.array([3, 4, 12]) / 13)
    repeated = rail(np.vstack([ring(7), ring(7)[:1]]), closed=True)
    assert repeated.length == pytest.approx(rail(ring(7), closed=True).length)


def test_circle():
    circle = rail(ring(7), closed=True)
    assert circle.length == pytest.approx(7 * math.tau, rel=1e-5)
    assert np.allclose(np.linalg.norm(circle.curve.positions, axis=1), 7, atol=1e-4)
    assert np.allclose(circle.ups, UP)


@pytest.mark.parametrize("climb", [1.0, -6.0])
def test_helix_keeps_its_up_on_world_up(climb):
    angles = np.linspace(0, 3 * math.tau, 150)
    helix = rail(np.column_stack([5 * np.cos(angles), 5 * np.sin(angles), climb * angles]))
    assert helix.length == pytest.approx(3 * math.tau * math.hypot(5, climb), rel=1e-5)
    assert degrees_between(helix.ups, level_ups(helix.curve.tangents)).max() < 0.01


@pytest.mark.parametrize("radius", [2, 5, 30])
@pytest.mark.parametrize("drift", [0, 0.6, -1.2])
def test_head_points_down_at_the_top_of_a_loop_and_up_after_it(radius, drift):
    points = vertical_loop(5, 5 * drift) * radius / 5
    loop = rail(points)
    top = loop.curve.positions[:, 2].argmax()
    assert degrees_between(loop.ups[top], -level_ups(loop.curve.tangents)[top]) < 0.5
    assert degrees_between(loop.ups[-1], UP) < 0.5
    assert np.abs(twists(loop)).max() < (15 if drift else 1e-6)


@pytest.mark.parametrize("first", [0, 12, 24, 30])
def test_closed_vertical_circle_is_ridden_inside_wherever_it_starts(first):
    circle = rail(np.roll(ring(5)[:, [0, 2, 1]], first, axis=0), closed=True)
    assert degrees_between(circle.ups, -circle.curve.positions).max() < 0.05


def test_vertical_rail_has_a_steady_frame():
    pole = rail([(0, 0, 0), (0, 0, 9)])
    assert np.allclose(pole.ups, (-1, 0, 0))


@settings(max_examples=40)
@given(seed=st.integers(0, 10**6), count=st.integers(4, 8), tip=st.floats(0, math.pi / 2))
def test_closed_rail_has_no_jump_in_its_frame(seed, count, tip):
    cos, sin = math.cos(tip), math.sin(tip)
    closed = rail(wandering(seed, count) @ [(1, 0, 0), (0, cos, sin), (0, -sin, cos)], closed=True)
    assert np.allclose(np.linalg.norm(closed.ups, axis=1), 1)
    assert np.allclose(np.vecdot(closed.ups, closed.curve.tangents), 0)
    assert np.allclose(closed.ups[0], closed.ups[-1])
    assert np.abs(twists(closed)).max() < 20


def test_roll_is_to_the_right_and_passes_through_its_values():
    rolled = rail([(x, 0, 0) for x in (0, 8, 16, 24)], roll_deg=[0, 90, 180, -90])
    assert np.allclose(rolled.ups[::32], [(0, 0, 1), (0, -1, 0), (0, 0, -1), (0, 1, 0)])
    assert twists(rolled) == pytest.approx([90 / 32] * 96)


def test_given_up_vectors_take_precedence_and_are_made_square():
    hanging = rail([(0, 0, 0), (9, 0, 0)], up_vectors=[(5, 0, -2), (-1, 0, -1)])
    assert np.allclose(hanging.ups, -UP)
    wall_ride = rail(ring(6), closed=True, up_vectors=-ring(6))
    assert degrees_between(wall_ride.ups, -wall_ride.curve.positions).max() < 0.05


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        ([(0, 0, 0), (0, 0, 0)], {}, "too few points"),
        ([(0, 0, 0), (5, 0, 0)], {"closed": True}, "too few points"),
        ([(0, 0, 0), (9, 0, 0), (2, 0, 0)], {}, "doubles back"),
        ([(0, 0, 0), (9, 0, 0)], {"up_vectors": [(1, 0, 0), (0, 0, 1)]}, "along the rail"),
        ([(0, 0, 0), (9, 0, 0)], {"roll_deg": [0]}, "roll_deg has 1 rows"),
    ],
)
def test_a_path_that_cannot_be_ridden_is_refused(points, options, cause):
    with pytest.raises(ValueError, match=cause):
        rail(points, **options)
