"""What `play` does with an agent. A scripted player stands in for the window."""

import cmath
import re

import pytest
from rig import ring

import railgrind
from railgrind.cli.main import main
from railgrind.viewer import window
from railgrind.viewer.window import Inputs, WindowClosedError


@pytest.fixture
def play(tmp_path, monkeypatch):
    """Plays on a ring, and gives the shot, ghost and notice of each frame."""
    railgrind.Course(circuit={"points": ring(14)[:, :2], "width": 5}).save(tmp_path / "ring.toml")

    def run(words, frames, player):
        shown = []

        class Player:
            def __init__(self, layout):
                self.close = lambda: None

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
