"""Race-v0 and its PettingZoo face."""

import copy
import math
import pickle
import sys
from itertools import combinations

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test
from rig import FULL_THROTTLE, GRIND_RACE, RACE, ring, stadium, variant

import railgrind

WIDE = {"circuit": {"points": stadium(), "width": 20}}
RING = {"circuit": {"points": ring(12)[:, :2], "width": 5}}
SCRIPTED = railgrind.scripted_policy(RACE)
cloudpickle.register_pickle_by_value(sys.modules[__name__])  # workers cannot import it


def parked(seen):
    return np.tile((0, -1, -1), (len(seen), 1))


def rammer(seen):
    """Follows the track, and leans toward the nearest rival."""
    actions = SCRIPTED(seen)
    actions[..., 0] += 0.3 * np.sign(seen[..., 52]) * (seen[..., 0] > 0.4)
    actions[..., 1] += 0.3
    return actions


def among(*places, **keywords):
    """The env and its first observation, with the agent at x = 20 and rivals that stand still."""
    env = gym.make(RACE, course=WIDE, rivals=len(places), opponent=parked, **keywords).unwrapped
    rivals = [{"position": (20 + x, y, 0.5), "yaw": 0} for x, y in places]
    return env, env.reset(options={"position": (20, 0, 0.5), "yaw": 0, "rivals": rivals})[0]


def run_race(env, policy, observations, steps=5000):
    """The total reward and last info of each racer."""
    totals, infos = dict.fromkeys(env.agents, 0.0), {}
    while env.agents and (steps := steps - 1) >= 0:
        actions = policy(np.array([observations[name] for name in env.agents]))
        observations, rewards, _, _, latest = env.step(dict(zip(env.agents, actions, strict=True)))
        totals |= {name: totals[name] + reward for name, reward in rewards.items()}
        infos |= latest
    return totals, infos


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("keywords", [{}, {"racers": 2, "controls": "discrete", "rules": None}])
def test_pettingzoos_own_tests_pass(keywords):
    parallel_api_test(railgrind.parallel_env(course=RING, **keywords), num_cycles=1000)
    parallel_seed_test(lambda: railgrind.parallel_env(**keywords), num_cycles=50)


@pytest.mark.parametrize("racers", [2, 5, 8])
def test_the_grid_is_staggered_clear_and_drawn_by_the_seed(racers):
    env, slots = railgrind.parallel_env(racers), set()
    for seed in range(12):
        env.reset(seed=seed)
        field = [env.telemetry(name) for name in env.agents]
        assert sorted(each.place for each in field) == list(range(1, racers + 1))
        assert min(math.dist(a.position, b.position) for a, b in combinations(field, 2)) > 1.2
        env.step(dict.fromkeys(env.agents, (0, -1, -1)))
        assert not any(env.telemetry(name).wall_hits for name in env.agents)
        slots.add(field[0].place)
    assert len(slots) > 1
    env.reset(options={"slot": racers - 1})
    assert env.telemetry("racer_0").place == racers


def test_all_finish_at_one_line_and_are_paid_for_places_and_contacts():
    env = railgrind.parallel_env(4, course=RING)
    observations, _ = env.reset(seed=1)
    first_places = {name: env.telemetry(name).place for name in env.agents}
    totals, infos = run_race(env, rammer, observations)
    by_time = sorted(infos, key=lambda name: infos[name]["time"])
    assert [infos[name]["place"] for name in by_time] == [1, 2, 3, 4]
    assert sum(info["contacts"] for info in infos.values()) > 0
    for name, info in infos.items():
        terms = info["reward_terms"]
        assert info["outcome"] == "finished"
        assert env.telemetry(name).position[1] == pytest.approx(0.15, abs=0.16)
        assert terms["place"] == first_places[name] - info["place"]
        assert terms["contact"] == pytest.approx(-0.1 * info["contacts"])
        assert sum(terms.values()) == pytest.approx(totals[name])


def test_a_racer_sees_grind_races_elements_and_then_its_nearest_rivals():
    env, seen = among((30, 0), (-6, 0), (4, 3))
    solo = gym.make(GRIND_RACE, course=WIDE).unwrapped
    alone = solo.reset(options={"position": (20, 0, 0.5), "yaw": 0})[0]
    assert env.observation_names[:50] == solo.observation_names
    assert np.delete(seen[:50], 5) == pytest.approx(np.delete(alone, 5))  # but for `to_finish`
    nearest, second, third = seen[50:74].reshape(3, 8)
    assert nearest == pytest.approx([7 / 12, 1, 0.75, 0, 0, 0, 1, 0], abs=1e-3)
    assert second == pytest.approx([0.5, -1.5, 0, 0, 0, 0, -1.5, 0], abs=1e-3)
    assert not third.any()
    assert seen[74:] == pytest.approx([2 / 3, -1.5, 0], abs=1e-3)


