"""`train` and `eval` on a race."""

import json

import pytest
from rig import RACE, ring

import railgrind
from railgrind.agents.runs.folder import Run
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.training import loop
from railgrind.agents.training.checkpoint import read_checkpoint
from railgrind.cli.main import main

RING = railgrind.Course(circuit={"points": ring(12)[:, :2], "width": 5})
SMALL = {
    "train": {"env": "Race", "rivals": 2, "validation_episodes": 1},
    "ppo": {"n_envs": 4, "n_steps": 32, "batch_size": 128, "net_arch": (16,)},
    "sac": {"n_envs": 4, "learning_starts": 10_000, "net_arch": (16,)},
    "self_play": {"pool": 3, "every": 256},
}


def trained(folder, steps, spare_core=False, **train):
    """The ages of the selves in the pool."""
    settings = resolve(SMALL, {"train": {"steps": steps, **train}})
    loop.train(settings, folder, [RING], spare_core=spare_core)
    return list(map(int, read_checkpoint(Run(folder).checkpoint("latest")).arrays["pool"]))


def test_the_pool_keeps_the_first_self_and_the_latest_through_a_resume(tmp_path):
    assert trained(tmp_path, 640) == [0, 256, 512]
    assert trained(tmp_path, 896) == [0, 512, 768]
    assert railgrind.load_policy(tmp_path).env_keywords["rivals"] == 2


def test_the_rivals_are_the_selves_wherever_the_envs_are_played(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "_WORTH_A_PROCESS", 0)
    trained(tmp_path / "here", 640)
    trained(tmp_path / "apart", 640, spare_core=True)
    monkeypatch.setattr(loop, "_YARDSTICK", "Cornering")  # whom the envs are made with
    trained(tmp_path / "other", 640)
    policies = {(run / "policy.onnx").read_bytes() for run in tmp_path.iterdir()}
    assert len(policies) == 1


@pytest.mark.usefixtures("drawn_curves")
def test_an_off_policy_algorithm_has_a_pool_too(tmp_path):
    assert trained(tmp_path, 2100, algo="sac") == [0, 2048]


def test_eval_sets_one_run_against_another_and_rotates_the_grid(tmp_path, capsys):
    def evaluated(*words):
        with pytest.raises(SystemExit) as stop:
            main(["eval", *words, "--course", str(tmp_path / "ring.toml"), "--episodes", "8"])
        return stop.value.code, "".join(capsys.readouterr())

    RING.save(tmp_path / "ring.toml")
    trained(tmp_path / "run", 128)
    won = json.loads(evaluated("Race", "--opponent", str(tmp_path / "run"), "--json")[1])
    assert (won["rivals"], won["win_rate"], won["mean_place"]) == (3, 1, 1)
    assert won["intervals"]["win_rate"] == pytest.approx([0.676, 1], abs=1e-3)
    assert [race["slot"] for race in won["per_episode"]] == [0, 1, 2, 3] * 2
    status, table = evaluated(str(tmp_path / "run"), "--rivals", "1")
    assert (status, "against 1 of the shipped racer" in table) == (0, True)
    assert "Won 0.0% [0.0, 32.4]" in " ".join(table.split())
    assert "Place 2.00" in " ".join(table.split())
    status, message = evaluated("GrindRace", "--opponent", RACE)
    assert (status, "can be the --opponent of Race" in message) == (2, True)
