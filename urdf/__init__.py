"""The character's avatar."""

from pathlib import Path

DINOSAUR = Path(__file__).with_name("dinosaur.urdf")
MODELLED_RADIUS = 0.5  # m; of the body that it is made for
