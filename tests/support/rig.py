"""What the tests of the laws and the envs share: envs, inputs, shapes and Bullet's own state."""

import dataclasses
import math
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import pybullet
from scipy.spatial.transform import Rotation

import railgrind
from railgrind import scripted_policy
from railgrind.envs.registry import BUILT_IN

DT, GRAVITY = 1 / 60, 9.8
ENV_IDS = tuple(BUILT_IN)
TASKS = tuple(env_id for env_id, task in BUILT_IN.items() if task.rewards)
CORNERING, RAIL_GRIND = "railgrind/Cornering-v0", "railgrind/RailGrind-v0"
GRIND_RACE, SANDBOX = "railgrind/GrindRace-v0", "railgrind/Sandbox-v0"
RAIL_MAZE, HILL_RACE = "railgrind/RailMaze-v0", "railgrind/HillRace-v0"
RACE, PARKOUR = "railgrind/Race-v0", "railgrind/Parkour-v0"
FULL_THROTTLE = (0.0, 1.0, -1.0)


def variant(env_id, *terms, **fields):
    """The id of a built-in task with further terms, or other fields."""
    task = railgrind.get_task(env_id)
    for term in terms:
        name = f"{type(term).__name__.lower()}s"
        fields[name] = (*fields.get(name, getattr(task, name)), term)
    name = f"tests/Variant{len(gym.registry)}-v0"
    railgrind.register(name, dataclasses.replace(task, **fields))
    return name


def sandbox(course=None, controls="stick", action_repeat=1, **config):
    """A bare env in which a step is a tick. `course` holds the keywords of a `Course`."""
    course = railgrind.Course(**course or {})
    return gym.make(
        SANDBOX, course=course, controls=controls, action_repeat=action_repeat, config=config
    ).unwrapped


def started(env, **options):
    env.reset(seed=0, options=options)
    return env


def stick(direction=0.0, magnitude=1.0, sprint=False, jump=False):
    """The action for an input `direction` rad to the left of the camera."""
    right, forward = -magnitude * math.sin(direction), magnitude * math.cos(direction)
    return np.array([right, forward, 2.0 * sprint - 1, 2.0 * jump - 1])


NO_INPUT, JUMP = stick(magnitude=0), stick(magnitude=0, jump=True)


class Reading(NamedTuple):
    position: np.ndarray
    forward: np.ndarray
    up: np.ndarray
    velocity: np.ndarray
    spin: np.ndarray

    @property
    def yaw(self):
        return math.atan2(self.forward[1], self.forward[0])

    @property
    def speed(self):
        return math.hypot(*self.velocity[:2])


def bullet(env):
    """The body as PyBullet itself has it."""
    position, orientation = pybullet.getBasePositionAndOrientation(env.body_id, env.client_id)
    velocity, spin = pybullet.getBaseVelocity(env.body_id, env.client_id)
    forward, _, up = Rotation.from_quat(orientation).as_matrix().T
    return Reading(np.array(position), forward, up, np.array(velocity), np.array(spin))


def telemetry(env):
    return env.telemetry()


def run(env, action, steps, read=telemetry):
    """A reading after each step. `action` may be a function of the env."""
    readings = []
    for _ in range(steps):
        env.step(action(env) if callable(action) else action)
        readings.append(read(env))
    return readings


def run_until(env, action, done, most=2000):
    """Telemetry after each step, up to the first that satisfies `done`."""
    readings = []
    while not readings or not done(readings[-1]):
        assert len(readings) < most, "it never happened"
        readings += run(env, action, 1)
    return readings


def events_of(readings):
    return [name for reading in readings for name in reading.events]


def degrees_between(a, b):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), np.vecdot(a, b)))


def ring(radius, height=0.0, clockwise=False, count=48):
    """A level circle about the origin, from the +x axis."""
    angles = np.linspace(0, -math.tau if clockwise else math.tau, count, endpoint=False)
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles), [height] * count])


