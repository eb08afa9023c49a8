"""`watch`, `play` and `plot`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import imageio_ffmpeg
import numpy as np
import pytest
from displays import xvfb  # noqa: F401
from PIL import Image, ImageSequence

import railgrind
from railgrind import scripted_policy
from railgrind.agents.evaluation.episodes import EpisodeSet
from railgrind.agents.evaluation.recording import record_lap
from railgrind.agents.evaluation.turning_circles import measure_circles
from railgrind.cli.main import main
from railgrind.cli.play.sliders import changes, sliders_for, tuned
from railgrind.viewer.plots.lap import lap_figure

RING = [(14 * np.cos(angle), 14 * np.sin(angle)) for angle in np.arange(12) * np.pi / 6]
SHORT_RAIL = {"points": [(0, 0, 5), (9, 0, 5)]}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DISPLAY", raising=False)
    railgrind.Course(circuit={"points": RING, "width": 5}).save("ring.toml")
    railgrind.Course(ground=False, rails=[SHORT_RAIL]).save("rail.toml")
    return tmp_path


def run(words):
    with pytest.raises(SystemExit) as stopped:
        main(words.split())
    return stopped.value.code


def scripted_lap(task, course, driver=None):
    env_id = f"railgrind/{task}-v0"
    episodes = EpisodeSet(env_id, {"course": [course]}, "strict", 1)
    return record_lap(episodes, driver or scripted_policy(env_id), 0)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("watch", "--video"),
        ("play", "no display"),
        ("watch --video lap.avi", ".mp4 or .gif"),
        ("watch --video ring.toml/lap.gif --course rail.toml", "cannot be written"),
        ("watch --video lap.mp4 --seconds 0", "--seconds"),
        ("watch --video lap.mp4 --seconds nan", "--seconds"),
        ("watch --video lap.mp4 --camera free", "--camera free"),
        ("watch --size 1280x720", "--video"),
        ("watch --video lap.mp4 --size 720p", "1280x720"),
        ("watch --video lap.mp4 --size 641x360", "even"),
        ("watch --video lap.gif --size 64000x360", "64 to 3840"),
        ("play --avatar lost.urdf", "lost.urdf: cannot be read"),
        ("watch nowhere", "no such run"),
        ("watch Cornering --course rail.toml", "has no circuit"),
        ("plot --out lap.doc", ".png"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_no_file(words, cause, capfd, folder):
    assert run(words) == 2
    out, err = capfd.readouterr()
    assert out == ""
    assert cause in err
    assert sorted(path.name for path in folder.iterdir()) == ["rail.toml", "ring.toml"]


def test_an_mp4_lasts_the_seconds_asked_for_and_shows_the_optimal_line():
    assert run("watch --course ring.toml --video lap.mp4 --seconds 0.5 --camera overhead") == 0
    facts, *frames = imageio_ffmpeg.read_frames("lap.mp4")
    assert (facts["duration"], len(frames)) == (0.5, 15)
    red, green, blue = np.frombuffer(frames[-1], np.uint8).reshape(360, 640, 3)[90:].T
    assert ((red < 120) & (green > 180) & (blue > 210)).sum() > 200


def test_a_video_has_the_size_asked_for(caplog):
    assert run("watch HillRace --video lap.mp4 --seconds 0.1 --size 96x128") == 0
    assert next(imageio_ffmpeg.read_frames("lap.mp4"))["size"] == (96, 128)
    assert "heights" not in caplog.text  # a hilly course has no optimal line, which is no fault
    record = partial(
        railgrind.record, scripted_policy("RailGrind"), "RailGrind", course="rail.toml"
    )
    record("lap.gif", size=(101, 65))
    with Image.open("lap.gif") as gif:
        assert gif.size == (101, 65)
    for name, size, cause in (("lap.png", (96, 96), "only a video"), ("a.gif", "96x96", "width")):
        with pytest.raises(ValueError, match=cause):
            record(name, size=size)


def test_a_gif_lasts_as_long_as_the_lap():
    policy = railgrind.load_policy("railgrind/RailGrind-v0")
    lap = scripted_lap("RailGrind", "rail.toml", policy)
    assert run("watch --course rail.toml --video lap.gif") == 0
    with Image.open("lap.gif") as gif:
        milliseconds = sum(frame.info["duration"] for frame in ImageSequence.Iterator(gif))
    assert milliseconds / 1000 == pytest.approx(lap.time, abs=0.02)


def test_watch_goes_on_to_the_next_lap_and_stops_in_time(xvfb, capfd):  # noqa: F811
    assert run("watch --course rail.toml --seconds 1.7") == 0
    lines = capfd.readouterr().out.splitlines()
    assert lines
    assert all(line.startswith("The agent ") for line in lines)


def test_plot_saves_a_picture_and_telemetry_that_adds_up():
    assert run("plot --course ring.toml --csv lap.csv") == 0
    with Image.open("lap.png") as picture:
        assert np.std(picture) > 10
    table = np.genfromtxt("lap.csv", delimiter=",", names=True)
    assert np.diff(table["time"]) == pytest.approx(1 / 15)
    assert table["turn_rate"].sum() / 15 == pytest.approx(np.ptp(np.unwrap(table["yaw"])), abs=0.4)
    assert (np.abs(table["turn_rate"]) <= table["turn_cap"] * 1.01).all()


def test_the_map_marks_rails_jumps_and_wall_hits():
    def marks(lap):
        figure = lap_figure(lap, lap.optimum(), measure_circles(lap.config))
        (above,) = (axes for axes in figure.axes if axes.get_title() == "From above")
        return {each.get_label(): len(each.get_offsets()) for each in above.collections}

    jumps = marks(scripted_lap("RailGrind", "rail_park"))
    assert "rail" in jumps
    assert jumps["jump"] == 5
    assert "wall hit" not in jumps
    crash = scripted_lap("Cornering", "ring.toml", lambda _: [[0, 1, -1]])
    assert marks(crash)["wall hit"] == crash.moments[-1].wall_hits > 0


def map_of(lap):
    figure = lap_figure(lap, None, ([], []))
    figure.draw_without_rendering()
    return next(axes for axes in figure.axes if axes.get_title() == "From above")


@pytest.mark.parametrize("way", [(1, 0), (0, 1)])
def test_a_long_course_gets_the_width_of_the_picture_and_is_not_mirrored(way):
    lap = scripted_lap("RailGrind", "rail.toml")
    rails = [[(0, 0, 5), (*np.multiply(way, 900), 5)]]
    above = map_of(replace(lap, course=railgrind.Course(rails=rails)))
    start, end = above.transData.transform(above.collections[0].get_segments()[0][[0, -1]])
    assert end[0] - start[0] > 1000  # of 1400 pixels
    assert above.get_ylabel() == ("x (m)" if way[1] else "y (m)")
    assert above.yaxis_inverted() == way[1]


def test_a_race_is_plotted_with_each_rivals_line_and_gain():
    episodes = EpisodeSet("railgrind/Race-v0", {"course": ["ring.toml"], "rivals": 2}, "strict", 1)
    lap = record_lap(episodes, scripted_policy("railgrind/Race-v0"), 0)
    above = map_of(lap)
    lines = {line.get_label(): line.get_xydata() for line in above.lines}
    (gains,) = (axes for axes in above.figure.figure.axes if "gain" in axes.get_title())
    for seat, name in enumerate(["red rival", "blue rival"]):
        rival = lap.rivals[40][seat]
        assert lines[name][40] == pytest.approx(rival.position[:2])
        gain = rival.progress - lap.moments[40].progress
        assert gains.lines[seat].get_xydata()[40] == pytest.approx((rival.time, gain))


@pytest.mark.parametrize(("base_rate", "decay"), [(4, 0.286), (2.5, 0.6), (6, 0)])
def test_measured_circles_lie_on_the_formula(base_rate, decay):
    config = railgrind.Config(turning={"base_rate": base_rate, "speed_decay": decay})
    speeds, radii = measure_circles(config)
    assert np.ptp(speeds) > 10
    assert radii == pytest.approx(speeds * (1 + decay * speeds) / base_rate, rel=0.01)


def test_sliders_start_at_any_settings_and_change_only_what_moved():
    config = railgrind.Config(turning={"base_rate": 30}, grind={"stand_index": 2, "fast_index": 1})
    sliders = sliders_for(config)
    assert all(each.low <= each.start <= each.high for each in sliders)
    assert tuned(config, {each.name: each.start for each in sliders}) == config
    assert changes(config, tuned(config, {"grind.stand_speed": 3})) == [
        "grind.speeds = [6.0, 3.0, 16.0]"
    ]


@pytest.mark.parametrize(
    "tables",
    [
        {},
        {"physics": {"gravity": 54.9}, "jump": {"speed": 14}, "gait": {"run_speed": 33.6}},
        {"physics": {"gravity": 1.62}, "gait": {"run_speed": 1.2, "acceleration": 300}},
    ],
)
def test_sliders_have_room_on_both_sides_and_ends_that_can_be_set(tables):
    jump = tables.get("jump", {}) | {"air_acceleration": 7}  # at 0 it has no room below
    config = railgrind.Config(**tables | {"jump": jump})
    for slider in sliders_for(config):
        assert slider.choices or 0.1 <= slider.start / slider.high <= 0.8
        assert tuned(config, {slider.name: slider.high}) != config
        if slider.name != "grind.max_speed":  # which must stay above grind.min_speed
            assert slider.choices or tuned(config, {slider.name: slider.low}) != config


def test_changes_are_printed_as_a_settings_file_takes_them():
    moved = {"tilt.model": 1, "grind.keep_entry_speed": 1, "gait.acceleration": np.inf}
    config = tuned(railgrind.Config(), moved | {"gait.sprint_speed": 20, "physics.gravity": 20})
    Path("changes.toml").write_text("\n".join(changes(railgrind.Config(), config)))
    assert railgrind.Config.load("changes.toml") == config
    assert (config.tilt.model, config.grind.keep_entry_speed) == ("banking", True)
    assert config.grind.speeds == railgrind.Config().grind.speeds
    assert tuned(config, {each.name: each.start for each in sliders_for(config)}) == config