def test_lidar_and_pixels_show_rivals_unless_a_wall_hides_them():
    env, seen = among((4, 0), (0, 2), (0, -12), observation="lidar")
    rays = dict(zip(env.observation_names, seen, strict=True))
    assert rays["rival_level_0"] == pytest.approx(4 / (4 + 3.5))
    assert rays["rival_level_90"] == pytest.approx(4 / (4 + 1.5))
    assert rays["rival_level_-90"] == rays["rival_level_180"] == 0
    red, _, blue = among((4, 2), observation="pixels")[1][:61].astype(int).transpose(2, 0, 1)
    rows, columns = np.nonzero((blue > 200) & (red < 80))
    assert (rows.mean(), columns.mean()) == pytest.approx((34.2, 18.2), abs=1)
    assert len(rows) > 30


@pytest.mark.usefixtures("spare_workers")
def test_a_race_is_the_same_alone_in_a_batch_in_workers_and_in_pettingzoo():
    keywords, runs = {"levels": 3, "opponent": rammer}, []
    for count, workers, first in ((1, 1, 17), (18, 1, 0), (3, 2, 15)):
        envs = gym.make_vec(RACE, count, workers=workers, **keywords)
        seen = [envs.reset(seed=first)[0]]
        for _ in range(150):
            seen.append(envs.step(rammer(seen[-1]))[0])
        runs.append((np.array(seen)[:, -1].tobytes(), envs.unwrapped.rivals_of(-1)))
        envs.close()
    assert runs[0] == runs[1] == runs[2]
    assert sum(rival.contacts for rival in runs[0][1]) > 5
    env = railgrind.parallel_env(levels=3)
    run_race(env, rammer, env.reset(seed=17)[0], 150)
    assert tuple(map(env.telemetry, env.possible_agents[1:])) == runs[0][1]


def test_a_snapshot_and_a_copy_restore_a_whole_race():
    env = railgrind.parallel_env(4, course=RING)
    observations, _ = env.reset(seed=1)
    while len(env.agents) == 4:
        observations = env.step({name: rammer(observations[name]) for name in env.agents})[0]
    snapshot, twin, racing = env.snapshot(), pickle.loads(pickle.dumps(env)), list(env.agents)
    totals, infos = run_race(env, rammer, observations)
    assert run_race(twin, rammer, observations)[0] == pytest.approx(totals, abs=1e-5)
    restored = env.restore(snapshot)
    assert env.agents == racing == list(restored) != []
    again, later = run_race(env, rammer, restored)
    assert again == pytest.approx(totals, abs=1e-5)
    assert [later[name]["place"] for name in racing] == [infos[name]["place"] for name in racing]


def test_the_server_judges_each_racer_by_itself():
    env = railgrind.parallel_env(3, cheat={"racer_1": "acceleration"}, max_violations=30)
    infos = run_race(env, SCRIPTED, env.reset(seed=0)[0], 40)[1]
    assert env.agents == ["racer_0", "racer_2"]
    assert (infos["racer_1"]["outcome"], infos["racer_1"]["place"]) == ("kicked", 3)
    env = railgrind.ServerValidation(gym.make(RACE, cheat=[None, None, "acceleration", None]))
    env.reset(seed=0)
    assert env.step(FULL_THROTTLE)[-1]["violations"] == 0
    assert [bool(rival.corrections) for rival in env.unwrapped.rivals()] == [False, True, False]


