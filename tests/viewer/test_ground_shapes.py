"""Slopes, meshes, circuits with heights and ziplines: in frames, for the camera, and in plots."""

import math
from contextlib import closing

import gymnasium as gym
import numpy as np
import pybullet
import pytest
from matplotlib.figure import Figure

from railgrind import Config, Course
from railgrind.courses.course import ground_of
from railgrind.courses.ground import cast_rays, heights_below
from railgrind.viewer.avatar.figure import dinosaur
from railgrind.viewer.lap import Lap
from railgrind.viewer.plots.ground import draw_ground
from railgrind.viewer.plots.lap import lap_figure
from railgrind.viewer.racers import Avatar
from railgrind.viewer.scene.cameras import Camera
from railgrind.viewer.scene.meshes import Paint, joined
from railgrind.viewer.scene.scale import Space
from railgrind.viewer.scene.scenery import MOST_TRIANGLES, build_scenery
from railgrind.viewer.scene.stage import Stage
from railgrind.viewer.shots import Reel

AHEAD = np.array([0, 1, -1], np.float32)


def strip(profile, flipped=False):
    """A mesh 20 m wide through points (x, z)."""
    vertices = [(x, y, z) for x, z in profile for y in (-10, 10)]
    faces = np.concatenate(
        [[(k, k + 2, k + 1), (k + 1, k + 2, k + 3)] for k in range(0, len(vertices) - 2, 2)]
    )
    return {"vertices": vertices, "faces": faces[:, ::-1] if flipped else faces}


def frame(course=None, config=None, **options):
    env = gym.make("railgrind/Sandbox-v0", render_mode="rgb_array", course=course, config=config)
    with closing(env):
        env.reset(options=options)
        return env.render()[60:].astype(int)


def run(course, steps, config=None, **options):
    with closing(gym.make("railgrind/Sandbox-v0", course=course, config=config)) as env:
        env.reset(options=options)
        moments = [env.unwrapped.telemetry()]
        for _ in range(steps):
            env.step(AHEAD)
            moments.append(env.unwrapped.telemetry())
        return moments, Reel(course, moments, env.unwrapped.config)


def corners_of(scenery, *paints):
    whole = joined(scenery.pieces)
    return whole.take(np.isin(whole.paints, paints)).corners.reshape(-1, 3)


def test_a_mesh_looks_the_same_whichever_way_it_is_wound():
    profile = [(3, 0), (7, 1), (7, 3)]
    one, other = (frame(Course(meshes=[strip(profile, flipped)])) for flipped in (False, True))
    assert (abs(one - frame()).max(axis=2) > 20).mean() > 0.15
    assert (abs(one - other).max(axis=2) > 20).mean() < 0.002


def test_stairs_can_be_counted_from_above():
    stairs = [(x, 3 - 0.1 * k) for k in range(6) for x in (-9 if k == 0 else k - 1, k)]
    course = Course(meshes=[strip(stairs)], start={"position": (-0.5, 0, 3.5)})
    column = frame(course)[:, 150]
    dark = column.max(axis=1) < 150
    assert np.count_nonzero(np.diff(dark.astype(int)) > 0) >= 3
    assert (
        len(corners_of(build_scenery(Course(meshes=[strip([(0, 1), (4, 1), (9, 1)])])), Paint.EDGE))
        == 0
    )


def test_what_is_too_steep_for_the_settings_is_painted_as_a_wall():
    course = Course(meshes=[strip([(0, 0), (5, 5)])])
    for limit, is_wall in ((50, False), (40, True)):
        scenery = build_scenery(course, config=Config(ground={"max_slope_deg": limit}))
        assert bool(len(corners_of(scenery, Paint.CLIFF))) == is_wall


def test_a_rotated_platform_is_drawn_where_it_is_solid():
    deck = {"position": (3, 2, 5), "size": (8, 4, 1), "rotation_deg": (10, -20, 35)}
    course = Course(platforms=[deck])
    middles = corners_of(build_scenery(course), Paint.DECK).reshape(-1, 3, 3).mean(axis=1)
    solid = heights_below(ground_of(course), np.add(middles, (0, 0, 9)))
    assert np.isclose(solid, middles[:, 2]).sum() == 2  # the top's two triangles


def test_a_dense_mesh_is_cut_into_pieces_that_bullet_takes():
    x = np.linspace(0, 10, 15_001)
    scenery = build_scenery(Course(meshes=[strip(np.column_stack([x, 1 + 0 * x]))]))
    sizes = [len(piece.paints) for piece in scenery.pieces]
    assert max(sizes) <= MOST_TRIANGLES < sum(sizes) == 30_000


