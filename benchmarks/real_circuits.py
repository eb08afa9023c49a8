"""How many laps of real circuits a policy drives cleanly: `real_circuits.py FOLDER [POLICY]`

FOLDER holds the circuits named below. Each is driven both ways, at three sizes and two widths.
"""

import logging
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np

import railgrind
from railgrind.courses.circuits.circuit import Circuit

_TUM = ("Budapest", "Monza", "Norisring", "Shanghai", "Suzuka")
_MODEL_SCALE, _MODEL_WIDTH = 1 / 13, 2.2  # those of F1TENTH's circuits; the width is in m


def variants(circuit: Circuit) -> Iterator[railgrind.Course]:
    """Reversed or not, at 85% to 115% of its size, and up to 10% narrower."""
    assert circuit.left_widths is not None
    assert circuit.right_widths is not None
    for way, size, share in product((1, -1), (0.85, 1.0, 1.15), (1.0, 0.9)):
        left, right = (circuit.left_widths * share, circuit.right_widths * share)[::way]
        varied = Circuit(
            points=circuit.points[::way] * size, left_widths=left[::way], right_widths=right[::way]
        )
        yield railgrind.Course(circuit=varied)


def groups(folder: Path) -> dict[str, list[railgrind.Course]]:
    def read(name: str, scale: float) -> Circuit:
        circuit = railgrind.Course.load(folder / f"{name}.csv", scale=scale).circuit
        assert circuit is not None
        return circuit

    def for_model_cars(circuit: Circuit) -> Circuit:
        halves = np.full(len(circuit.points), _MODEL_WIDTH / 2)
        return Circuit(points=circuit.points, left_widths=halves, right_widths=halves)

    circuits = {
        "TUM, at scale 0.25": [read(name, 0.25) for name in _TUM],
        "Mount Panorama, at scale 0.25": [read("mount_panorama_bounds_3d", 0.25)],
        "F1TENTH's Yas Marina": [read("YasMarina_centerline", 1.0)],
        # At this size, Shanghai's hairpin doubles back on itself.
        "TUM, at F1TENTH's size": [
            for_model_cars(read(name, _MODEL_SCALE)) for name in _TUM if name != "Shanghai"
        ],
    }
    return {name: [c for one in each for c in variants(one)] for name, each in circuits.items()}


def main(folder: str, source: str = "Cornering") -> None:
    logging.getLogger("railgrind").setLevel(logging.ERROR)  # how each file was read
    policy = railgrind.load_policy(source)
    for name, courses in groups(Path(folder)).items():
        score = railgrind.evaluate(policy, policy.env_id, course=courses)
        print(
            f"{name}: {score.episodes} laps, {score.success_rate:.0%} finished, "
            f"{score.clean_rate:.0%} clean, {score.mean_time:.2f} s"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
