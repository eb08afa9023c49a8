"""Resets leave nothing behind, by a measure that sees the smallest thing that could leak."""

import ctypes
import gc
import platform
import sys

import gymnasium as gym
import numpy as np
import pybullet
import pytest
from rig import CORNERING, GRIND_RACE, RAIL_GRIND, SANDBOX

import railgrind

LIBC, VERSION = platform.libc_ver()
pytestmark = pytest.mark.skipif(LIBC != "glibc" or VERSION < "2.33", reason="needs mallinfo2")

MOST_BYTES, MOST_OBJECTS = 60, 0.5  # for each reset
HEAP_FIELDS = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"


class Heap(ctypes.Structure):
    """glibc's `mallinfo2`. Resident memory would hide a leak that fills freed space."""

    _fields_ = tuple((name, ctypes.c_size_t) for name in HEAP_FIELDS.split())


def in_use():
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = Heap
    heap = mallinfo()
    return np.array([heap.uordblks + heap.hblkhd, sys.getallocatedblocks()])


def leaks(reset, env, count=100):
    """A leak grows in every stretch of resets, and a cache that is filling up only in some."""
    levels = []
    for _ in range(5):
        for _ in range(count):
            reset()
        env.reset(seed=0)  # so that the same course is alive at each measure
        levels.append(in_use())
    least_bytes, least_objects = np.diff(levels, axis=0).min(axis=0) / count
    return least_bytes > MOST_BYTES or least_objects > MOST_OBJECTS


@pytest.mark.parametrize("env_id", [CORNERING, RAIL_GRIND, GRIND_RACE])
def test_resets_that_change_course(env_id):
    env = gym.make(env_id)
    assert not leaks(env.reset, env)


def test_platforms_of_ever_new_sizes():
    def reset():
        boxes = [{"position": (0, 0, -9), "size": size} for size in rng.uniform(1, 2, (3, 3))]
        env.reset(options={"course": railgrind.Course(platforms=boxes)})

    env, rng = gym.make(SANDBOX), np.random.default_rng(0)
    assert not leaks(reset, env)


@pytest.mark.parametrize("thing", ["shape", "object"])
def test_one_thing_left_at_each_reset_would_be_seen(thing):
    def reset():
        env.reset()
        if thing == "shape":
            pybullet.createCollisionShape(pybullet.GEOM_SPHERE, physicsClientId=client)
        else:
            kept.append(object())

    env, client, kept = gym.make(SANDBOX), pybullet.connect(pybullet.DIRECT), []
    try:
        assert leaks(reset, env)
    finally:
        pybullet.disconnect(client)
