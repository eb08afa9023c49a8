"""What must hold of a solid body on any ground, and players who try to break it.

Half of the players move the stick at random. The others run at the edges and corners near them.
"""

import math
from collections import Counter
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from oracles.rough_ground import Site
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import railgrind
from railgrind.courses.course import ground_of, triangles_of
from railgrind.courses.ground import cast_rays, clearances
from railgrind.sim.body import State

PLAYERS = 16
RESTING = 2.5e-3  # m inside the ground
UP = np.array([0.0, 0.0, 1.0])


class Play(NamedTuple):
    """By tick and player. The first row is the start."""

    centres: np.ndarray
    velocities: np.ndarray
    states: np.ndarray
    jumps: np.ndarray  # whether jump was held in the tick
    corrections: np.ndarray


def drawn_settings(rng):
    """The defaults, or any radius, tick and speed."""
    if rng.random() < 0.3:
        return railgrind.Config()
    radius, rate = (
        math.exp(rng.uniform(math.log(0.1), math.log(3))),
        rng.choice([20, 30, 60, 120, 240]),
    )
    speed = rng.choice([4, 15.4, 30, 100])
    return railgrind.Config(
        physics={"radius": radius, "tick_rate": rate, "gravity": rng.choice([4, 9.8, 55])},
        ground={
            "max_slope_deg": rng.choice([20, 50, 50, 70, 85]),
            "step_height": rng.choice([0, 0.3, 0.6 * radius, 1.5 * radius]),
            "snap_deg": rng.choice([0, 12, 12, 45]),
        },
        gait={
            "run_speed": 0.7 * speed,
            "sprint_speed": speed,
            "acceleration": rng.choice([7, 56, math.inf]),
            "deceleration": rng.choice([7, 56, math.inf]),
        },
        turning={"base_rate": rng.choice([4, 13]), "speed_decay": rng.choice([0, 0.286])},
        jump={"speed": rng.choice([2, 5, 14]), "air_acceleration": rng.choice([0, 0, 5, 60])},
    )


def on_level(course, rng, radius):
    """A site on any course of meshes, with starts over its triangles."""
    corners = triangles_of(course)
    starts = corners[rng.integers(len(corners), size=256)].mean(axis=1)
    return Site(course, starts + np.outer(rng.uniform(1, 5, 256), UP * radius))


def failures(site, config, rng, runs, ticks):
    """Counts of the ticks played, of what they held, and of each promise broken in them."""
    course = (
        site.course
        if isinstance(site.course, railgrind.Course)
        else railgrind.Course(**site.course)
    )
    envs = gym.make_vec(
        "railgrind/Sandbox-v0",
        PLAYERS,
        course=course,
        config=config,
        controls="stick",
        action_repeat=1,
    )
    envs, ground = railgrind.VectorServerValidation(envs), ground_of(course)
    radius, edges, counts = config.physics.radius, _edges(course, rng), Counter()
    is_free = clearances(ground, site.starts, radius)[0] > radius
    for start in rng.choice(site.starts[is_free], runs) if is_free.any() else ():
        speed = rng.choice([0, config.gait.top_speed])
        envs.reset(
            seed=0, options={"position": tuple(start), "yaw": rng.uniform(-3, 3), "speed": speed}
        )
        play = _played(envs, edges, rng, ticks)
        counts["ticks"] += ticks * PLAYERS
        for name, ticks_of_it in _judged(play, ground, site.bounds, config).items():
            counts[name] += int(ticks_of_it.sum())
    envs.close()
    return counts


def _edges(course, rng):
    """Points on the ground's edges, and its corners."""
    signs = np.array(list(np.ndindex(2, 2, 2))) - 0.5
    corners = triangles_of(course)
    shares = rng.random((len(corners), 3, 1))
    points = [corners, corners * shares + np.roll(corners, 1, axis=1) * (1 - shares)]
    for box in course.platforms:
        along = np.where(
            np.arange(3) == rng.integers(3, size=(8, 1)), rng.random((8, 3)) - 0.5, signs
        )
        turn = Rotation.from_euler("xyz", box.rotation_deg, degrees=True)
        points.append(turn.apply(np.vstack([signs, along]) * box.size) + box.position)
    # They are found from above, since a tall post's corners are far from its foot.
    return KDTree(
        np.unique(np.concatenate([each.reshape(-1, 3)[:, :2] for each in points]), axis=0)
    )


