"""`rgb_array` rendering."""

import copy
import subprocess
import sys
from contextlib import closing

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pybullet
import pytest
from rig import ENV_IDS, stadium

import railgrind
from railgrind import scripted_policy
from railgrind.viewer.video import offscreen

AHEAD = np.array([0, 1, -1], np.float32)
RAIL = railgrind.Course(rails=[[(0, 0, 0.3), (60, 0, 0.3)]])


@pytest.fixture(autouse=True)
def no_display(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)


def make(task="Sandbox", **keywords):
    return closing(gym.make(f"railgrind/{task}-v0", render_mode="rgb_array", **keywords))


def channels(frame):
    """Below the HUD's panels."""
    return frame[60:].astype(int).transpose(2, 0, 1)


def skin(frame):
    red, green, blue = channels(frame)
    return (green > 3 * red) & (blue > 2.5 * red) & (green > 1.15 * blue) & (green > 80)


def gold(frame):
    red, green, blue = channels(frame)
    return (red > 150) & (green > 0.7 * red) & (green < 0.85 * red) & (blue < 45)


def mark(frame):
    return (frame[-30:] == (226, 50, 50)).all(axis=2)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_a_frame_has_the_dinosaur_in_the_middle(env_id):
    with closing(gym.make(env_id, render_mode="rgb_array")) as env:
        env.reset(seed=0)
        frame = env.render()
        assert (frame.dtype, frame.shape) == (np.uint8, (272, 480, 3))
        assert skin(frame)[:, 180:300].sum() > 800
        assert np.array_equal(env.render(), frame)


def test_a_rival_shows_in_its_own_colour_until_it_has_ended():
    def blue_pixels(frame):
        red, green, blue = channels(frame)[:, :, 150:330]
        return ((blue > 150) & (blue > 1.7 * green) & (blue > 3 * red)).sum()

    course = {"circuit": stadium(), "finish": {"position": (26, 1, 0.5)}}
    with closing(railgrind.parallel_env(3, course=course, render_mode="rgb_array")) as env:
        rivals = [{"position": (10, 0, 0.5)}, {"position": (25.5, 1, 0.5)}]
        env.reset(options={"position": (22, 0, 0.5), "yaw": 0, "rivals": rivals})
        assert blue_pixels(env.render()) > 200
        env.step(dict.fromkeys(env.agents, AHEAD))
        assert env.agents == ["racer_0", "racer_1"]
        assert blue_pixels(env.render()) == 0


def test_a_rival_is_faint_only_while_it_covers_the_dinosaur():
    def seen(rival):
        env.reset(options={"position": (22, 0, 0.5), "yaw": 0, "rivals": [{"position": rival}]})
        frame = env.render()
        red, green, _ = channels(frame)[:, :, 150:330]
        return (green > red + 20), (red > 150) & (red > 3 * green)

    with make("Race", rivals=1, course={"circuit": stadium()}) as env:
        clear, barriers = seen((10, 0, 0.5))
        through, solid = seen((20.9, 0, 0.5))
        assert (through & clear).sum() > 0.9 * clear.sum()
        assert (solid & ~barriers).sum() < 20
        for touching in ((22, 1.01, 0.5), (22, -1.01, 0.5), (23.01, 0.3, 0.5)):
            assert (seen(touching)[1] & ~barriers).sum() > 100


@pytest.mark.parametrize("hang", [False, True])
def test_a_far_rail_is_no_hairline_and_stays_behind_a_wall(hang):
    rails = [{"points": [(60, -40, 6), (60, 40, 6)], "hang": hang}]
    wall = {"position": (30, -10, 5), "size": (1, 20, 10)}
    frames = []
    for course in ({"rails": rails}, {}):
        with make(course=course | {"platforms": [wall]}) as env:
            env.reset(options={"position": (0, 0, 0.5), "yaw": 0})
            frames.append(env.render()[:40])
    thickness = (frames[0] != frames[1]).any(axis=2).sum(axis=0)
    assert thickness[160:230].min() >= 2
    assert not thickness[250:380].any()


def test_a_rail_shows_and_bare_ground_has_none():
    with make() as env:
        env.reset()
        assert gold(env.render()).sum() == 0
        env.reset(options={"course": RAIL, "position": (0, 2, 0.5)})
        assert gold(env.render()).sum() > 300


def test_the_ground_shows_motion():
    with make() as env:
        env.reset(options={"speed": 15})
        before = env.render()
        env.step(AHEAD)
        assert (before != env.render())[150:, :150].any(axis=2).mean() > 0.1


def test_a_course_far_from_the_origin_looks_the_same():
    far = railgrind.Course(rails=[[(8e6, -8e6, 0.3), (8e6 + 60, -8e6, 0.3)]])
    with make(course=RAIL) as here, make(course=far) as there:
        here.reset()
        there.reset()
        assert (here.render() != there.render()).any(axis=2).mean() < 0.01


