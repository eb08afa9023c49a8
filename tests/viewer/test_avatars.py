"""Any URDF in place of the dinosaur."""

import pickle
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import pybullet
import pybullet_data
import pytest
from PIL import Image

import railgrind
from railgrind.cli.main import main
from railgrind.common.errors import InputError
from railgrind.urdf.reading import read_urdf
from railgrind.viewer.avatar.figure import measure
from railgrind.viewer.racers import Avatar
from railgrind.viewer.scene.scale import Space
from railgrind.viewer.scene.stage import Stage
from railgrind.viewer.shots import Reel

DATA = Path(pybullet_data.getDataPath())
MAGENTA = '<material name="m"><color rgba="1 0 1 1"/></material>'
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"


def link(name, geometry='<box size="1 1 1"/>'):
    return f'<link name="{name}"><visual><geometry>{geometry}</geometry>{MAGENTA}</visual></link>'


def joint(name, parent, child, kind="fixed", more=""):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{more}</joint>'


def robot(*parts):
    return f'<?xml version="1.0"?>\n<robot name="Zoë">{"".join(parts)}</robot>\n'


def magenta(frame):
    red, green, blue = np.asarray(frame, int).transpose(2, 0, 1)
    return ((red > 130) & (blue > 130) & (green < 60)).sum()


@pytest.fixture
def file(tmp_path):
    return tmp_path / "avatar.urdf"


@pytest.fixture(scope="module")
def moments():
    """Of a run that bends to the left."""
    with closing(gym.make("railgrind/Sandbox-v0")) as env:
        env.reset(options={"speed": 10})
        seen = [env.unwrapped.telemetry()]
        for _ in range(15):
            env.step(np.array([1, 1, -1], np.float32))
            seen.append(env.unwrapped.telemetry())
    return seen


@pytest.fixture
def posed(moments):
    """Yields the avatar's body and client at each moment of that run."""
    client = pybullet.connect(pybullet.DIRECT)

    def poses(file):
        figure = measure(read_urdf(file))
        avatar = Avatar(Stage(client), figure)
        for shot in Reel(railgrind.Course(), moments, railgrind.Config(), figure).shots:
            avatar.pose(shot, Space(np.zeros(3), 1.0))
            yield avatar.body, client

    yield poses
    pybullet.disconnect(client)


def test_a_vector_env_and_its_copy_draw_the_avatar_and_print_nothing(file, capfd):
    file.write_text(robot(link("box")))
    envs = gym.make_vec("railgrind/Sandbox-v0", 2, render_mode="rgb_array", avatar=file)
    with closing(envs):
        envs.reset(seed=0)
        file.unlink()
        with closing(pickle.loads(pickle.dumps(envs))) as twin:
            assert min(map(magenta, (*envs.render(), *twin.render()))) > 3000
    assert capfd.readouterr().out == ""


def test_watch_films_the_avatar(file, tmp_path):
    file.write_text(robot(link("box")))
    video = tmp_path / "lap.gif"
    with pytest.raises(SystemExit, match="0"):
        main(["watch", "RailGrind", f"--avatar={file}", f"--video={video}", "--seconds=0.1"])
    with Image.open(video) as gif:
        assert magenta(gif.convert("RGB")) > 3000


def test_record_films_the_avatar_at_the_size_of_the_body(file, tmp_path):
    file.write_text(robot(link("box")))
    video, small = tmp_path / "lap.gif", {"physics": {"radius": 0.1}}
    agent = railgrind.scripted_policy("RailGrind-v0")
    railgrind.record(agent, "RailGrind-v0", video, avatar=file, config=small, max_episode_steps=1)
    with Image.open(video) as gif:
        assert 3000 < magenta(gif.convert("RGB")) < 12_000


@pytest.mark.parametrize(("side", "drawn"), [(0.05, 1.0), (1.5, 1.5), (40, 2.0)])
def test_it_stands_on_the_ground_at_a_size_that_can_be_seen(file, side, drawn):
    file.write_text(robot(link("box", f'<box size="{side} {side} {side}"/>')))
    figure = measure(read_urdf(file))
    assert figure.scale * side == pytest.approx(drawn)
    assert figure.base[0] == pytest.approx((0, 0, drawn / 2))


