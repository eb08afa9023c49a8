"""A search of one course under one set of settings, in the real simulation."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from railgrind.agents.search.archive import actions_to, empty_archive, forget_dead_ends
from railgrind.agents.search.explorer import (
    ALL_DRAWS,
    LOST,
    NEAR,
    Aims,
    Crossing,
    RailRecord,
    SearchTables,
    Tester,
    explore,
    keep_start,
)
from railgrind.agents.search.tester import TICKS
from railgrind.common.compiled.directory import directory_of
from railgrind.common.compiled.records import as_table, copied, layout
from railgrind.common.compiled.vectors import load
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.cheats import Cheat
from railgrind.controllers.server import Rules
from railgrind.courses.course import Course, Finish
from railgrind.courses.navigation.graph import graph_of_lap, graph_of_level
from railgrind.envs.options import controls
from railgrind.sim.simulation import Placement, Simulation
from railgrind.sim.tally import Trigger

_TESTERS = 32
_SPARE_NODES = 1000
_ROUND = 128  # steps of each tester, between two looks at how the search is going


@dataclass(frozen=True)
class PlayedRun:
    """A way to the goal that replays from the reset, with no correction by the server."""

    time: float  # s
    actions: Floats  # rows of the "steer" controls, each for four ticks
    positions: Floats = field(repr=False)  # of the centre, at the start and after each action


def has_goal(course: Course) -> bool:
    return bool(course.finish or course.circuit or course.rails)


class Search:
    """`on_round` is called after each round of play. `steps` counts those of all testers."""

    def __init__(
        self, course: Course, config: Config, seed: int, on_round: Callable[["Search"], None]
    ) -> None:
        self.course, self.config, self._on_round = course, config, on_round
        self._random, self.steps = np.random.default_rng(seed), 0
        self._simulation, self._referee = self._started(_TESTERS), self._started(1)
        self._start = copied(self._referee.bodies)
        self.run: PlayedRun | None = None
        self._aims = np.zeros(1, layout(Aims))
        self._build_graph()
        self.rails = self._rail_records()
        self.begin_again()

    def _started(self, size: int) -> Simulation:
        course, config = self.course, self.config
        simulation = Simulation(size, config, TICKS, [Cheat.NONE], None)
        for index in range(size):
            self._begin(simulation, index)
        self._facts = simulation.geometry(course).facts[0]
        return simulation

    def _begin(self, simulation: Simulation, index: int) -> None:
        course, config = self.course, self.config
        start = course.start_pose(config.physics.radius, config.grind.hang_depth)
        armed = 1 << Trigger.VOID | 1 << Trigger.OFF_COURSE | has_goal(course) << Trigger.FINISH
        simulation.begin(
            index, course, [Placement(*start, 0.0, 0.0)], as_table(config), armed, False
        )

    def _build_graph(self) -> None:
        course, (aims,), (start,) = self.course, self._aims, self._start
        aims["lap_start"], aims["last_rail"], aims["best"] = -1, -1, math.inf
        if course.circuit is not None:
            track, station = course.circuit.track, float(start["route"]["station"])
            self.graph, self.start_node = graph_of_lap(track, station, self.config, course.finish)
            aims["lap_start"] = self.start_node
        else:
            end = Finish(position=self._facts["finish"], radius=self._facts["finish_radius"])
            goal = end if has_goal(course) else None
            self.graph = graph_of_level(
                course, self.config, load(start["position"]), goal, _SPARE_NODES
            )
            self.start_node = self._node_for(start["position"])
            if course.rails and course.finish is None:
                aims["last_rail"] = last = len(course.rails) - 1
                if len(both_ways := np.flatnonzero(self.graph.nodes["rail"] == last)):
                    self.graph.goals = both_ways[[len(both_ways) // 2 - 1]]
        aims["cell"], aims["first_spare"] = self.graph.cell, self.graph.first_spare

    def _node_for(self, start: Floats) -> int:
        """The nearest, or for a start in the air, a spare one."""
        graph = self.graph
        apart = np.linalg.norm(graph.nodes["centre"] - start, axis=1)
        apart[graph.goals] = math.inf
        if apart.min() < NEAR * graph.cell:
            return int(apart.argmin())
        graph.nodes["centre"][graph.first_spare], self._aims["spares"] = start, 1
        return graph.first_spare

    def _rail_records(self) -> np.ndarray:
        rails = np.zeros(len(self.course.rails), layout(RailRecord))
        firsts = self.graph.rail_firsts(len(rails))
        rails["first"], rails["count"] = firsts[:-1], np.diff(firsts) // 2
        rails["crossing"] = Crossing.NONE
        return rails

    def begin_again(self) -> None:
        """Forget every body but the one at the start."""
        graph, self.archive = self.graph, empty_archive(len(self.graph.nodes))
        self._testers = np.zeros(_TESTERS, layout(Tester))
        self._aims["finish"] = (-1, -1, 0)
        self._tables = SearchTables(
            *(self._aims, self._testers, self.rails, graph.nodes),
            *(graph.order.astype(float), graph.tree, self.archive),
        )
        self._directory = directory_of(self._tables)
        keep_start(self._address, self._start, self._referee.addresses, self.start_node)
        self.archive.places["leads_out"][self.start_node] = True

    @property
    def _address(self) -> int:
        return int(self._directory.ctypes.data)

    @property
    def reached(self) -> np.ndarray:
        """Whether a body has been at each node."""
        return np.asarray(self.archive.places["row"] > 0)

    @property
    def only_falls(self) -> bool:
        """Whether bodies have ended in the void, and none has stood anywhere or ridden a rail."""
        return bool(self._aims["has_fallen"][0] and not self._aims["has_stood"][0])

    def aim(
        self,
        *,
        haste: float,
        straying: float,
        seeks_ways_out: bool = False,
        drops_slow: bool = False,
    ) -> None:
        """Go on by the graph's ways as they now are. `Aims` explains the arguments."""
        (aims,), archive = self._aims, self.archive
        aims["haste"], aims["straying"], aims["seeks_ways_out"] = haste, straying, seeks_ways_out
        aims["drops_slow"] = drops_slow
        reached = archive.reached[: archive.counts["reached"][0]]
        seconds = archive.places["ticks"][reached["node"]] * self.config.physics.dt
        reached["promise"] = haste * seconds + self.graph.nodes["to_go"][reached["node"]].clip(
            0, LOST
        )

    def play_round(self) -> None:
        simulation, (aims,) = self._simulation, self._aims
        if not self._has_room(1):
            forget_dead_ends(self.archive, self._testers["trail"])
            if not self._has_room(2):
                self.begin_again()
        put_back, address, before = np.empty(_TESTERS, np.intp), self._address, aims["best"]
        for draws in self._random.random((_ROUND, _TESTERS, ALL_DRAWS)):
            count = explore(address, simulation.bodies, simulation.addresses, draws, put_back)
            simulation.put_in_worlds(put_back[:count])
            simulation.step(Rules.STRICT)
        self.steps += _ROUND * _TESTERS
        last, aims["finish"]["step"] = int(aims["finish"]["step"]), -1
        if last >= 0 and (run := self._replayed(actions_to(self.archive, last))):
            self.run = run
        else:
            aims["best"] = before
        self._on_round(self)

    def _has_room(self, rounds: int) -> bool:
        used = int(self.archive.counts["steps"][0])
        return used + rounds * _ROUND * _TESTERS <= len(self.archive.steps)

    def _replayed(self, actions: Floats) -> PlayedRun | None:
        """A saved body goes on alike only to within rounding, so a run counts as it replays."""
        referee, rows = self._referee, np.zeros(1, np.intp)
        self._begin(referee, 0)
        (body,), positions = referee.bodies, [referee.bodies["position"][0].copy()]
        for action in actions:
            controls.hold(action[None], controls.Controls.STEER, referee.bodies, rows, TICKS)
            referee.step(Rules.STRICT)
            positions.append(body["position"].copy())
            if body["trigger"] or referee.logs["reason"].any():
                break
        if body["trigger"] != Trigger.FINISH or referee.logs["reason"].any():
            return None
        seconds = int(body["tally"]["ticks"]) / self.config.physics.tick_rate
        return PlayedRun(seconds, actions[: len(positions) - 1], np.array(positions))

    def close(self) -> None:
        self._simulation.close()
        self._referee.close()