def test_a_banked_circuit_has_its_walls_on_its_edges_and_the_sea_below():
    angles = np.arange(16) * np.pi / 8
    points = np.column_stack([40 * np.cos(angles), 40 * np.sin(angles), 6 * np.cos(angles) - 20])
    course = Course(circuit={"points": points, "width": 8, "heights": True, "roll_deg": [-15] * 16})
    scenery, feet = build_scenery(course), np.concatenate(course.circuit.wall_feet)
    barriers = corners_of(scenery, Paint.RED)[::7]
    assert np.linalg.norm(barriers[:, None] - feet, axis=2).min(axis=1).max() < 0.6
    assert scenery.floor.height < feet[:, 2].min()
    road = frame(course)[100:, 150:200]
    assert (np.ptp(road, axis=2) < 30).mean() > 0.9  # grey, not sea


@pytest.mark.parametrize("radius", [0.1, 5.0])
def test_the_avatar_and_its_shadow_fill_the_frame_alike_at_any_radius(radius):
    def figure(picture):
        red, green, blue = picture.transpose(2, 0, 1)
        return np.stack([(green > 3 * red) & (blue > 2.5 * red), picture.max(axis=2) < 90])

    usual, scaled = figure(frame()), figure(frame(config={"physics": {"radius": radius}}))
    assert ((usual != scaled).sum(axis=(1, 2)) < 0.05 * usual.sum(axis=(1, 2))).all()


def test_the_avatar_squares_up_to_a_slope_smoothly_and_its_shadow_lies_on_it():
    course = Course(meshes=[strip([(5, 0), (65, 60 * math.tan(0.5))])])
    moments, reel = run(course, 30, speed=10)
    shots = [reel.at(time) for time in np.arange(0, moments[-1].time, 1 / 60)]
    pitches = [-pybullet.getEulerFromQuaternion(shot.attitude)[1] for shot in shots]
    assert (pitches[0], pitches[-1]) == pytest.approx((0, 0.5), abs=1e-3)
    assert np.abs(np.diff(pitches)).max() < 0.1
    for shot in shots[-8:]:
        point, normal = shot.shadow
        assert normal == pytest.approx((-math.sin(0.5), 0, math.cos(0.5)))
        assert point[2] == pytest.approx((point[0] - 5) * math.tan(0.5))
        assert point == pytest.approx(shot.feet, abs=0.01)


@pytest.mark.parametrize(
    "profile",
    [
        [(-30, 30), (0, 0)],  # a hill behind
        [(-1.2, 0), (-1.2, 30)],  # a wall behind
        [(-30, 1.2), (9, 1.2)],  # a low roof
    ],
)
@pytest.mark.parametrize("camera", [Camera.CHASE, Camera.OVERHEAD])
def test_no_ground_comes_between_a_camera_and_the_body(profile, camera):
    course = Course(meshes=[strip(profile)], start={"position": (0.3, 0, 0.5)})
    for shot in run(course, 25)[1].shots:
        sight = shot.view(camera).eye - shot.position
        reach = np.linalg.norm(sight)
        (free,), _ = cast_rays(ground_of(course), shot.position[None], sight[None] / reach, 99.0)
        assert free > reach


@pytest.mark.parametrize("radius", [0.5, 1.5])
def test_on_a_zipline_the_avatar_hangs_under_the_cable_with_its_arms_up(radius):
    course = Course(rails=[{"points": [(0, 0, 9), (60, 0, 9)], "hang": True}])
    moments, reel = run(course, 15, {"physics": {"radius": radius}})
    assert moments[-1].rail == 0
    client = pybullet.connect(pybullet.DIRECT)
    try:
        avatar = Avatar(Stage(client), dinosaur())
        avatar.pose(reel.shots[-1], Space(np.array([0, 0, 9.0]), radius / 0.5))
        height = {
            pybullet.getJointInfo(avatar.body, k, client)[12].decode(): (
                pybullet.getLinkState(avatar.body, k, 0, 1, client)[4][2]
            )
            for k in range(pybullet.getNumJoints(avatar.body, client))
        }
    finally:
        pybullet.disconnect(client)
    assert height["left_arm"] + 0.1 < height["left_hand"] < 0
    assert -0.7 < height["head"] < -0.4


def test_a_plot_shows_a_turned_platform_and_a_mesh_from_above_and_from_the_side():
    deck = {"position": (20, 0, 1), "size": (30, 2, 2), "rotation_deg": (0, 0, 90)}
    course = Course(platforms=[deck], meshes=[strip([(0, 0), (5, 1), (10, 4)])])
    above, side = Figure().subplots(2)
    key = draw_ground(above, course, (0, 1))
    draw_ground(side, course, (1, 2))
    assert above.dataLim.extents == pytest.approx((0, -15, 21, 15))
    assert side.dataLim.extents == pytest.approx((-15, 0, 15, 4))
    assert key.norm.vmin < 1 < 2 < key.norm.vmax


def test_a_plot_tints_no_ground_that_is_buried_and_traces_the_height():
    course = Course.load("skate-park")
    moments, _ = run(course, 40)
    figure = lap_figure(Lap(course, Config(), moments, "time_limit"), None, ([], []))
    (trace,) = (axes for axes in figure.axes if axes.get_title().startswith("Height"))
    assert trace.lines[0].get_ydata().max() > 2
    assert draw_ground(Figure().subplots(), course, (0, 1)).norm.vmin == 0