def test_joints_with_known_names_move_within_their_limits_and_others_rest(file, posed):
    limited = '<axis xyz="0 1 0"/><limit lower="{}" upper="{}" effort="1" velocity="1"/>'.format
    file.write_text(
        robot(
            *map(link, "abcd"),
            joint("left_hip", "a", "b", "revolute", limited(-0.5, 3)),
            joint("aerial", "a", "c", "revolute", limited(0.2, 1)),
            joint("rear_wheel_joint", "a", "d", "continuous", '<axis xyz="0 -1 0"/>'),
        )
    )
    hip, aerial, wheel = np.transpose(
        [
            [state[0] for state in pybullet.getJointStates(body, [0, 1, 2], client)]
            for body, client in posed(file)
        ]
    )
    assert hip.min() == -0.5
    assert hip.max() > 0.2
    assert set(aerial) == {0.2}
    assert (np.diff(wheel) < 0).all()


def test_a_humanoid_made_with_y_up_and_ball_joints_runs_upright(posed):
    heights = []
    for body, client in posed(DATA / "humanoid/humanoid.urdf"):
        links = range(pybullet.getNumJoints(body, client))
        names = [pybullet.getJointInfo(body, k, client)[1] for k in links]
        wanted = map(names.index, (b"neck", b"left_ankle", b"right_ankle"))
        heights.append([pybullet.getLinkState(body, k, 0, 1, client)[4][2] for k in wanted])
    neck, left, right = np.transpose(heights)
    assert neck.min() > 1.2
    assert np.minimum(left, right).max() < 0.5
    assert (left - right).min() < -0.1 < 0.1 < (left - right).max()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_ros_package_saved_on_windows_is_the_same_avatar(tmp_path, encoding):
    for folder in ("urdf", "meshes"):
        (tmp_path / folder).mkdir()
    (tmp_path / "meshes/body.obj").write_text(TETRAHEDRON)
    clean, saved = tmp_path / "clean.urdf", tmp_path / "urdf/saved.urdf"
    clean.write_text(robot(link("a", '<mesh filename="meshes/body.obj"/>')))
    text = robot(link("a", '<mesh filename="package://renamed/meshes/body.obj"/>'))
    saved.write_text(f"\n{text}", encoding, newline="\r\n")
    assert read_urdf(saved) == read_urdf(clean)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot be read: No such file"),
        ("", "not valid XML"),
        (robot(link("a"))[:-12], "not valid XML.*line 2"),
        ("<mujoco/>", "not a URDF"),
        ('<robot xmlns:x="http://ros.org/wiki/xacro"><x:macro/></robot>', "xacro macros"),
        (robot(), "0 links"),
        (robot(link("a"), link("a")), "2 links named 'a'"),
        (robot(link("a"), link("b")), "no joint joins the links 'a' and 'b'"),
        (robot(link("a"), joint("j", "a", "typo")), "'j' has the child 'typo', which is no link"),
        (robot(*map(link, "ab"), joint("j", "a", "b"), joint("k", "b", "a")), "a loop"),
        (robot(link("a", '<mesh filename="lost.obj"/>')), "mesh 'lost.obj' is not in"),
        (robot(link("a", '<mesh filename="avatar.urdf"/>')), "not one of .obj"),
        (robot(*map(link, "ab"), joint("j", "a", "b", "revolute")), "does not specify limits"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(file, text, cause, capfd):
    if text is not None:
        file.write_text(text)
    with pytest.raises(InputError, match=f"avatar .*avatar.urdf: .*{cause}"):
        gym.make("railgrind/Sandbox-v0", avatar=str(file))
    assert capfd.readouterr().out == ""


def test_a_mesh_that_would_crash_bullet_is_named(file):
    file.with_name("torn.obj").write_text(TETRAHEDRON + "f 1 2 99999999\n")
    file.write_text(
        robot(link("a"), link("b", '<mesh filename="torn.obj"/>'), joint("j", "a", "b"))
    )
    with pytest.raises(InputError, match=r"cannot read its mesh .*torn\.obj"):
        gym.make("railgrind/Sandbox-v0", avatar=file)


def test_a_file_with_nothing_to_draw_is_refused(file):
    file.write_text(robot('<link name="a"/>'))
    with pytest.raises(InputError, match="no shape to draw"):
        measure(read_urdf(file))