def test_a_saved_opponent_sees_and_acts_as_it_was_trained_whatever_the_agent_does():
    def rivals_after_two_seconds(action, **keywords):
        env = gym.make(RACE, opponent="GrindRace", **keywords)
        env.reset(seed=0, options={"slot": 3})
        for _ in range(120 // keywords.get("action_repeat", 4)):
            env.step(action)
        return [rival.position for rival in env.unwrapped.rivals()]

    usual = rivals_after_two_seconds((0, -1, -1))
    others = {"controls": "discrete", "observation": "lidar", "action_repeat": 6, "latency": 2}
    assert rivals_after_two_seconds(2, **others) == usual
    assert math.dist(usual[0], (0, 0, 0)) > 5


@pytest.mark.usefixtures("spare_workers")
def test_each_rival_draws_from_a_list_of_opponents_which_can_be_changed():
    envs = gym.make_vec(RACE, 4, workers=2, opponent=[parked, SCRIPTED]).unwrapped

    def moving():
        envs.reset(seed=0)
        envs.step([FULL_THROTTLE] * 4)
        return {rival.speed > 0.1 for env in (2, 3) for rival in envs.rivals_of(env)}

    assert moving() == {False, True}
    envs.set_opponent(lambda seen: parked(seen))
    assert moving() == {False}
    envs.close()


class Counting:
    """A recurrent agent that runs for its first five steps."""

    def predict(self, observation, state, episode_start, deterministic):
        assert (state is None) or not episode_start.any()
        steps = np.zeros(len(observation)) if state is None else state
        return np.where(steps[:, None] < 5, FULL_THROTTLE, (0, -1, -1)), steps + 1


def test_a_recurrent_opponent_keeps_its_state_through_a_copy_and_loses_it_at_a_reset():
    env = gym.make(RACE, course=WIDE, opponent=Counting()).unwrapped
    for _ in range(2):
        env.reset(seed=0)
        for _ in range(3):
            env.step(FULL_THROTTLE)
        for each in (copy.deepcopy(env), env):
            for _ in range(4):
                each.step(FULL_THROTTLE)
            assert [rival.speed for rival in each.rivals()] == pytest.approx([3 * 7 / 15] * 3)


class Weaving:
    """A recurrent agent that changes its state in place."""

    def predict(self, observation, state, episode_start, deterministic):
        state = state or {"steps": np.zeros(1)}
        state["steps"] += 1
        return [(math.sin(state["steps"][0]), 1, -1)], state


def rivals_places(env, steps):
    for _ in range(steps):
        env.step(FULL_THROTTLE)
    return np.array([rival.position for rival in env.rivals()])


def test_a_state_that_changes_in_place_comes_back_with_each_restore():
    env = gym.make(RACE, course=WIDE, opponent=Weaving()).unwrapped
    env.reset(seed=0)
    rivals_places(env, 5)
    snapshot, expected = env.snapshot(), rivals_places(env, 20)
    for _ in range(2):
        env.restore(snapshot)
        assert rivals_places(env, 20) == pytest.approx(expected, abs=1e-6)
    envs = gym.make_vec(RACE, 2, course=WIDE, opponent=Weaving()).unwrapped
    envs.restore(snapshot)
    for _ in range(20):
        envs.step([FULL_THROTTLE] * 2)
    for index in range(2):
        places = np.array([rival.position for rival in envs.rivals_of(index)])
        assert places == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("opponent", [Weaving(), Counting(), None])
def test_a_step_that_a_term_fails_is_undone_for_the_opponents_too(opponent):
    fault = [0.0]
    env_id = variant(RACE, railgrind.Reward("fragile", lambda s: s.speed * fault[0]))
    env, twin = (gym.make(env_id, course=WIDE, opponent=opponent).unwrapped for _ in range(2))
    for each in (env, twin):
        each.reset(seed=0)
        rivals_places(each, 3)
    fault[0] = math.nan
    with pytest.raises(ValueError, match="fragile"):
        env.step(FULL_THROTTLE)
    fault[0] = 0.0
    assert rivals_places(env, 20) == pytest.approx(rivals_places(twin, 20), abs=1e-6)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_of_a_new_pettingzoo_env_draw_their_own_courses(clone):
    def next_levels(env):
        return {clone(env).reset()[1]["racer_0"]["level"] for _ in range(4)}

    env = railgrind.parallel_env(2)
    assert len(next_levels(env)) == 4
    env.reset(seed=0)
    assert len(next_levels(env)) == 1


def test_users_terms_hold_for_every_racer():
    env_id = variant(
        RACE,
        railgrind.Observation("throttle", lambda s: s.action[:, 1], -1, 1),
        railgrind.Ending("led", lambda s: (s.place == 1) & (s.time > 0.1), "success"),
    )
    shown = []
    env = gym.make(env_id, opponent=lambda seen: shown.append(seen[:, -1]) or parked(seen))
    env.reset(seed=0, options={"slot": 3})
    assert [env.step(FULL_THROTTLE)[0][-1] for _ in range(3)] == [1, 1, 1]
    assert [each.tolist() for each in shown] == [[0, 0, 0], [-1, -1, -1], [-1, -1]]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: gym.make(RACE, rivals=8), "rivals must be a whole number from 1 to 7"),
        (lambda: gym.make(GRIND_RACE, opponent="Race"), "GrindRace is no race"),
        (lambda: gym.make(RACE, opponent="RailMaze"), "cannot run a lap"),
        (lambda: gym.make(RACE, opponent="nowhere"), "opponent: nowhere: no such run"),
        (lambda: gym.make(RACE, opponent=3), "opponent: an agent is a function"),
        (lambda: gym.make(RACE, cheat=["speed"]), "1 entries for 4 racers"),
        (lambda: gym.make(RACE).reset(options={"slot": 4}), "slot must be"),
        (lambda: gym.make(RACE, rivals=1).reset(options={"rivals": [{}, {}]}), "2 entries"),
        (lambda: railgrind.parallel_env(1), "racers must be a whole number from 2 to 8"),
        (lambda: railgrind.parallel_env(opponent="Race"), "you drive all"),
        (lambda: railgrind.parallel_env(cheat={"racer_4": "speed"}), "no racer 'racer_4'"),
    ],
)
def test_a_mistake_is_named(mistake, cause):
    with pytest.raises(ValueError, match=cause):
        mistake()


def test_a_wrong_action_is_named_and_changes_nothing():
    env = railgrind.parallel_env(2)
    env.reset(seed=0)
    for wrong, cause in (({}, "racer_1 is still"), ({"racer_1": (0, math.nan, 0)}, "racer_1")):
        with pytest.raises(ValueError, match=cause):
            env.step({"racer_0": FULL_THROTTLE} | wrong)
    assert env.telemetry("racer_0").time == 0
    env = gym.make(RACE, opponent=lambda seen: np.zeros(3))
    env.reset(seed=0)
    with pytest.raises(ValueError, match=r"opponent: an action must have shape \(3, 3\)"):
        env.step(FULL_THROTTLE)
