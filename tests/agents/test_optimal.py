import math

import numpy as np
import pytest
import shapely

from railgrind import Config, Course, optimal_lap
from railgrind.agents.optimal import lap as optimal
from railgrind.agents.optimal import solver as lap_solver

AT_ONCE = {"acceleration": math.inf, "deceleration": math.inf}
HILL = [(40, 0, 0), (0, 40, 3), (-40, 0, 0), (0, -40, 3)]


@pytest.fixture(autouse=True)
def laps(tmp_path, monkeypatch):
    """An empty cache, so that each test solves."""
    monkeypatch.setattr(optimal, "cache_folder", lambda name: tmp_path)
    return tmp_path


def ring(radius, width, **fields):
    angles = np.linspace(0, 2 * math.pi, 64, endpoint=False)
    points = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return Course(circuit={"points": points, "width": width}, **fields)


def clearance(course, lap):
    walls = shapely.MultiLineString(course.circuit.walls)
    return shapely.distance(shapely.points(lap.line), walls).min()


@pytest.mark.parametrize(
    ("radius", "rate", "decay", "acceleration", "top"),
    [
        (10, 4, 0.286, 7, 15.4),
        (40, 4, 0.286, 7, 15.4),
        (12, 1, 0, 3, 20),
        (8, 2, 0.5, 3, 12),
        (8, 1, 0, math.inf, 12),
    ],
)
def test_a_narrow_ring_takes_its_closed_form_time(radius, rate, decay, acceleration, top):
    # The speed whose tightest circle is the ring: v (1 + decay v) = rate radius.
    cornering = max(np.roots([decay, 1, -rate * radius]))
    speed = min(cornering, top)
    config = {
        "turning": {"base_rate": rate, "speed_decay": decay},
        "gait": {"acceleration": acceleration, "sprint_speed": top},
    }
    lap = optimal_lap(ring(radius, 1.01), config)
    expected = 2 * math.pi * radius / speed + speed / (2 * acceleration)
    assert lap.time == pytest.approx(expected, rel=0.006)
    assert lap.speeds[0] == 0
    assert np.median(lap.speeds) == pytest.approx(speed, rel=0.01)


def test_without_limits_the_lap_is_the_shortest_way_round():
    config = {"turning": {"base_rate": 40, "speed_decay": 0}, "gait": AT_ONCE}
    start, inner = 20.0, 20.0 - 4.0 + 0.5
    length = math.sqrt(start**2 - inner**2) + inner * (2 * math.pi - math.acos(inner / start))
    assert optimal_lap(ring(start, 8), config).time == pytest.approx(length / 15.4, rel=0.003)


@pytest.mark.parametrize(("radius", "tick_rate"), [(0.2, 240), (2.0, 120)])
def test_the_lap_follows_the_radius_and_the_tick(radius, tick_rate):
    config = {"turning": {"base_rate": 40, "speed_decay": 0}, "gait": AT_ONCE}
    course, inner = ring(20, 8), 20.0 - 4.0 + radius
    lap = optimal_lap(course, config | {"physics": {"radius": radius, "tick_rate": tick_rate}})
    length = math.sqrt(20**2 - inner**2) + inner * (2 * math.pi - math.acos(inner / 20))
    assert lap.time == pytest.approx(length / 15.4 - 0.5 / tick_rate, rel=0.003)
    assert clearance(course, lap) == pytest.approx(radius, abs=1e-3)
    at_60_hz = optimal_lap(course, config | {"physics": {"radius": radius}})
    assert lap.time - at_60_hz.time == pytest.approx(0.5 / 60 - 0.5 / tick_rate)


def test_the_lap_begins_and_ends_at_the_start_pose():
    ahead, behind = (
        optimal_lap(ring(10, 4, start={"position": (0, 11, 0.5), "yaw_deg": yaw}))
        for yaw in (180, 0)
    )
    assert ahead.line[0] == pytest.approx([0, 11])
    assert ahead.line[-1, 0] == pytest.approx(0, abs=0.01)
    assert 0.3 < behind.time - ahead.time < math.pi / 4 + 0.01  # at most a half turn on the spot


