"""A virtual X display for tests of the window: `from displays import xvfb`."""

import os
import shutil
import subprocess

import pytest


@pytest.fixture
def xvfb(monkeypatch):
    """Sets DISPLAY to a new Xvfb, which picks a free number itself."""
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    readable, writable = os.pipe()
    command = ["Xvfb", "-displayfd", str(writable), "-screen", "0", "1280x720x24", "-noreset"]
    with subprocess.Popen(
        [*command, "-nolisten", "tcp"], pass_fds=[writable], stderr=subprocess.DEVNULL
    ) as server:
        os.close(writable)
        try:
            with os.fdopen(readable) as answer:
                number = answer.readline().strip()
            assert number, "Xvfb did not start"
            monkeypatch.setenv("DISPLAY", f":{number}")
            yield f":{number}"
        finally:
            server.terminate()
