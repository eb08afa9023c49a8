"""The real window under Xvfb, with real keys; and what happens where there can be none."""

import math
import shutil
import subprocess
import time
import warnings
from contextlib import ExitStack, closing

import gymnasium as gym
import numpy as np
import pybullet
import pytest
from displays import xvfb  # noqa: F401
from gymnasium.utils.env_checker import check_env
from PIL import ImageGrab

import railgrind
from railgrind.cli.play.game import KEYS, Game
from railgrind.cli.play.saving import SettingsFile
from railgrind.cli.play.sliders import sliders_for
from railgrind.viewer.scene.props import Prop, Shape
from railgrind.viewer.scene.scenery import build_scenery
from railgrind.viewer.scene.stage import SKY
from railgrind.viewer.shots import Reel
from railgrind.viewer.window.messages import WindowOptions
from railgrind.viewer.window.window import Window, WindowClosedError

pytestmark = pytest.mark.filterwarnings("error")

AHEAD = np.array([0, 1, -1], np.float32)
PATIENCE = 90  # s; software OpenGL on a busy machine is slow


def human():
    return closing(gym.make("railgrind/Sandbox-v0", render_mode="human"))


def xdotool(words):
    if not shutil.which("xdotool"):
        pytest.skip("xdotool is not installed")
    subprocess.run(["xdotool", *words.split()], check=True)


def until(condition, step=lambda: time.sleep(0.2)):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        step()


def dinosaur_is_on_screen(display):
    red, green, blue = np.array(ImageGrab.grab(xdisplay=display), int).transpose(2, 0, 1)
    return ((green > 3 * red) & (blue > 2.5 * red) & (green > 1.15 * blue)).sum() > 2000


def goes_on_without_a_window(env, cause):
    with pytest.warns(UserWarning, match=cause) as caught:
        env.reset()
    env.step(AHEAD)
    assert env.render() is None
    assert env.unwrapped.telemetry().speed > 0
    assert len(caught) == 1


def test_no_display_is_one_warning(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with human() as env:
        goes_on_without_a_window(env, "no display")


def test_a_dead_display_is_one_warning(monkeypatch, capfd):
    monkeypatch.setenv("DISPLAY", "not a display")
    with human() as env:
        goes_on_without_a_window(env, "cannot be reached")
    assert capfd.readouterr().out == ""


@pytest.mark.usefixtures("xvfb")
def test_gymnasium_accepts_every_render_mode():
    with closing(gym.make("railgrind/GrindRace-v0")) as env, warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env.unwrapped, skip_render_check=False)


def test_the_window_shows_the_env_in_real_time_and_may_be_killed(xvfb, capfd):  # noqa: F811
    with human() as env, human() as second, closing(gym.make("railgrind/Sandbox-v0")) as unseen:
        env.reset()
        started = time.monotonic()
        for _ in range(15):
            env.step(AHEAD)
        assert time.monotonic() - started > 0.9
        until(lambda: dinosaur_is_on_screen(xvfb))
        goes_on_without_a_window(second, "already has a window")
        env.reset(options={"course": "hairpin"})
        unseen.reset(options={"course": "hairpin"})
        xdotool("search --name Bullet windowkill")  # as a window manager's close button does
        for _ in range(30):
            assert np.array_equal(env.step(AHEAD)[0], unseen.step(AHEAD)[0])
        until(lambda: not env.unwrapped._renderer._display._window.is_open, env.render)
    assert capfd.readouterr().out == ""


def screen_of(display):
    return np.array(ImageGrab.grab(xdisplay=display), int)


def standing(course, position=(0, 0, 0.5)):
    with closing(gym.make("railgrind/Sandbox-v0")) as env:
        env.reset(options={"position": position, "yaw": 0})
        return Reel(course, [env.unwrapped.telemetry()], railgrind.Config()).at(0.0)


