"""Objects of a glTF that place the start, the finish and ziplines. In the files, y is up."""

import gymnasium as gym
import numpy as np
import pytest
from gltf_files import box, scene, small_level
from numpy.testing import assert_allclose

from railgrind import Course
from railgrind.courses.formats.meshes.names import role_of

FLOOR = {"name": "Floor", "triangles": box((-50, -1, -50), (50, 0, 50))}
LEFT = [0, 0.5**0.5, 0, 0.5**0.5]  # a quarter turn about the vertical
ARCH = np.vstack(
    [box((19, 0, -4), (20, 4, -3)), box((19, 0, 3), (20, 4, 4)), box((19, 4, -4), (20, 5, 4))]
)
HOOP = np.vstack([ARCH, box((19, -1, -4), (20, 0, 4))]) + np.array([0, 9, 0])
LINE = [(5, 4, 0), (30, 3, 0)]
MESH = '[[meshes]]\nfile = "level.glb"\n'


@pytest.fixture
def level(glb):
    return lambda *nodes, **options: Course.load(glb(*scene(FLOOR, *nodes)), **options)


def empty(name, *at, **keys):
    return {"name": name, "translation": list(at or (0, 0, 0))} | keys


@pytest.mark.parametrize(
    ("role", "names"),
    [
        ("start", "Start,START,start.001,Start (2),Spawn,SpawnLocation,SPAWNPOINT,spawn_point_03"),
        ("start", "Spawn_A,SpawnPad-col,PlayerStart,info_player_start,StartingLine,Spawn_Red"),
        ("finish", "Finish,FINISH.002,finish line,FinishZone,Trigger_Finish,Goal"),
        (None, "StartingWall,Finished_floor,Spawner_enemy,Spawner,EnemySpawn,Spawn_enemy,Restart"),
        (None, "CubeSpawn,Floor_Finish,StartFinish,Goalpost,Startбот,StartCamera,Start_Wall,"),
    ],
)
def test_names(role, names):
    assert {name: role_of(name) for name in names.split(",")} == dict.fromkeys(
        names.split(","), role
    )


def test_a_level_alone_has_all_three_and_says_so(glb, caplog, tmp_path):
    course = Course.load(glb(*small_level()))
    assert course.start_pose() == ((0, 0, 1), 0)
    assert course.finish.position == (40, 0, 0.5)
    assert [rail.hang for rail in course.rails] == [True]
    for said in ("'SpawnPad' is the start, at (0, 0, 1)", "'Finish' is the finish", "'Zipline'"):
        assert said in caplog.text
    course.save(tmp_path / "saved.toml")
    assert Course.load(tmp_path / "saved.toml") == course


def test_a_body_runs_from_the_pad_into_the_finish_volume(glb):
    with gym.make("railgrind/Sandbox-v0", course=glb(*small_level()), controls="steer") as env:
        env.reset(seed=0)
        nearest = np.inf
        for _ in range(90):
            env.step([0, 1, 0])
            gap = np.subtract(env.unwrapped.telemetry().position, (40, 0, 0.5))
            nearest = min(nearest, np.linalg.norm(gap))
    assert nearest < 1  # its wall would have kept the body 1.5 m off


def test_misleading_names_change_nothing_and_are_told(level, caplog):
    walls = [{"triangles": box((k, 0, 9), (k + 2, 3, 11))} for k in (0, 5, 10)]
    names = ("StartingWall", "Finished_floor", "Spawner_enemy")
    assert level(
        *(wall | {"name": name} for wall, name in zip(walls, names, strict=True))
    ) == level(*walls)
    assert "no start is taken from 'StartingWall', 'Spawner_enemy'" in caplog.text


@pytest.mark.parametrize(("y", "z"), [(0, 0.5), (-1e-4, 0.5), (0.3, 0.5), (0.5, 0.5), (3, 3)])
def test_an_empty_may_mark_the_feet_or_the_centre(level, y, z):
    course = level(empty("Start", 3, y, 4), empty("Finish", 9, y, 4))
    assert_allclose([course.start_pose()[0], course.finish.position], [(3, -4, z), (9, -4, z)])


def test_parents_scale_and_offset_move_a_marker(level, load):
    level(
        empty("Props", 10, 2, 0, rotation=LEFT, scale=[2, 2, 2], children=[empty("Start", 1, 0, 0)])
    )
    start = load("a.toml", f"{MESH}scale = 2\noffset = [1, 0, 0]").start
    assert_allclose([*start.position, start.yaw_deg], (21, 4, 4, 0), atol=1e-9)


