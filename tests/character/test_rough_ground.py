"""What must hold on any ground. `benchmarks/solid_ticks.py` tries the same for much longer."""

from collections import Counter

import numpy as np
import pytest
from oracles.rough_ground import KINDS, doors
from oracles.solidity import PROMISES, drawn_settings, failures, on_level

import railgrind


def broken(counts):
    return {name: counts[name] for name in PROMISES if counts[name]}


@pytest.mark.parametrize("kind", KINDS)
def test_the_body_is_solid_on_made_up_ground(kind):
    counts = Counter()
    for seed in range(6):
        rng = np.random.default_rng([seed, KINDS.index(kind)])
        config = drawn_settings(rng)
        counts += failures(kind(rng, config.physics.radius), config, rng, 1, 200)
    assert broken(counts) == {}
    assert min(counts["at rest"], counts["dipped"]) > 20


@pytest.mark.parametrize("name", ["avian", "dungeon", "playground", "undulating"])
def test_the_body_is_solid_on_other_peoples_levels(real_data, name):
    course, counts = railgrind.Course.load(real_data / "levels" / name / "course.toml"), Counter()
    for seed in range(3):
        rng = np.random.default_rng(seed)
        config = drawn_settings(rng) if seed else railgrind.Config()
        counts += failures(on_level(course, rng, config.physics.radius), config, rng, 2, 200)
    assert broken(counts) == {}
    assert counts["dipped"] > 20


def test_a_body_that_fits_the_doors_is_seen_to_escape():
    rng = np.random.default_rng(0)
    counts = [failures(doors(rng, 1.0), railgrind.Config(), rng, 1, 300) for _ in range(4)]
    assert sum(counts, Counter())["escaped"] > 0
