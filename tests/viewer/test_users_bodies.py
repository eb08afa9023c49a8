"""Bodies that are added through `client_id`, in `rgb_array` frames."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pybullet
import pybullet_data
import pytest

from railgrind.viewer.video import offscreen

STILL, AHEAD = np.array([[0, -1, -1], [0, 1, -1]], np.float32)
CUBE = [(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)]
BOX = {"shapeType": pybullet.GEOM_BOX, "halfExtents": (0.5, 0.5, 0.5)}


@pytest.fixture
def env():
    with closing(gym.make("railgrind/Sandbox-v0", render_mode="rgb_array")) as made:
        made.reset(seed=0)
        yield made.unwrapped


def add(env, shape=BOX, position=(3, 2, 1), mass=0, **keywords):
    client = env.client_id
    pybullet.setAdditionalSearchPath(pybullet_data.getDataPath(), client)
    solid = pybullet.createCollisionShape(**shape, physicsClientId=client)
    body = pybullet.createMultiBody(mass, solid, -1, position, physicsClientId=client, **keywords)
    pybullet.changeVisualShape(body, -1, rgbaColor=(1, 0, 1, 1), physicsClientId=client)
    return body


def seen(env):
    red, green, blue = env.render().astype(int).transpose(2, 0, 1)
    return (red > 60) & (blue > 60) & (green < 10)


def test_the_simulations_own_bodies_are_not_drawn(env):
    env.reset(options={"course": "hairpin", "speed": 15})
    for _ in range(8):
        env.step(np.array([1, 1, -1], np.float32))
    before = env.render()
    assert pybullet.getNumBodies(env.client_id) > 2
    assert np.array_equal(env.render(), before)


@pytest.mark.parametrize(
    ("shape", "keywords"),
    [
        ({"shapeType": pybullet.GEOM_MESH, "vertices": CUBE}, {}),
        ({"shapeType": pybullet.GEOM_MESH, "fileName": "cube.obj"}, {}),
        (BOX, {"useMaximalCoordinates": True}),
        (BOX, {"baseInertialFramePosition": (0, 0.4, 0.3)}),
    ],
)
def test_a_cube_looks_the_same_however_it_was_made(env, shape, keywords, capfd):
    turned = {"baseOrientation": pybullet.getQuaternionFromEuler((0.3, 0.5, 0.7))}
    plain = add(env, **turned)
    expected = seen(env)
    pybullet.removeBody(plain, env.client_id)
    assert not seen(env).any()
    add(env, shape, **turned, **keywords)
    assert (seen(env) != expected).sum() < 0.03 * expected.sum() > 30
    assert capfd.readouterr().out == ""


def test_a_height_field_is_drawn_as_a_hill(env):
    field = {"numHeightfieldRows": 3, "numHeightfieldColumns": 3, "meshScale": (2, 2, 2)}
    field |= {"shapeType": pybullet.GEOM_HEIGHTFIELD, "heightfieldData": [0, 0, 0, 0, 1, *[0] * 4]}
    add(env, field, (6, 4, 1))
    widths = seen(env)[60:].sum(axis=1)
    assert 0 < widths[widths > 0][0] < widths.max() / 2


def test_a_body_moves_with_its_links_and_goes_at_a_reset(env):
    add(env, position=(3, 2, 1.8), mass=1)
    high = np.argwhere(seen(env))[:, 0].mean()
    for _ in range(10):
        env.step(STILL)
    assert np.argwhere(seen(env))[:, 0].mean() > high + 30
    arm = pybullet.loadURDF("kuka_iiwa/model.urdf", (2, -2, 0), physicsClientId=env.client_id)
    upright = env.render()
    pybullet.resetJointState(arm, 1, 1.5, physicsClientId=env.client_id)
    assert (env.render() != upright).any(axis=2).sum() > 300
    env.reset()
    assert not seen(env).any()


def test_drawing_them_changes_no_trajectory(env):
    def rollout(rendered):
        env.reset(seed=0)
        ball = add(env, {"shapeType": pybullet.GEOM_MESH, "vertices": CUBE}, (3, 0.3, 0.6), mass=1)
        for _ in range(25):
            env.step(AHEAD)
            if rendered:
                env.render()
        return env.telemetry(), pybullet.getBasePositionAndOrientation(ball, env.client_id)

    drawn = rollout(True)
    assert drawn == rollout(False)
    assert drawn[1][0][0] > 4


def test_shapes_that_are_gone_are_freed(env, monkeypatch):
    monkeypatch.setattr(offscreen, "_MOST_STALE_TRIANGLES", 2000)
    for radius in np.linspace(0.3, 0.6, 12):
        body = add(env, {"shapeType": pybullet.GEOM_SPHERE, "radius": radius})
        assert seen(env).any()
        pybullet.removeBody(body, env.client_id)
    assert env._renderer._display._offscreen._stage.triangles < 3500
