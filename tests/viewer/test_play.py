"""What `play` does with an agent. A scripted player stands in for the window."""

import cmath
import math
import re

import pytest
from rig import ring

import railgrind
from railgrind.agents.runs.run_config import read_layer, resolve
from railgrind.cli.main import main
from railgrind.cli.play.sliders import moved, sliders_for, tuned
from railgrind.common.files.units import METRES_IN
from railgrind.viewer.window import window
from railgrind.viewer.window.messages import Inputs
from railgrind.viewer.window.sliders import _value_at
from railgrind.viewer.window.window import WindowClosedError


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Plays on a ring, and gives the shot, ghost and notice of each frame."""
    railgrind.Course(circuit={"points": ring(14)[:, :2], "width": 5}).save(tmp_path / "ring.toml")

    def run(words, frames, player):
        shown = []

        class Player:
            def __init__(self, layout):
                self.close, run.layout = lambda: None, layout

            def show(self, scenery, shot, ghost, notice):
                if len(shown) == frames:
                    raise WindowClosedError
                shown.append((shot, ghost, notice))
                return player(len(shown), shot)

        monkeypatch.setattr(window, "Window", Player)
        with pytest.raises(SystemExit, match="0"):
            main(["play", *words.split(), "--course", str(tmp_path / "ring.toml")])
        return shown

    return run


def running_round(frame, shot):
    """Up is held, with the camera looking along the ring and a little into it."""
    x, y, _ = shot.position
    ahead = complex(x, y) * complex(14 - abs(complex(x, y)) - 0.3, 4)
    return Inputs(frozenset({"up"}), frozenset({"up"}), {}, cmath.phase(ahead))


def test_in_a_race_the_agent_drives_the_rivals_and_the_player_gets_a_place(play, capsys):
    shown = play("Race --rivals 2", 450, running_round)
    (first, ghost, _), (later, _, _) = shown[0], shown[60]
    assert (ghost, len(first.rivals), sorted(first.readout.standings)) == (None, 2, [0, 1, 2])
    assert min(rival.readout.speed for rival in later.rivals) > 5
    assert re.search(r"You finished in [\d.]+ s, in place \d of 3", capsys.readouterr().out)


def test_hill_races_ghost_follows_the_sliders(play):
    def slowing(frame, shot):
        if frame == 1:
            return Inputs(frozenset(), frozenset(), {"gait.acceleration": 4.0}, 0.0)
        return running_round(frame, shot) if frame > 12 else Inputs(frozenset(), frozenset(), {}, 0)

    usual, slowed = (play("HillRace", 43, player) for player in (running_round, slowing))
    assert slowed[11][2].startswith("With these settings the ghost finished in")
    assert usual[30][1].readout.speed == pytest.approx(7.0, abs=0.3)
    assert slowed[42][1].readout.speed == pytest.approx(4.0, abs=0.2)


def test_on_a_level_that_no_policy_fits_the_ghost_is_the_searched_run(
    play, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("railgrind.agents.search.playtest.STEPS", 20_000)
    railgrind.Course(finish={"position": (12, 0, 0.5)}).save(tmp_path / "ring.toml")
    ahead = Inputs(frozenset({"up"}), frozenset({"up"}), {}, 0.0)
    shown = play("", 70, lambda frame, shot: ahead)
    assert shown[30][1].position[0] > 2
    assert re.search(r"You finished in [\d.]+ s. The ghost finished in", capsys.readouterr().out)


def test_wasd_do_what_the_arrows_do(play):
    def end(*keys):
        inputs = Inputs(frozenset(keys), frozenset(keys), {}, 0.0)
        return tuple(play("Sandbox", 15, lambda frame, shot: inputs)[-1][0].position)

    ends = [end(arrow) for arrow in ("up", "left", "down", "right")]
    assert [end(letter) for letter in "wasd"] == ends
    assert len({*ends, end()}) == 5
    assert end("w", "up", "a") == end("up", "left")


GAME = """\
# Our game's numbers
units = "studs"
jump.speed = 50  # JumpPower

[gait]
run_speed = 16   # WalkSpeed

