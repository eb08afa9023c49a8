import json

import numpy as np
import pytest

from railgrind.cli.main import main
from railgrind.courses.course import Course, ground_of
from railgrind.courses.ground import cast_rays, clearances


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Compiling is announced on stderr, where these tests expect nothing."""
    ground, points = ground_of(Course()), np.ones((1, 3))
    cast_rays(ground, points, points, 1.0)
    clearances(ground, points, 1.0)


@pytest.fixture
def run_audit(capsys):
    """The exit status, stdout and stderr of `railgrind audit`."""

    def run(*arguments):
        with pytest.raises(SystemExit) as exit_:
            main(["audit", *map(str, arguments)])
        return exit_.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def report(run_audit, tmp_path):
    """The JSON report on a file, or on rows of time, x, y, z and yaw."""

    def run(log, *options, header="time,x,y,z,yaw", decimals=3):
        if isinstance(log, np.ndarray):
            rows, log = log, tmp_path / "log.csv"
            formats = ["%.3f", *[f"%.{decimals}f"] * 3, "%.3f"]
            np.savetxt(log, rows, formats, ",", header=header, comments="")
        status, out, err = run_audit(log, "--json", *options)
        assert err == ""
        found = json.loads(out)
        assert status == (0 if found["clean"] else 1)
        return found | {"reasons": {violation["reason"] for violation in found["violations"]}}

    return run
