"""Playing a level by search: its runs replay, and it tells what a play-tester would."""

import json
from contextlib import closing
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import pytest
from checking import STEPS, review
from oracles import limits
from oracles.limits import SETTINGS, box

import railgrind
from railgrind import Config, Course
from railgrind.agents.evaluation.protocol import reference_times
from railgrind.agents.search import archive
from railgrind.agents.search import playtest as playtesting
from railgrind.agents.search.search import Search
from railgrind.cli.main import main
from railgrind.common.errors import InputError

START = {"position": (0, 0, 0.5)}


def at(*position, **keys):
    return {"position": position, **keys}


def replay(course, actions, config=None):
    """The positions, as a user would get them."""
    made = gym.make("railgrind/Sandbox-v0", course=course, config=config)
    with railgrind.ServerValidation(made) as env:
        env.reset(seed=0)
        positions = [env.unwrapped.telemetry().position]
        for action in np.array(actions, np.float32):
            assert env.step(action)[4]["violations"] == 0
            positions.append(env.unwrapped.telemetry().position)
    return np.array(positions)


def assert_finishes(course, run, config=None):
    positions = replay(course, run.actions, config)
    np.testing.assert_array_equal(positions, run.positions)
    assert np.linalg.norm(positions[-1] - course.finish.position) <= course.finish.radius


@pytest.fixture
def check(capsys, tmp_path):
    def check(course, *options):
        course.save(tmp_path / "level.toml")
        with pytest.raises(SystemExit) as stop:
            main(["check", str(tmp_path / "level.toml"), "--steps", str(STEPS), *options])
        return stop.value.code, capsys.readouterr().out

    return check


@pytest.mark.parametrize("seed", range(3))
def test_a_maze_is_proved_from_its_course_alone_about_as_quickly_as_is_known(seed):
    with closing(gym.make("railgrind/RailMaze-v0", split="test")) as env:
        env.reset(seed=seed)
        course = env.unwrapped.course
    run = railgrind.playtest(course, steps=300_000).run
    assert_finishes(course, run)
    assert run.time < 1.15 * reference_times("railgrind/RailMaze-v0")[seed]


@pytest.mark.parametrize("name", ["avian", "dungeon", "playground", "undulating"])
def test_a_real_level_is_proved(real_data, name):
    course = Course.load(real_data / "levels" / name / "course.toml")
    assert_finishes(course, railgrind.playtest(course, steps=STEPS).run)


@pytest.mark.parametrize("name", SETTINGS)
def test_what_is_just_possible_is_proved_and_what_is_not_has_its_cause_named(name):
    config, causes = SETTINGS[name], {"ledge": "wall", "door": "opening"}
    for obstacle, (inside, outside) in limits.pairs(config).items():
        assert_finishes(inside, railgrind.playtest(inside, config, 300_000).run, config)
        problem, *_ = review(outside, config, 50_000).problems
        assert problem.kind == "finish"
        assert f" {causes.get(obstacle, obstacle)}" in problem.message
        assert problem.position[0] == pytest.approx(limits.EDGE, abs=3)


def test_a_ceiling_bars_a_jump_that_is_otherwise_easy():
    level = limits.gap(10, Config())
    roof = box((-9, 90), (-30, 30), (1.1, 2))
    roofed = Course(**dict(level) | {"platforms": [*level.platforms, roof]})
    assert review(level).problems == []
    assert "under a ceiling that leaves 0.1 m" in review(roofed).problems[0].message


def test_posts_are_skimmed_at_a_sprint():
    posts = [box((7.1 + 4 * k, 7.4 + 4 * k), (0.1, 0.4), (-1, 0)) for k in range(9)]
    decks = [box((-10, 3), (-3, 3), (-1, 0)), box((43, 48), (-3, 3), (-1, 0))]
    level = Course(ground=False, start=START, platforms=decks + posts, finish=at(45, 0, 0.5))
    assert_finishes(level, railgrind.playtest(level).run)


def test_watch_shows_the_run_where_no_policy_fits(tmp_path, capsys):
    def watch(width):
        limits.gap(width, Config()).save(level := tmp_path / "level.toml")
        options = ["--video", tmp_path / "run.gif", "--size", "64x64", "--seconds", 0.2]
        with pytest.raises(SystemExit) as stop:
            main(["watch", "--course", *map(str, [level, *options])])
        return stop.value.code, capsys.readouterr().err

    assert watch(10)[0] == 0
    assert (tmp_path / "run.gif").stat().st_size > 0
    with patch.object(playtesting, "STEPS", 20_000):
        status, message = watch(30)
    assert (status, "railgrind check says why" in message) == (2, True)


def test_a_jump_needs_its_run_up():
    def leap(run_up):
        decks = [box((-run_up, 1), (-1, 1), (-1, 0)), box((15, 21), (-3, 3), (-1, 0))]
        return Course(ground=False, start=START, platforms=decks, finish=at(18, 0, 0.5))

    assert review(leap(18)).problems == []  # the run has to back away first
    assert "a gap of 1" in review(leap(1)).problems[0].message


def test_neither_a_rail_nor_a_flight_takes_a_run_through_a_wall():
    rails = [[(4, 0, 0.2), (30, 0, 0.2)], [(40, 0, 0.2), (70, 0, 0.2)]]
    decks = [box((-9, 5), (-3, 3), (-1, 0)), box((69, 80), (-3, 3), (-1, 0))]
    keys = {"ground": False, "start": START, "finish": at(75, 0, 0.5)}
    (problem,) = review(
        Course(rails=rails, platforms=[*decks, box((34, 36), (-60, 60), (-20, 40))], **keys)
    ).problems
    assert "on rails[0]" in problem.message
    assert "a wall, platforms[2] on the way to rails[1]" in problem.message
    for drawn in (rails[::-1], [rail[::-1] for rail in rails]):
        assert review(Course(rails=drawn, platforms=decks, **keys)).problems == []