def vertical_loop(radius=5.0, drift=0.0, height=20.0):
    """Along +x: 10 m level, a loop from x = 0 that ends `drift` m to the left, 10 m level."""
    angles = np.linspace(0, math.tau, 61)
    aside = drift * (angles - np.sin(angles)) / math.tau
    loop = np.column_stack([radius * np.sin(angles), aside, radius * (1 - np.cos(angles))])
    before = [(x, 0, 0) for x in np.arange(-10, 0, 0.5)]
    after = [(x, drift, 0) for x in np.arange(0.5, 10.1, 0.5)]
    return np.vstack([before, loop, after]) + np.array([0, 0, height])


def figure_of_eight(size=60.0, count=160):
    """Points (x, y) from the right-hand tip. The branches cross squarely at the origin."""
    angles = np.linspace(0, math.tau, count, endpoint=False)
    return np.column_stack([size * np.cos(angles), size / 2 * np.sin(2 * angles)])


def stadium(straight=120.0, radius=30.0):
    """Points (x, y), counter-clockwise from the origin along +x."""
    along = np.arange(0, straight, 1.5) + 0j
    angles = np.linspace(0, math.pi, max(int(2 * radius), 12), endpoint=False)
    half = np.append(along, straight + 1j * radius * (1 - np.exp(1j * angles)))
    points = np.append(half, straight + 2j * radius - half)
    return np.column_stack([points.real, points.imag])


def reckless_driver(env_id, seed=0):
    """A policy for a batch that gets round, but hits walls, jumps and falls off on the way."""
    rng = np.random.default_rng(seed)
    driver = scripted_policy(env_id) if env_id in TASKS else None
    wildness = 0.2 if env_id == RAIL_MAZE else 1.0  # a maze forgives little

    def drive(observations):
        shape = (*np.shape(observations)[:-1], 3)
        if driver is None:
            return rng.uniform(-1, 1, shape).astype(np.float32)
        actions = driver(observations)
        actions[..., :2] += wildness * rng.normal((0.0, 0.6), 0.5, (*shape[:-1], 2))
        actions[..., 2] = np.where(rng.random(shape[:-1]) < 0.01 * wildness, 1, actions[..., 2])
        return actions.clip(-1, 1)

    return drive


def first_episodes(envs, policy, observations=None):
    """The last `info` of each env's first episode, as arrays. It resets unless shown a start."""
    if observations is None:
        observations, _ = envs.reset(seed=0)
    ended = {}
    while len(ended) < envs.num_envs:
        observations, _, terminated, truncated, infos = envs.step(policy(observations))
        for index in np.flatnonzero(terminated | truncated):
            keys = ("is_success", "outcome", "time", "wall_hits", "grind_time")
            ended.setdefault(index, {key: infos[key][index] for key in keys})
    return {key: np.array([ended[i][key] for i in range(envs.num_envs)]) for key in ended[0]}


def rollout(env, env_id, steps, seed=0):
    """Every transition of a reckless drive from `seed`, through as many episodes as it takes."""
    return rollouts([env], env_id, steps, seed)[0]


def rollouts(envs, env_id, steps, seed=0):
    """The first env's `rollout`, then the others' transitions under the same actions."""
    leader, *others = envs
    drive, actions, transitions = reckless_driver(env_id, seed), [], [leader.reset(seed=seed)]

    def advance(env, action):
        return env.reset() if action is None else env.step(action)

    for _ in range(steps):
        last = transitions[-1]
        actions.append(None if any(last[2:4]) else drive(last[0]))
        transitions.append(advance(leader, actions[-1]))
    replays = ([env.reset(seed=seed), *(advance(env, each) for each in actions)] for env in others)
    return [transitions, *replays]


def episode(env, policy, **reset):
    """The rewards of one episode, and its last `info`."""
    observation, _ = env.reset(**reset)
    rewards, over = [], False
    while not over:
        observation, reward, terminated, truncated, info = env.step(policy(observation))
        rewards.append(reward)
        over = terminated or truncated
    return rewards, info