def _played(envs, edges, rng, ticks):
    bodies, rate = (
        envs.unwrapped._envs.episodes.simulation.bodies,
        envs.unwrapped.config.physics.tick_rate,
    )
    play = Play(*np.empty((2, ticks + 1, PLAYERS, 3)), *np.zeros((3, ticks + 1, PLAYERS), int))
    aims, actions = np.arange(PLAYERS) % 2 == 0, np.zeros((PLAYERS, 4))
    for tick in range(ticks + 1):
        centres = play.centres[tick] = bodies["position"]
        play.velocities[tick], play.states[tick] = bodies["velocity"], bodies["state"]
        if tick == ticks:
            break
        if tick % (0.8 * rate) == 0:
            near = edges.query(centres[:, :2], min(12, edges.n))[1]
            targets = edges.data[
                near[np.arange(PLAYERS), rng.integers(near.shape[1], size=PLAYERS)]
            ]
            throttles = rng.choice([0, 0.2, 1, 1, 1], (PLAYERS, 1))
            ways = rng.normal(size=(PLAYERS, 2))
            actions[:, 2] = rng.random(PLAYERS) < 0.7
            eagerness = rng.choice([0, 0, 1 / rate, 1], PLAYERS)
        ways[aims] = targets[aims] - centres[aims, :2]
        actions[:, :2] = (
            throttles * ways[:, ::-1] * (-1, 1) / np.maximum(_lengths(ways), 1e-9)[:, None]
        )
        actions[:, 3] = play.jumps[tick + 1] = rng.random(PLAYERS) < eagerness
        play.corrections[tick + 1] = envs.step(actions)[-1]["violations"]
    return play


def _lengths(vectors):
    return np.linalg.norm(vectors, axis=-1)


def _held(ticks, count):
    """Whether it is true of this tick and the `count` - 1 before it."""
    padded = np.pad(ticks, ((count - 1, 0), (0, 0)))
    return sliding_window_view(padded, count, axis=0).all(axis=-1)


PROMISES = (
    "escaped",
    "crossed",
    "pinched",
    "sunk",
    "unsupported",
    "floated",
    "cannot jump",
    "sped up",
    "leapt",
    "rose",
    "corrected",
)


def _judged(play, ground, bounds, config):
    """The ticks that break each of `PROMISES`, and those that put them to the test."""
    physics, centres = config.physics, play.centres
    radius, dt, step = physics.radius, physics.dt, config.ground.step_height
    distances = clearances(ground, centres.reshape(-1, 3), 2 * radius)[0].reshape(centres.shape[:2])
    depths, travel = np.maximum(radius - distances, 0.0), _lengths(np.diff(centres, axis=0))
    on_foot = np.isin(play.states[1:], (State.IDLE, State.LOCOMOTION))
    took_off = (play.states[1:] == State.JUMP) & (play.jumps[1:] == 1)
    rested = np.roll(_held(on_foot, math.ceil(config.jump.ground_time / dt) + 2), 1, axis=0)
    rested[0] = False
    at_rest = _held((travel < 2e-3 * dt) & ~took_off, math.ceil(0.45 / dt))
    is_slow = travel < 3 * physics.gravity * dt**2
    rattles = _held(is_slow & ~on_foot & ~took_off & (depths[1:] > 0), math.ceil(3 / dt))
    most = _most_speed(play, config, on_foot, took_off)
    # A dip is undone in the next tick, and each stride of a move may take a step.
    push = np.where(
        depths[:-1] > 1e-4, np.minimum(4 * depths[:-1] + 0.25 * radius, 1.5 * radius), 0
    )
    steps = np.ceil(most * dt / (0.7 * radius) + 1e-9) * (step + RESTING)
    return {
        "escaped": ((centres < bounds[0]) | (centres > bounds[1])).any(axis=-1)[1:],
        "crossed": _crossed(ground, centres, radius, step) | ~(distances[1:] > 0),
        "pinched": _pinched(ground, centres, depths > RESTING, radius)[1:],
        "sunk": at_rest & (depths[1:] > RESTING),
        "unsupported": (at_rest & ~rested) | rattles,
        "floated": _held(on_foot & (distances[:-1] > radius + RESTING), 3),
        # A jump is for the tick after one on foot, unless the ground has ended under the body.
        "cannot jump": rested & on_foot & (play.jumps[1:] == 1),
        "sped up": _lengths(play.velocities[1:]) > most + 1e-3,
        "leapt": travel > most * dt + push + steps,
        "rose": _rose(play, config, on_foot | took_off, depths),
        "corrected": play.corrections[1:] > 0,
        "at rest": at_rest,
        "dipped": depths[1:] > RESTING,
    }