def test_the_window_opens_with_its_hud_in_place_and_the_sliders_leave_the_scene_whole(xvfb):  # noqa: F811
    def is_loading():
        screen = screen_of(xvfb)
        red, _, blue = screen[40:68].T
        return (screen[80:640, :980] == SKY).all() and (red > blue + 80).sum() > 50  # in gold

    course, layout = railgrind.Course(), WindowOptions(sliders=sliders_for(railgrind.Config()))
    scenery, shot = build_scenery(course), standing(course)
    with closing(Window(layout)) as window:
        until(is_loading)
        until(lambda: dinosaur_is_on_screen(xvfb), lambda: window.show(scenery, shot))
        for rows in (np.s_[260:480], np.s_[500:650]):  # behind the sliders, and below them
            _, green, blue = screen_of(xvfb)[rows, -288:].T
            assert (green > blue + 10).mean() > 0.8  # grass


def test_a_far_rail_is_no_hairline_in_the_window_and_leaves_with_its_course(xvfb):  # noqa: F811
    def thickness():
        red, _, blue = screen_of(xvfb)[80:280, 540:600].T
        return (red > blue + 80).sum(axis=1)

    course = railgrind.Course(rails=[[(300, -40, 20), (300, 40, 20)]])
    scenery, bare = build_scenery(course), build_scenery(railgrind.Course())
    shot = standing(course, (200, 0, 0.5))
    with closing(Window(WindowOptions())) as window:
        until(lambda: thickness().min() >= 2, lambda: window.show(scenery, shot))
        until(lambda: not thickness().any(), lambda: window.show(bare, shot))


def test_text_stays_however_far_the_body_is_from_the_start(xvfb):  # noqa: F811
    config = railgrind.Config()
    scenery = build_scenery(railgrind.Course(rails=[[(125, 8, 1), (140, 8, 1)]]))
    layout = WindowOptions(keys=KEYS, sliders=sliders_for(config))
    with closing(Window(layout)) as window, closing(gym.make("railgrind/Sandbox-v0")) as env:

        def seen_from(position):
            env.reset(options={"position": position, "yaw": 0.3})
            shot = Reel(railgrind.Course(), [env.unwrapped.telemetry()], config).at(0.0)
            for _ in range(3):
                window.show(scenery, shot)
            until(lambda: dinosaur_is_on_screen(xvfb), lambda: window.show(scenery, shot))
            white = np.array(ImageGrab.grab(xdisplay=xvfb)).min(axis=2) > 150
            return [white[:60].sum(), white[-55:].sum(), white[80:480, -280:].sum()]

        near = seen_from((0, 0, 0.5))
        assert min(near) > 300
        for far in ((120, 0, 0.5), (-730, 410, 0.5), (9000, 9000, 700)):
            assert seen_from(far) == pytest.approx(near, rel=0.1)


def test_real_keys_move_grind_jump_turn_and_tune(xvfb, tmp_path):  # noqa: F811
    xdotool("mousemove 600 300")
    course = railgrind.Course(
        start={"position": (0, 0, 0.5)}, rails=[[(5, 0, 0.3), (2000, 0, 0.3)]]
    )
    config, file, said = railgrind.Config(), tmp_path / "tuned.toml", []
    with ExitStack() as stack:
        window = stack.enter_context(
            closing(Window(WindowOptions(keys=KEYS, sliders=sliders_for(config))))
        )
        game = Game(window, "Sandbox-v0", course, config, None, SettingsFile(file), said.append)
        stack.callback(game.close)

        def after(words, condition):
            xdotool(words)
            until(lambda: condition(game.telemetry()), game.step)

        def tabs():
            return np.array(ImageGrab.grab(xdisplay=xvfb), int)[80:110, -280:]

        def turn_page(words):
            before = tabs()
            after(words, lambda now: (tabs() > before + 90).sum() > 30)  # a gold tab turns white

        game.step()
        assert game.telemetry().time == 0
        after("keydown Up", lambda now: now.state == "locomotion" and now.position[0] > 1)
        after("keydown Up", lambda now: now.state == "grind" and 11 < now.speed < 12)
        after("keydown Shift_L", lambda now: now.speed > 15)
        after("key space", lambda now: now.state == "jump" and now.position[2] > 1.5)
        after("keyup Shift_L keyup Up", lambda now: now.state == "grind" and now.speed < 6.1)
        # The last page, and on it the first slider, Stand's speed, to its middle.
        turn_page("mousemove 1220 95 click 1")
        after("mousemove 1136 158 click 1", lambda now: game.config.grind.stand_speed == 12.5)
        after("mousemove 1030 346 click 1", lambda now: game.config.grind.keep_entry_speed)
        turn_page("key p")
        after("mousemove 1136 158 click 1", lambda now: game.config.gait.run_speed == 15)
        after("mousemove 600 300", lambda now: abs(now.speed - 12.5) < 0.01)
        after("key Return", lambda now: said)
        after("key r", lambda now: now.time == 0)
        after("keydown Shift_L keydown w", lambda now: now.state == "grind" and now.speed > 15)
        assert dinosaur_is_on_screen(xvfb)  # and is no wireframe
        after("keyup w keyup Shift_L key r", lambda now: now.time == 0)
        after("keydown d", lambda now: now.yaw < -0.5)
        after("keyup d key r", lambda now: now.time == 0)
        after("keydown Left", lambda now: now.yaw > 0.5 and now.tilt < -0.1)
        # From overhead, left is world -x whichever way the body faces.
        after("key 2", lambda now: math.cos(now.yaw) < -1 + 1e-9 and now.speed > 11)
        with pytest.raises(WindowClosedError):
            after("keyup Left key Escape", lambda now: False)
    assert railgrind.Config.load(file) == railgrind.Config(
        gait={"run_speed": 15}, grind={"speeds": (12.5, 12, 16), "keep_entry_speed": True}
    )


