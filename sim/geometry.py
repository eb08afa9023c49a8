"""A course as the tables that the tick reads. `building.py` fills them."""

from typing import Annotated, NamedTuple

from railgrind.common.compiled.boxtree import BoxTree
from railgrind.common.compiled.directory import AnyTables
from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Array3, Record, RowsOf, Table
from railgrind.common.schema import Floats
from railgrind.courses.circuits.walls import Wall
from railgrind.courses.ground import Ground
from railgrind.courses.pieces import Piece
from railgrind.rails.path import Network
from railgrind.sim.route import Section


class Facts(Record):
    ground: bool
    has_ziplines: bool
    goal: int  # the number of its kind
    is_circuit: bool  # the route is a closed lap
    finish_is_given: bool  # else the route's end is the finish
    finish: Array3
    finish_radius: float  # m
    length: float  # of the route, m
    void_height: float  # m


class Geometry(NamedTuple):
    facts: Annotated[Table, RowsOf(Facts)]  # one row
    walls: Annotated[Table, RowsOf(Wall)]
    wall_tree: BoxTree
    pieces: Annotated[Table, RowsOf(Piece)]
    piece_tree: BoxTree
    rails: Network
    route: Annotated[Table, RowsOf(Section)]
    rail_stations: Floats  # of each rail sample
    goal_tables: AnyTables  # whatever else the kind of goal needs


@law
def ground_in(geometry: Geometry) -> Ground:
    return Ground(geometry.facts[0].ground, geometry.pieces, geometry.piece_tree)