def test_a_start_faces_its_front_if_it_was_turned_and_else_the_finish(level):
    finish, tipped = empty("Finish", -9, 0, -9), [0.5**0.5, 0, 0, 0.5**0.5]
    for rotation, yaw in ((LEFT, 0), ([0, 1, 0, 0], 90), ([0, 0, 0, 1], 135), (tipped, 135)):
        assert level(empty("Start", rotation=rotation), finish).start.yaw_deg == pytest.approx(
            yaw, abs=1e-9
        )
    z_up = empty("Start", 0, 0, 60, rotation=[0, 0, 0.5**0.5, 0.5**0.5])
    assert level(z_up, up="z").start.yaw_deg == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("name", "triangles", "position", "is_solid"),
    [
        ("Spawn", box((18, 0, -2), (22, 0.3, 2)), (20, 0, 0.8), True),
        ("Spawn", box((19, -1, -1), (21, 2, 1))[::-1], (20, 0, 2.5), True),
        ("SpawnZone", box((18, 0, -2), (22, 3, 2)), (20, 0, 0.5), False),
        ("StartGate", ARCH, (19.5, 0, 0.5), True),
        ("Finish", ARCH, (19.5, 0, 0.5), True),
        ("FinishPlatform", ARCH, (19.5, 0, 5.5), True),
        ("Finish", HOOP, (19.5, 0, 9.5), True),
        ("Finish", HOOP[:, [1, 0, 2]], (11, 0, 19.5), True),
        ("Finish", box((18, 0, -2), (22, 0.3, 2)), (20, 0, 0.8), True),
        ("Finish", box((15, -2, -5), (25, 9, 5)), (20, 0, 0.5), False),
        ("Finish", box((15, 0, -5), (25, 3, 5)), (20, 0, 0.5), False),
        ("FinishPad", box((15, 0, -5), (25, 3, 5)), (20, 0, 3.5), True),
        ("Finish", box((60, -2, -5), (70, 1, 5)), (65, 0, 1.5), True),
        ("Finish", box((18, 5, -2), (22, 9, 2)), (20, 0, 7), False),
        ("FinishLine", box((20, 0, -5), (20, 4, 5))[:6], (20, 0, 0.5), False),
    ],
)
@pytest.mark.parametrize("is_group", [False, True])
def test_pads_and_arches_stay_solid_and_volumes_do_not(
    level, name, triangles, position, is_solid, is_group
):
    node = {"triangles": triangles}
    course = level({"name": name} | ({"children": [node]} if is_group else node))
    assert_allclose(getattr(course, role_of(name)).position, position, atol=1e-6)
    assert len(course.meshes[0].faces) == 12 + is_solid * len(triangles) // 3


def test_of_several_an_empty_comes_first_and_an_original_before_its_copy(level, caplog):
    pad = {"name": "Spawn", "triangles": box((0, 0, 0), (1, 1, 1))}
    folder = empty(
        "Start", children=[empty("SpawnPoint.001", 1, 1, 0), empty("SpawnPoint", 2, 1, 0)]
    )
    course = level(pad, folder, empty("Goal", 8, 1, 0), empty("Finish.001", 9, 1, 0))
    assert (course.start.position, course.finish.position) == ((2, 0, 1), (9, 0, 1))
    assert "not 'SpawnPoint.001', 'Spawn'" in caplog.text


def test_the_course_files_own_keys_win(glb, load):
    glb(*small_level())
    own = load("a.toml", f"{MESH}[start]\nposition = [1, 2, 3]\n[finish]\nposition = [4, 5, 6]")
    assert (own.start.position, own.start.yaw_deg, own.finish.position) == (
        (1, 2, 3),
        None,
        (4, 5, 6),
    )
    assert len(own.meshes[0].faces) == 36
    part = load("b.toml", f"{MESH}[start]\nyaw_deg = 7\n[finish]\nradius = 5")
    assert (part.start.position, part.start.yaw_deg, part.finish.radius) == ((0, 0, 1), 7, 5)
    lap = load("c.toml", f"{MESH}[circuit]\npoints = [[0, 0], [50, 0], [50, 50], [0, 50]]")
    assert (lap.start.position, lap.finish) == (None, None)


def test_which_lines_are_ziplines(level, load):
    def line(name):
        return {"name": name, "line": LINE}

    course = level(
        *(line(name) for name in ("Zipline", "ZIP_LINE.001", "ziplineToTower")),
        empty("Ziplines", children=[line("Curve")]),
        *(line(name) for name in ("Rail_to_zipline", "Start", "Finish")),
        empty("ZiplineTower", children=[line("Handrail")]),
    )
    assert [rail.hang for rail in course.rails] == [True] * 4 + [False] * 4
    assert course.finish is None
    rails = '[[rails]]\nfile = "level.glb"\n'
    assert load("a.toml", rails).rails == course.rails
    assert not any(rail.hang for rail in load("b.toml", f"{rails}hang = false").rails)


def test_a_zipline_with_a_bevel_is_told_to_be_solid(level, caplog):
    assert not level({"name": "Zipline", "triangles": box((0, 4, 0), (9, 4.1, 0.1))}).rails
    assert "'Zipline' is solid; a zipline is a line" in caplog.text