def test_the_window_shows_a_rival_in_its_colour_and_in_the_standings(xvfb):  # noqa: F811
    def red_pixels(rows, columns):
        red, green, blue = np.array(ImageGrab.grab(xdisplay=xvfb), int)[rows, columns].T
        return ((red > 150) & (red > 2.5 * green) & (green > blue)).sum()

    with closing(gym.make("railgrind/Race-v0", rivals=1).unwrapped) as env:
        beside = [{"position": (1, -2, 0.5)}]
        env.reset(seed=0, options={"position": (0, 0, 0.5), "yaw": 0, "rivals": beside})
        open_ground = railgrind.Course()
        shot = Reel(open_ground, [env.telemetry()], env.config, rivals=[env.rivals()]).at(0.0)
    scenery = build_scenery(open_ground)
    with closing(Window(WindowOptions())) as window:
        until(
            lambda: red_pixels(np.s_[200:], np.s_[700:]) > 2000, lambda: window.show(scenery, shot)
        )
        until(lambda: red_pixels(np.s_[:160], np.s_[:350]) > 10, lambda: window.show(scenery, shot))


def test_the_ghost_shows_only_clear_of_the_player_and_a_users_body_shows(xvfb):  # noqa: F811
    with closing(gym.make("railgrind/Sandbox-v0")) as env:
        env.reset()
        shot = Reel(railgrind.Course(), [env.unwrapped.telemetry()], railgrind.Config()).at(0.0)
    scenery = build_scenery(railgrind.Course())
    with closing(Window(WindowOptions())) as window:

        def screen(shot, ghost_ahead=None):
            ghost = ghost_ahead and shot._replace(position=np.add(shot.position, ghost_ahead))
            for _ in range(3):
                window.show(scenery, shot, ghost)
            return np.array(ImageGrab.grab(xdisplay=xvfb))[80:-80]

        until(lambda: dinosaur_is_on_screen(xvfb), lambda: screen(shot))
        alone = screen(shot)
        assert np.array_equal(screen(shot, (0, 0, 0)), alone)
        assert np.array_equal(screen(shot, (-1.5, 0, 0)), alone)
        assert (screen(shot, (0, 2, 0)) != alone).any(axis=2).sum() > 2000
        ball = Shape(pybullet.GEOM_SPHERE, (0.5, 0, 0))
        prop = Prop(ball, (1, 0, 0, 1), np.array([1, 2, 0.5]), np.array([0, 0, 0, 1.0]))
        red, green, _ = screen(shot._replace(props=(prop,))).T
        assert ((red > 130) & (green < 30)).sum() > 2000
        assert np.array_equal(screen(shot), alone)