def test_a_pit_is_a_trap_unless_a_jump_gets_out_or_it_has_no_bottom():
    def traps(depth):
        sides = [((-9, 10), (-9, 9)), ((14, 30), (-9, 9)), ((10, 14), (-9, 2)), ((10, 14), (6, 9))]
        decks = [box(x, y, (-9, 0)) for x, y in sides]
        decks += [box((10, 14), (2, 6), (-9, -depth))] if depth else []
        level = Course(ground=False, start=START, platforms=decks, finish=at(25, 0, 0.5))
        return railgrind.playtest(level).traps

    (trap,) = traps(4)
    assert trap.position == pytest.approx((12, 4, -3.5), abs=1)
    assert traps(0.8) == traps(None) == []


def test_a_funnel_with_nothing_level_in_it_is_a_trap_too():
    rim = [(10, -3, 0), (16, -3, 0), (16, 3, 0), (10, 3, 0)]
    funnel = {"vertices": [*rim, (13, 0, -9)], "faces": [(k, (k + 1) % 4, 4) for k in range(4)]}
    decks = [box((-5, 10), (-3, 3), (-1, 0)), box((16, 30), (-3, 3), (-1, 0))]
    keys = {"ground": False, "start": START, "finish": at(25, 0, 0.5)}
    (trap,) = railgrind.playtest(Course(platforms=decks, meshes=[funnel], **keys)).traps
    assert trap.position == pytest.approx((13, 0, -7.5), abs=1)


def test_rails_and_ground_out_of_reach_are_told_of_and_fail_nothing(check):
    rails = [[(5, 10, 6), (30, 10, 6)], [(5, -10, 0.3), (30, -10, 0.3)]]
    towers = [box((-15, -9), (-3, 3), (0, 9)), box((-15, -9), (9, 15), (0, 1))]
    level = Course(start=START, finish=at(20, 0, 0.5), rails=rails, platforms=towers)
    status, out = check(level, "--json", "--steps", "3000000")
    report = json.loads(out)
    rail, tower = report["unreached"]
    assert (status, report["problems"], report["traps"], rail["rail"]) == (0, [], [], 0)
    assert tower["position"] == pytest.approx([-12, 0, 9.5], abs=1)
    assert tower["area"] == pytest.approx(36, abs=15)
    assert np.linalg.norm(replay(level, report["run"]["actions"])[-1] - (20, 0, 0.5)) <= 2
    # From rest at 7 m/s², 18 m take 2.27 s.
    assert report["run"]["time"] == pytest.approx(2.3, abs=0.1)


@pytest.mark.parametrize("steps", [1, STEPS])
def test_a_small_level_with_no_goal_has_no_problem(steps):
    pad = Course(ground=False, start=START, platforms=[box((-1, 1), (-1, 1), (-1, 0))])
    assert review(pad, steps=steps).problems == []


def test_a_start_in_the_air_makes_no_trap_and_reaches_nothing_by_itself():
    tower = box((7, 11), (-2, 2), (0, 11))
    found = railgrind.playtest(Course(start=at(0, 0, 12), platforms=[tower]), steps=3_000_000)
    assert found.traps == []
    assert [area.position[2] for area in found.unreached] == [11.5]


def test_the_end_of_the_last_rail_counts_only_by_riding_it():
    rail = {"points": [(5, 0, 0.2), (15, 10, 0.2), (5, 20, 0.2)]}
    assert review(Course(start=START, rails=[rail])).problems == []
    unridden = Course(start=START, rails=[rail | {"automatic": False}])
    assert [each.kind for each in review(unridden).problems] == ["rail_not_automatic", "gap"]


def test_a_seed_gives_the_same_report(check):
    level = limits.ledge(1.2, Config())
    first, again, other = (check(level, "--json", "--seed", seed) for seed in "112")
    assert first == again != other


def test_a_failure_says_how_much_was_searched_and_how_to_search_more(check):
    status, out = check(limits.gap(30, Config()))
    assert status == 1
    assert "no run reached the finish. The nearest came within 5" in out
    assert f"steps were searched; to search longer, give --steps {4 * STEPS}" in out


def test_ctrl_c_gives_what_was_found(check, monkeypatch):
    play_round = Search.play_round

    def until_a_run(search):
        if search.run:
            raise KeyboardInterrupt
        play_round(search)

    monkeypatch.setattr(Search, "play_round", until_a_run)
    status, out = check(limits.gap(5, Config()))
    assert (status, "time to beat" in out, "interrupted" in out) == (130, True, True)


def test_a_full_archive_makes_room(monkeypatch):
    monkeypatch.setattr(archive, "_MOST_STEPS", 20_000)
    monkeypatch.setattr(archive, "_MOST_CELLS", 1)
    angles = np.arange(60) * np.pi / 30
    course = Course(circuit=200 * np.column_stack([np.cos(angles), np.sin(angles)]))
    with closing(Search(course, Config(), 0, lambda _: None)) as search:
        search.graph.lead_to(search.graph.goals, at_any_cost=True)
        search.aim(haste=0.4, straying=0.6)
        while search.run is None and search.steps < 300_000:
            search.play_round()
    assert search.steps > len(search.archive.steps)
    assert search.archive.counts["eviction"][0] > 0
    np.testing.assert_array_equal(replay(course, search.run.actions), search.run.positions)


@pytest.mark.parametrize("wrong", [{"steps": 0}, {"seed": -1}, {"course": ["coaster"] * 2}])
def test_bad_arguments_are_refused(wrong):
    with pytest.raises(InputError):
        railgrind.playtest(**{"course": "coaster"} | wrong)