[grind]
speeds = [
    20,  # Stand
    40,
    55,
]

[train]
steps = 1_000_000

[ppo]
gamma = 0.9
"""


def moving(*changes):
    """Moves the sliders of each change in a frame of its own, and presses Enter."""
    return lambda frame, shot: Inputs(frozenset(), frozenset({"enter"}), changes[frame - 1], 0.0)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_saving_to_the_settings_file_changes_only_what_moved(play, tmp_path, newline):
    real, link = tmp_path / "game.toml", tmp_path / "link.toml"
    real.write_text(GAME, newline=newline)
    real.chmod(0o600)
    link.symlink_to(real)
    first = {"gait.run_speed": 24 * 0.28, "grind.fast_speed": 45 * 0.28}
    play(f"Sandbox --config {real} --save {link}", 3, moving({}, first, {"jump.speed": 60 * 0.28}))
    expected = GAME.replace("= 16", "= 24.0").replace("40,", "45.0,").replace("= 50", "= 60.0")
    assert real.read_bytes() == expected.replace("\n", newline).encode()
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o600)


@pytest.mark.parametrize(
    "text",
    [GAME, 'units = "cm"\njump = { speed = 500 }\ngait.run_speed = 700', "# nothing yet", ""],
)
def test_a_moved_setting_that_the_file_lacks_is_added_in_its_unit(play, tmp_path, text):
    file = tmp_path / "game.toml"
    file.write_text(text)
    before = resolve(read_layer(file))
    sliders = {"turning.speed_decay": 0.5, "jump.air_control": 0.25, "tilt.model": 1}
    sliders |= {"gait.acceleration": math.inf, "grind.stand_speed": 3, "physics.gravity": 14}
    sliders |= {"jump.air_acceleration": 12}
    play(f"Sandbox --config {file} --save {file}", 1, moving(sliders))
    after, wanted = resolve(read_layer(file)), tuned(before.config, sliders)
    assert (after.train, after.ppo) == (before.train, before.ppo)
    for _, _, old, new in moved(wanted, after.config):
        assert new == pytest.approx(old, rel=1e-10)


def test_sliders_speed_and_unsaved_changes_are_in_the_files_unit(play, tmp_path, capsys):
    (file := tmp_path / "game.toml").write_text(GAME)
    inputs = Inputs(frozenset(), frozenset(), {"gait.run_speed": 24 * 0.28}, 0.0)
    ((shot, _, _),) = play(f"Sandbox --config {file}", 1, lambda frame, shot: inputs)
    shown = {each.name: each.start / each.unit for each in play.layout.sliders}
    expected = {"gait.run_speed": 16, "grind.fast_speed": 40, "turning.base_rate": 4}
    assert {name: shown[name] for name in expected} == pytest.approx(expected)
    assert shot.readout._replace(speed=2.8).speed_text(play.layout.unit) == "10.0 studs/s"
    assert "gait.run_speed = 24.0" in capsys.readouterr().out


@pytest.mark.parametrize("unit", METRES_IN)
def test_in_any_unit_a_slider_takes_round_steps_and_its_far_end_can_be_set(unit):
    config = railgrind.Config()
    for slider in sliders_for(config, unit):
        if not slider.choices:
            assert slider.low <= slider.start <= slider.high
            middle = _value_at(slider, -0.4) / slider.unit
            assert middle == pytest.approx(float(f"{middle:.3g}"), rel=1e-9)
            assert tuned(config, {slider.name: _value_at(slider, 0.0)}) != config


def test_a_file_of_all_settings_is_saved_again_until_it_has_a_comment(play, tmp_path, capsys):
    file = tmp_path / "feel.toml"
    for speed in (4.0, 6.0):
        play(f"Sandbox --save {file}", 1, moving({"jump.speed": speed}))
        assert railgrind.Config.load(file) == railgrind.Config(jump={"speed": speed})
    file.write_text(f"# For the ice level\n{file.read_text()}")
    with pytest.raises(SystemExit, match="2"):
        main(["play", "Sandbox", "--save", str(file)])
    assert "--force" in capsys.readouterr().err