@pytest.mark.parametrize(("cheat", "marked"), [(None, False), ("acceleration", True)])
def test_a_correction_is_marked(cheat, marked):
    with make(cheat=cheat) as env:
        served = railgrind.ServerValidation(env)
        served.reset()
        served.step(AHEAD)
        assert mark(served.render()).any() == marked


def test_pixels_that_come_as_tuples_make_the_same_frame(monkeypatch):
    def without_numpy(*arguments, real=pybullet.getCameraImage, **keywords):
        width, height, *buffers = real(*arguments, **keywords)
        return width, height, *(tuple(np.ravel(buffer).tolist()) for buffer in buffers)

    with make() as env:
        env.reset()
        expected = env.render()
        monkeypatch.setattr(pybullet, "getCameraImage", without_numpy)
        frame = env.render()
    assert frame.dtype == np.uint8
    assert np.array_equal(frame, expected)


def test_rendering_never_changes_a_trajectory():
    def rollout(rendered):
        driver, seen = scripted_policy("railgrind/GrindRace-v0"), []
        with make("GrindRace") as env:
            observation, _ = env.reset(seed=3)
            for step in range(150):
                observation, reward, *_ = env.step(driver(observation))
                seen.append((observation.tobytes(), reward, env.unwrapped.telemetry()))
                if rendered and step % 15 == 0:
                    env.render()
            return seen, env.reset()[0].tobytes()

    assert rollout(True) == rollout(False)


def test_nothing_is_loaded_before_the_first_frame_or_printed_by_it():
    script = """
import sys, gymnasium, railgrind
env = gymnasium.make("railgrind/GrindRace-v0", render_mode="rgb_array")
env.reset(seed=0)
env.step(env.action_space.sample())
assert not {"PIL", "railgrind.viewer.scene.stage"} & set(sys.modules)
env.render()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_a_copy_renders_after_the_original_has_closed():
    with make(course=RAIL) as env:
        env.reset()
        frame, twin = env.render(), copy.deepcopy(env)
    with closing(twin):
        assert np.array_equal(twin.render(), frame)


def test_each_env_of_a_vector_has_the_frames_of_a_single_env():
    actions = np.array([[1, 1, -1], [-1, 1, -1]], np.float32)
    with closing(gym.make_vec("railgrind/GrindRace-v0", 2, render_mode="rgb_array")) as envs:
        envs.reset(seed=5)
        envs.render()
        envs.step(actions)
        frames = envs.render()
    for index, frame in enumerate(frames):
        with make("GrindRace") as env:
            env.reset(seed=5 + index)
            env.render()
            env.step(actions[index])
            assert np.array_equal(env.render(), frame)


def test_old_courses_are_freed(monkeypatch):
    monkeypatch.setattr(offscreen, "_MOST_STALE_TRIANGLES", 10_000)
    with make("Cornering") as env:
        frames, triangles, stale, blocks = [], [], [], []
        for seed in [*range(8), 0]:
            env.reset(seed=seed)
            frames.append(env.render())
            screen = env.unwrapped._renderer._display._offscreen
            triangles.append(screen._stage.triangles)
            stale.append(triangles[-1] - screen._sets[0].triangles)
            blocks.append(sys.getallocatedblocks())
    assert blocks[-1] - blocks[2] < 50_000  # the lists of one course are more than that
    assert max(stale) <= 10_000 < sum(triangles)
    assert min(np.diff(triangles)) < 0
    assert np.array_equal(frames[0], frames[-1])


@pytest.mark.parametrize("action_repeat", [4, 12])
def test_record_video_lasts_as_long_as_the_simulated_time(tmp_path, action_repeat):
    pytest.importorskip("moviepy", reason="Gymnasium's RecordVideo needs moviepy")
    with make(action_repeat=action_repeat) as bare:
        env = gym.wrappers.RecordVideo(bare, tmp_path / "videos")
        env.reset()
        for _ in range(60 // action_repeat - 1):  # the reset has a frame too
            env.step(AHEAD)
        env.close()
    (video,) = tmp_path.glob("videos/*.mp4")
    assert_lasts_a_second(video, 60 // action_repeat)


def test_sb3_records_the_batched_env(tmp_path):
    pytest.importorskip("moviepy", reason="SB3's VecVideoRecorder needs moviepy")
    from stable_baselines3.common.vec_env import VecVideoRecorder

    envs = railgrind.make_sb3_vec_env("railgrind/Sandbox-v0", 2, 0, render_mode="rgb_array")
    recorder = VecVideoRecorder(envs, str(tmp_path), lambda step: step == 0, video_length=100)
    recorder.reset()
    for _ in range(14):
        recorder.step(np.stack([AHEAD, AHEAD]))
    recorder.close()
    (video,) = tmp_path.glob("*.mp4")
    assert_lasts_a_second(video, 15)


def assert_lasts_a_second(video, frame_rate):
    facts, *frames = imageio_ffmpeg.read_frames(str(video))
    assert facts["fps"] == frame_rate
    # moviepy adds up the frames' durations and rounds down, which may drop the last.
    assert len(frames) in (frame_rate - 1, frame_rate)
