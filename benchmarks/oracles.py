"""Lets these scripts import `oracles.…` from tests/oracles/, as the tests do."""

from pathlib import Path

__path__ = [str(Path(__file__).resolve().parents[1] / "tests" / "oracles")]
