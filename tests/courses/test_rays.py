"""The ray cast and the ground query, against Bullet's own rays."""

import numpy as np
import pybullet
import pytest

from railgrind.courses.course import Course, ground_of
from railgrind.courses.ground import cast_rays, heights_below


@pytest.mark.parametrize("has_floor", [True, False])
def test_rays_meet_the_floor_and_the_platforms_where_bullets_do(has_floor):
    rng = np.random.default_rng(0)
    boxes = [{"position": rng.uniform(-8, 8, 3), "size": rng.uniform(1, 6, 3)} for _ in range(12)]
    client, ground = (
        pybullet.connect(pybullet.DIRECT),
        ground_of(Course(ground=has_floor, platforms=boxes)),
    )
    here = {"physicsClientId": client}
    for box in boxes + [{"position": (0, 0, -500), "size": np.full(3, 1000.0)}] * has_floor:
        shape = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=box["size"] / 2, **here
        )
        pybullet.createMultiBody(0, shape, basePosition=box["position"], **here)
    origins, targets = rng.uniform((-9, -9, 12), (9, 9, 20), (300, 3)), rng.uniform(-9, 9, (300, 3))
    targets[:100, :2] = origins[:100, :2]
    directions = (targets - origins) / np.linalg.norm(targets - origins, axis=1, keepdims=True)
    hits = pybullet.rayTestBatch(origins, origins + 99 * directions, **here)
    pybullet.disconnect(client)
    theirs = np.array([99 * hit[2] for hit in hits])
    ours = np.minimum(cast_rays(ground, origins, directions, 99.0)[0], 99)
    assert (np.abs(ours - theirs) < 0.02).mean() > 0.98  # Bullet rounds a box's edges
    assert 100 < (ours < 99).sum() < 300 + has_floor
    heights = np.maximum(heights_below(ground, origins[:100]), origins[:100, 2] - 99)
    assert heights == pytest.approx(origins[:100, 2] - ours[:100])
