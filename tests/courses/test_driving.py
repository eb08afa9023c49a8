"""Courses from files can be finished: the built-in ones, and other people's."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from checking import review

from railgrind import Config, Course, ServerValidation, scripted_policy
from railgrind.common.errors import InputError
from railgrind.courses.check.review import review as geometry_review

CIRCUITS = {  # m, along the points in the file
    "Norisring.csv": 2296,
    "Budapest.csv": 4377,
    "Monza.csv": 5790,
    "Shanghai.csv": 5445,
    "Suzuka.csv": 5803,
    "YasMarina_centerline.csv": 398.0,
    "Monza_raceline.csv": 439.2,
    "mount_panorama_bounds_3d.csv": 6250,
}


def finishers(task, courses):
    """Whether the scripted driver finishes each course, with all of them in one vector env."""
    env_id = f"railgrind/{task}-v0"
    envs, drive = gym.make_vec(env_id, len(courses), course=courses), scripted_policy(env_id)
    observations, _ = envs.reset(seed=0)
    for index, course in enumerate(courses):
        mask = np.arange(len(courses)) == index
        observations, _ = envs.reset(options={"course": course, "reset_mask": mask})
    results = {}
    while len(results) < len(courses):
        observations, _, terminated, truncated, infos = envs.step(drive(observations))
        for index in np.flatnonzero(terminated | truncated):
            results.setdefault(courses[index].name, bool(infos["is_success"][index]))
    envs.close()
    return results


def ridden(course, **settings):
    """The outcome of standing on the course's rails, and the metres gained."""
    with closing(gym.make("railgrind/RailGrind-v0", course=course, config=settings)) as env:
        env.reset(seed=0)
        while not any((step := env.step([0, -1, -1]))[2:4]):
            pass
        return step[4]["outcome"], env.unwrapped.telemetry().progress


def test_the_built_in_courses_can_be_finished():
    assert finishers("Cornering", [Course.load("hairpin")]) == {"hairpin": True}
    rides = [Course.load("rail_park"), Course.load("coaster")]
    assert finishers("RailGrind", rides) == {"rail_park": True, "coaster": True}


@pytest.mark.parametrize("name", ["coaster", "hairpin", "rail_park"])
def test_the_built_in_courses_are_sound_and_their_gaps_need_jumps(name):
    found = review(Course.load(name), steps=400_000)
    assert found.problems == []
    assert {gap.crossed_by for gap in found.gaps} <= {"jump"}


@pytest.mark.parametrize("radius", [0.5, 1.0])
@pytest.mark.parametrize("first_deg", [0, 90, 180, 270])
def test_a_small_upright_ring_is_finished_after_once_round(radius, first_deg):
    angles = np.radians(first_deg - np.arange(0, 360, 12))
    ring = radius * np.column_stack([np.cos(angles), 0 * angles, np.sin(angles)])
    course = Course(ground=False, rails=[{"points": ring, "closed": True}])
    assert ridden(course) == ("finished", pytest.approx(2 * np.pi * radius, abs=0.01))


def test_a_large_body_finishes_at_the_end_of_the_last_rail():
    course = Course(ground=False, rails=[[(0, 0, 0), (20, 0, 0)]])
    assert ridden(course, physics={"radius": 3}) == ("finished", pytest.approx(20, abs=0.01))


def test_the_coaster_has_a_loop():
    assert Course.load("coaster").rails[0].ups[:, 2].min() < -0.95


@pytest.mark.parametrize("task", ["Cornering", "RailGrind", "GrindRace"])
def test_a_saved_generated_course_replays_bit_for_bit(task, tmp_path):
    env_id = f"railgrind/{task}-v0"

    def rollout(**keywords):
        envs, drive = gym.make_vec(env_id, 1, **keywords), scripted_policy(env_id)
        seen = [envs.reset(seed=3)[0]]
        course = envs.course_of(0)
        for _ in range(100):
            seen.append(envs.step(drive(seen[-1]))[0])
        envs.close()
        return course, np.array(seen)

    course, generated = rollout()
    course.save(tmp_path / "saved.toml")
    np.testing.assert_array_equal(rollout(course=tmp_path / "saved.toml")[1], generated)


def test_each_real_circuit_has_its_length_and_is_lapped(real_data):
    courses = [Course.load(real_data / "circuits" / name) for name in CIRCUITS]
    lengths = [course.circuit.length for course in courses]
    assert lengths == pytest.approx(list(CIRCUITS.values()), rel=0.005)
    assert finishers("Cornering", courses) == {course.name: True for course in courses}
    assert not any(geometry_review(course, Config()).problems for course in courses)
    assert review(min(courses, key=lambda course: course.circuit.length)).problems == []


def test_each_real_rail_has_its_length_and_is_ridden_to_its_end(real_data):
    with pytest.raises(InputError, match=r"--scale 0\.01"):
        Course.load(real_data / "rails/YarlungTrack.csv")
    courses = [
        Course.load(real_data / "rails/YarlungTrack.csv", scale=0.01),
        Course.load(real_data / "rails/godot_racetrack_csg.tscn"),
    ]
    # Along the Béziers; straight lines between the Godot curve's 40 points come to 355.5 m.
    assert [course.rails[0].length for course in courses] == pytest.approx([4925, 366.5], rel=0.002)
    assert finishers("RailGrind", courses) == {course.name: True for course in courses}


def test_mount_panorama_is_lapped_over_its_hill(real_data, tmp_path):
    survey, course = real_data / "circuits/mount_panorama_bounds_3d.csv", tmp_path / "hill.toml"
    course.write_text(f"[circuit]\nfile = '{survey}'\nheights = true")
    env = ServerValidation(gym.make("railgrind/Cornering-v0", course=course))
    drive, (observation, info), heights = scripted_policy(env.spec.id), env.reset(seed=0), []
    while "outcome" not in info:
        observation, _, _, _, info = env.step(drive(observation))
        heights.append(env.unwrapped.telemetry().position[2])
    assert (info["outcome"], info["wall_hits"], info["episode_violations"]) == ("finished", 0, 0)
    assert np.ptp(heights) == pytest.approx(175, abs=2)
