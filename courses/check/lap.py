"""Whether walls, slopes or holes bar the way round a circuit. The body keeps to the track."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from railgrind.common.compiled.records import Table
from railgrind.common.schema import Floats
from railgrind.courses.check.flight import RailSurface, crossing
from railgrind.courses.check.lane import lane_of
from railgrind.courses.check.level import Level
from railgrind.courses.check.moves import spots_at
from railgrind.courses.check.on_foot import Reach, blame_slopes, landings
from railgrind.courses.check.problem import SUNK, Problem, as_position
from railgrind.courses.check.search import Search
from railgrind.courses.check.shapes import platform_depths
from railgrind.courses.circuits.circuit import Circuit, Track
from railgrind.rails.rail import Rail

_BEHIND = 20.0  # m behind the start that the body may go, to step onto something there


def lap_problems(level: Level, circuit: Circuit, rides: list[RailSurface]) -> list[Problem]:
    course = level.course
    if not (course.platforms or course.meshes or circuit.heights):
        return []
    lap = _Lap(level, circuit.track, rides, 1)
    if lap.can_be_run():
        return []
    if course.finish and _Lap(level, circuit.track, rides, -1).can_be_run():  # met from behind
        return []
    blame_slopes(lap.search, "round the circuit")
    return [lap.obstacle()]


class _Lap:
    """The aim of getting round from the start, in the `direction` (±1) of the circuit."""

    def __init__(self, level: Level, track: Track, rides: list[RailSurface], direction: int):
        self._level, self._track, self._direction = level, track, direction
        self._tree = KDTree(np.column_stack([track.centre, track.elevations])[:-1])
        self._start = float(self._stations(np.array([level.start]))[0])
        self._length = track.length
        if finish := level.course.finish:
            ahead = np.arange(0.0, track.length, level.config.physics.radius / 4)
            places = self._centres(self._start + direction * ahead)
            apart = np.linalg.norm(places[:, :2] - finish.position[:2], axis=1)
            if np.ptp(track.elevations) > 0:  # it may be on a bridge over another part of the lap
                apart = np.linalg.norm(places - finish.position, axis=1)
            self._length = float(ahead[np.argmax(apart <= max(finish.radius, apart.min()))])
        usable = level.config.grind.path_constraint
        self._rides = [ride for ride in rides if usable and ride.rail.automatic]
        self.search = Search(level, level.terrain(lane_of(track)), self)

    def remaining(self, spots: Table) -> Floats:
        done = self._direction * (spots["station"] - self._start)
        return np.where(done < -_BEHIND, np.inf, self._length - done)

    def is_met(self, search: Search, spots: Table) -> bool:
        return search.least <= 0.0

    def can_be_run(self) -> bool:
        return self.search.succeeds_from(self._seeds())

    def obstacle(self) -> Problem:
        """What stops a run onward from the furthest spot."""
        spots, radius = self.search.spots, self._level.config.physics.radius
        furthest = spots[[self.remaining(spots).argmin()]]
        here, ahead = self._centres(furthest["station"] + [0.0, radius])
        (end,) = self.search.run_toward(furthest, furthest["centre"] + 4 * (ahead - here))
        where = f"{max(furthest['station'][0] - self._start, 0.0):.0f} m from the start"
        message = f"the circuit has a hole in its floor {where} that no jump clears"
        if end["met_wall"]:
            met = np.flatnonzero(platform_depths(self._level.course, end["wall"]) > -SUNK)
            name = f"platforms[{met[0]}]" if len(met) else "a wall or a steep slope"
            message = f"{name} blocks the circuit {where}: no way leads past it or over it"
        return Problem("blocked", message, as_position(here))

    def _seeds(self) -> Iterator[Table]:
        """The start; then, as long as the search is stuck, the landings from each rail in reach."""
        level, search = self._level, self.search
        dropped = level.dropped_from_start(search.terrain, self._start)
        if not len(dropped):  # a rail may yet catch it
            dropped = spots_at(np.array([level.start]), search.terrain.radius, self._start)
            dropped["standing"] = True
        yield dropped
        yield level.glides_from_start(search.terrain, self._start)
        taken: dict[tuple[RailSurface, int], Floats] = {}
        while found := next(self._rails_in_reach(taken), None):
            (ride, _), stations = found
            taken[found[0]] = stations
            riders = spots_at(ride.centres, search.terrain.radius, stations)
            riders["standing"] = True
            yield riders[self.remaining(riders) <= 0.0]  # it rides over the line
            yield from landings(search, ride, stations)
            yield from landings(search, self._backwards(ride), stations[::-1])

    def _rails_in_reach(
        self, taken: dict[tuple[RailSurface, int], Floats]
    ) -> Iterator[tuple[tuple[RailSurface, int], Floats]]:
        """Each rail not yet taken on that lap, with the stations of its samples there."""
        length, config = self._track.length, self._level.config
        for ride in self._rides:
            stations = np.unwrap(self._stations(ride.centres), period=length)
            met = Reach(ride).arrivals(self.search, self.search.spots)["station"].tolist()
            for (source, _), its_stations in taken.items():
                if source is not ride and crossing(source, ride, config):
                    met.append(its_stations.mean())
            for lap in {round((station - stations.mean()) / length) for station in met}:
                if (ride, lap) not in taken:
                    yield (ride, lap), stations + lap * length

    def _backwards(self, ride: RailSurface) -> RailSurface:
        rail = ride.rail
        turned = Rail(
            points=rail.points[::-1], closed=rail.closed, hang=rail.hang, jump_off=rail.jump_off
        )
        return RailSurface(turned, self._level.config)

    def _stations(self, points: Floats) -> Floats:
        track, rows = self._track, self._tree.query(points)[1]
        past = np.einsum("ij,ij->i", points[:, :2] - track.centre[rows], track.tangents[rows])
        return np.asarray(track.stations[rows] + past)

    def _centres(self, stations: Floats) -> Floats:
        track = self._track
        columns = (*track.centre.T, track.elevations)
        return np.column_stack(
            [np.interp(stations % track.length, track.stations, c) for c in columns]
        )