def _most_speed(play, config, on_foot, took_off):
    """In m/s, in each tick, before any contact."""
    gait, jump, dt = config.gait, config.jump, config.physics.dt
    speeds, sag = _lengths(play.velocities[:-1]), config.physics.gravity * dt
    acceleration = np.where(on_foot, gait.acceleration, jump.air_acceleration)
    gain = np.minimum(acceleration * dt, gait.top_speed)
    # A run that has just landed still has the rest of its fall, square to the ground.
    lands = on_foot & np.isin(play.states[:-1], (State.FALL, State.JUMP))
    falling = np.where(lands, speeds, play.velocities[:-1, :, 2])
    most = np.minimum(speeds + gain, np.hypot(np.maximum(speeds, gait.top_speed), falling))
    # A take-off turns in its surface, and so may climb more steeply than the run did.
    swerve = (
        config.turning.base_rate * dt * speeds * math.tan(math.radians(config.ground.max_slope_deg))
    )
    return most + sag + took_off * (jump.speed + swerve)


def _rose(play, config, from_ground, depths):
    """Whether a flight has more energy than it had, but for a dip and a step at each contact."""
    gravity, radius, heights = config.physics.gravity, config.physics.radius, play.centres[..., 2]
    steps = np.diff(heights, axis=0).clip(0, config.ground.step_height) * (depths[:-1] > RESTING)
    energy = gravity * (heights[1:] - steps.cumsum(axis=0)) + _lengths(play.velocities[1:]) ** 2 / 2
    rose, least = np.zeros_like(from_ground), energy[0]
    for tick in range(1, len(energy) if config.jump.air_acceleration == 0 else 0):
        least = np.where(from_ground[tick], energy[tick], np.minimum(least, energy[tick]))
        rose[tick] = energy[tick] > least + gravity * radius
    return rose


def _is_blocked(ground, starts, ends):
    spans = (ends - starts).reshape(-1, 3)
    lengths = _lengths(spans)
    directions = (
        np.where(lengths[:, None] > 0, spans, UP) / np.where(lengths > 0, lengths, 1)[:, None]
    )
    hits = cast_rays(ground, starts.reshape(-1, 3), directions, lengths.max(initial=0))[0]
    return (hits < lengths).reshape(starts.shape[:-1])


def _crossed(ground, centres, radius, step):
    """Whether the centre went through a surface, straight and by way of a step alike.

    A long move may bend round things, so the room's bounds alone judge it.
    """
    starts, ends = centres[:-1], centres[1:]
    is_short = _lengths((ends - starts)[..., :2]) < 0.7 * radius
    crossed = is_short & _is_blocked(ground, starts, np.where(is_short[..., None], ends, starts))
    start, end = starts[crossed], ends[crossed]
    over = start + np.outer(np.clip(end[:, 2] - start[:, 2], 0, step + radius), UP)
    crossed[crossed] = _is_blocked(ground, start, over) | _is_blocked(ground, over, end)
    return crossed


def _pinched(ground, centres, dipped, radius):
    """Whether the sphere is in a gap, so that pushing it out of one side puts it in the other."""
    places, pinched = centres[dipped], dipped.copy()
    for _ in range(40):
        distances, normals = clearances(ground, places, radius)
        depths = np.maximum(radius - distances, 0.0)
        places = places + normals * depths[:, None]
    pinched[dipped] = (depths > RESTING) | (_lengths(places - centres[dipped]) > 1.5 * radius)
    return pinched
