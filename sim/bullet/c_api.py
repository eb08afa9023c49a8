"""Bullet's C API (`PhysicsClientC_API.h`), which PyBullet itself is built on, for compiled code.

Bullet's client copies 30 kB for each answer about a body, and PyBullet asks twice, for the pose and
for the velocity. Here it is asked once, and the answer is read where Bullet's server wrote it. That
place is private to Bullet, so only tested builds are used this way.
"""

import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pybullet
from llvmlite.binding import add_symbol
from numba.types import ExternalFunction, float64, intc, intp, void

from railgrind.common.compiled.directory import floats_at
from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Array13
from railgrind.sim.bullet.symbols import find_symbols

POSE_SIZE, REPORT_SIZE = 7, 13  # a report is a position, an orientation and both velocities
_LARGEST_CLIENT = 9 << 20  # bytes; 8 MiB of it are for the server's answers
_TESTED_BUILDS = {("linux", "3.2.7"), ("linux", "3.2.5")}  # PyPI's and conda-forge's

# Handles and pointers pass as addresses.
handle_of = ExternalFunction("getPhysicsClient", intp(intc))
_submit = ExternalFunction("b3SubmitClientCommand", intc(intp, intp))
_status = ExternalFunction("b3ProcessServerStatus", intp(intp))
_settings_command = ExternalFunction("b3InitPhysicsParamCommand", intp(intp))
_set_breaking = ExternalFunction("b3PhysicsParamSetContactBreakingThreshold", intc(intp, float64))
_pose_command = ExternalFunction("b3CreatePoseCommandInit", intp(intp, intc))
_set_position = ExternalFunction("b3CreatePoseCommandSetBasePosition", intc(intp, *[float64] * 3))
_set_turn = ExternalFunction("b3CreatePoseCommandSetBaseOrientation", intc(intp, *[float64] * 4))
_set_linear = ExternalFunction("b3CreatePoseCommandSetBaseLinearVelocity", intc(intp, intp))
_set_angular = ExternalFunction("b3CreatePoseCommandSetBaseAngularVelocity", intc(intp, intp))
_filter_command = ExternalFunction("b3CollisionFilterCommandInit", intp(intp))
_set_filter = ExternalFunction("b3SetCollisionFilterGroupMask", void(intp, *[intc] * 4))
_step_command = ExternalFunction("b3InitStepSimulationCommand", intp(intp))
_state_command = ExternalFunction("b3RequestActualStateCommandInit", intp(intp, intc))
_state_in = ExternalFunction("b3GetStatusActualState", intc(*[intp] * 8))


def _is_tested_build() -> bool:
    installed = metadata.distributions(name="pybullet", path=[str(Path(pybullet.__file__).parent)])
    return any((sys.platform, each.version) in _TESTED_BUILDS for each in installed)


def _link() -> dict[str, int]:
    """Tell the compiler where those functions are. Gives nothing unless this build shows all."""
    names = [value.symbol for value in globals().values() if isinstance(value, ExternalFunction)]
    # The module's entry lies beside the hidden symbols, so it vouches for their addresses.
    wanted, library = [*names, "gDbvtMargin", "PyInit_pybullet"], Path(pybullet.__file__)
    addresses = (_is_tested_build() and find_symbols(library, wanted)) or {}
    for name in names:
        add_symbol(name, addresses.get(name, 1))  # what is never called must still be linked
    return addresses


# The metres by which the broadphase grows a body's bounds. It is process-wide, and has no call.
MARGIN_ADDRESS = _link().get("gDbvtMargin", 0)
HAS_C_API = MARGIN_ADDRESS != 0


@kernel
def find_answers(client_id: int, body: int) -> tuple[int, int, int]:
    """The addresses of the status and of the pose and velocities that the server writes, or zeros.

    One block of memory holds the client's status, then the server's answer, then the client's copy
    of it. The API gives the first and the last, and `body`'s pose shows the one between. The block
    may hold what an earlier client left there, so the pose must be one that no body has had.
    """
    handle, found = handle_of(client_id), np.zeros(2, np.intp)
    status = _run(handle, _state_command(handle, body))
    _state_in(status, 0, 0, 0, 0, found.ctypes.data, found.ctypes.data + found.itemsize, 0)
    if 0 < found[0] - status < _LARGEST_CLIENT:
        pose = floats_at(found[0], POSE_SIZE)
        for address in range(status, found[0], pose.itemsize):
            numbers, same = floats_at(address, POSE_SIZE), True
            for k in range(POSE_SIZE):
                same &= numbers[k] == pose[k]
            if same:
                return status, address, address + found[1] - found[0]
    return 0, 0, 0


@law
def place(handle: int, body: int, report: Array13) -> None:
    command = _pose_command(handle, body)
    _set_position(command, report[0], report[1], report[2])
    _set_turn(command, report[3], report[4], report[5], report[6])
    _submit_with_velocities(handle, command, report[POSE_SIZE:].ctypes.data)


@law
def set_velocities(handle: int, body: int, address: int) -> None:
    """Six numbers lie at `address`."""
    _submit_with_velocities(handle, _pose_command(handle, body), address)


@law
def _submit_with_velocities(handle: int, command: int, address: int) -> None:
    _set_linear(command, address)
    _set_angular(command, address + 3 * 8)
    _submit(handle, command)


@law
def set_filter(handle: int, body: int, group: int, mask: int) -> None:
    command = _filter_command(handle)
    _set_filter(command, body, -1, group, mask)
    _submit(handle, command)


@law
def break_contacts_at(handle: int, distance: float) -> None:
    command = _settings_command(handle)
    _set_breaking(command, distance)
    _submit(handle, command)


@law
def step(handle: int) -> None:
    _submit(handle, _step_command(handle))


@law
def ask_for_state(handle: int, body: int, status: int) -> bool:
    """Have the server write its answer. Returns whether it knows the body."""
    _submit(handle, _state_command(handle, body))
    is_known: bool = _state_in(status, 0, 0, 0, 0, 0, 0, 0) != 0
    return is_known


@law
def _run(handle: int, command: int) -> int:
    """Returns the status, which a direct connection has ready at once."""
    _submit(handle, command)
    status: int = _status(handle)
    return status
