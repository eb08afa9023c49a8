"""The kernels that take bodies through Bullet's worlds.

`worlds` has the address of each world's directory. All but the last are full, so a body's row gives
its world and its slot there.
"""

from railgrind.common.compiled.directory import tables_as
from railgrind.common.compiled.kernels import borrowing_kernel, law
from railgrind.common.compiled.records import Table
from railgrind.common.schema import Indices
from railgrind.sim.addresses import Addresses, geometry_at
from railgrind.sim.bullet import calls
from railgrind.sim.bullet.calls import WorldTables
from railgrind.sim.bullet.colliders import put_back, put_in_world, update_colliders
from railgrind.sim.character.racer_collisions import settle_shoves
from railgrind.sim.progress.standings import rank_all
from railgrind.sim.tick import Cheats, command_field, read_placed, read_stepped


@borrowing_kernel
def run_ticks(
    worlds: Addresses,
    bodies: Table,
    addresses: Addresses,
    logs: Table,
    cheats: Cheats,
    gravity: float,
    rules: int,
    first_tick: int,
    last_tick: int,
) -> None:
    """Each world runs all of its ticks while it is in the processor's cache."""
    for first in range(0, len(bodies), _capacity(worlds)):
        world, _ = _slot_of(worlds, first)
        rows = slice(first, first + len(world.slots))
        for tick in range(first_tick, last_tick):
            _tick(world, bodies[rows], addresses[rows], logs[rows, tick], cheats, gravity, rules)
    if len(cheats) > 1:
        rank_all(bodies)


@law
def _tick(
    world: WorldTables,
    bodies: Table,
    addresses: Addresses,
    logs: Table,
    cheats: Cheats,
    gravity: float,
    rules: int,
) -> None:
    racers = len(cheats)
    for first in range(0, len(bodies), racers):
        seats, geometry = slice(first, first + racers), geometry_at(addresses, first)
        velocities = world.velocities[seats]
        command_field(bodies[seats], geometry, gravity, cheats, rules, logs[seats], velocities)
        for slot in range(first, first + racers):
            if bodies[slot].colliders_changed:
                has_floor = geometry.facts[0].ground
                update_colliders(world.connection[0], world.slots, slot, bodies[slot], has_floor)
    calls.step(world)
    if racers > 1:
        settle_shoves(bodies, addresses, world.velocities, world.reports)
        for slot in range(len(bodies)):
            if bodies[slot].racing.is_put_back:
                put_back(world, slot)
    for slot in range(len(bodies)):
        if not bodies[slot].racing.is_out:
            geometry = geometry_at(addresses, slot)
            read_stepped(bodies[slot], geometry, world.reports[slot], logs[slot])


@borrowing_kernel
def put_scenes(
    worlds: Addresses, bodies: Table, addresses: Addresses, scenes: Indices, racers: int
) -> None:
    """Make Bullet's bodies agree with the records of those in `scenes`."""
    for scene in scenes:
        for row in range(scene * racers, (scene + 1) * racers):
            world, slot = _slot_of(worlds, row)
            put_in_world(world, slot, bodies[row], geometry_at(addresses, row).facts[0].ground)


@borrowing_kernel
def read_scene(
    worlds: Addresses, bodies: Table, addresses: Addresses, scene: int, racers: int, is_new: bool
) -> None:
    for row in range(scene * racers, (scene + 1) * racers):
        world, slot = _slot_of(worlds, row)
        calls.read(world, slot)
        if not bodies[row].racing.is_out:
            read_placed(bodies[row], geometry_at(addresses, row), world.reports[slot], is_new)


@law
def _capacity(worlds: Addresses) -> int:
    return len(tables_as(WorldTables, worlds[0]).slots)


@law
def _slot_of(worlds: Addresses, row: int) -> tuple[WorldTables, int]:
    world, slot = divmod(row, _capacity(worlds))
    return tables_as(WorldTables, worlds[world]), slot