def test_corners_tighter_than_the_half_width_are_cut_up_to_the_wall():
    side = np.arange(0.0, 30.0)
    edge = np.column_stack([side, 0 * side])
    square = np.concatenate([edge, edge[:, ::-1] + (30, 0), 30 - edge, (0, 30) - edge[:, ::-1]])
    course = Course(circuit={"points": np.roll(square, -15, axis=0), "width": 6})
    lap = optimal_lap(course, {"turning": {"base_rate": 40, "speed_decay": 0}, "gait": AT_ONCE})
    # A string from the start round the 24 m island, held 0.5 m off its corners.
    length = math.hypot(12, 2.5) + 3 * 24 + 12 + 2 * math.pi * 0.5
    assert lap.time == pytest.approx(length / 15.4, rel=0.01)
    assert clearance(course, lap) == pytest.approx(0.5, abs=1e-3)


@pytest.mark.parametrize(("name", "seconds"), [("Norisring", 40.9), ("Budapest", 75.7)])
def test_real_circuits_match_an_independent_solve(real_data, name, seconds):
    course = Course.load(real_data / "circuits" / f"{name}.csv", scale=0.25)
    assert optimal_lap(course).time == pytest.approx(seconds, abs=0.1)


@pytest.mark.parametrize(("name", "scale"), [("YasMarina_centerline", 1), ("Suzuka", 0.25)])
def test_folded_and_crossing_circuits_keep_the_limits(real_data, name, scale):
    course = Course.load(real_data / "circuits" / f"{name}.csv", scale=scale)
    lap = optimal_lap(course)
    steps = np.diff(lap.line, axis=0)
    lengths = np.linalg.norm(steps, axis=1)
    durations = 2 * lengths / (lap.speeds[1:] + lap.speeds[:-1])
    turns = np.abs(np.diff(np.unwrap(np.arctan2(steps[:, 1], steps[:, 0]))))
    allowed = durations * 4 / (1 + 0.286 * lengths / durations)
    assert clearance(course, lap) > 0.499
    assert durations.sum() == pytest.approx(lap.time, rel=0.005)
    assert (np.abs(np.diff(lap.speeds)) <= 7.1 * durations + 1e-3).all()
    assert (turns <= 1.02 * (allowed[1:] + allowed[:-1]) / 2 + 1e-3).all()


@pytest.mark.parametrize(
    ("course", "cause"),
    [
        (lambda: Course(), "needs a course with a circuit"),
        (lambda: Course(circuit={"points": HILL, "heights": True}), "needs a flat circuit"),
        (lambda: ring(10, 0.8), "too narrow"),
        (lambda: ring(3, 10), "no inner wall"),
        (lambda: ring(10, 4, start={"position": (30, 0, 0.5)}), "starts outside"),
    ],
)
def test_a_course_without_a_lap_is_refused(course, cause):
    with pytest.raises(ValueError, match=cause):
        optimal_lap(course())


def test_a_failed_solve_is_an_error_and_is_not_cached(monkeypatch, laps):
    monkeypatch.setitem(lap_solver._IPOPT, "max_iter", 2)
    monkeypatch.setattr(lap_solver, "_program", lap_solver._program.__wrapped__)
    with pytest.raises(ValueError, match=r"no optimal lap was found.*Maximum_Iterations"):
        optimal_lap(ring(10, 4))
    assert not list(laps.iterdir())


def test_laps_are_cached_by_what_decides_them(laps, capfd):
    first = optimal_lap(ring(10, 4))
    (stored,) = laps.iterdir()
    written = stored.stat().st_mtime_ns
    again = optimal_lap(ring(10, 4, name="other"), {"reward": {"finish": 1}})
    assert (again.time, stored.stat().st_mtime_ns) == (first.time, written)
    assert np.array_equal(again.line, first.line)
    assert optimal_lap(ring(10, 4), {"gait": {"acceleration": 5}}).time > first.time
    assert optimal_lap(ring(10, 3)).time > first.time
    stored.write_bytes(stored.read_bytes()[:100])
    assert optimal_lap(ring(10, 4)).time == first.time
    assert capfd.readouterr().out == ""


def test_a_batch_on_several_cores_keeps_its_order_and_its_faults(monkeypatch):
    monkeypatch.setattr(optimal, "_LAPS_PER_PROCESS", 1)
    monkeypatch.setattr(optimal, "usable_cores", lambda: 2)
    courses = [ring(12, 4), ring(10, 0.8), ring(10, 4)]
    large, narrow, small = optimal.optimal_times([(each, Config()) for each in courses])
    assert [large, small] == [optimal_lap(course).time for course in courses[::2]]
    assert "too narrow" in str(narrow)
