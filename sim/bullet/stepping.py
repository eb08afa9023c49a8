"""Writing velocities to Bullet, stepping it and reading the bodies back: half of a step's time.

Bullet's client copies 30 kB for each answer about a body, and PyBullet asks twice, for the pose and
for the velocity. Compiled code asks once, through the C API that PyBullet itself is built on
(`PhysicsClientC_API.h`), and reads the answer where Bullet's server wrote it. That place is private
to Bullet, so only tested builds are read this way. The others go through PyBullet's Python
functions, with the same results.
"""

import sys
from importlib import metadata
from pathlib import Path

import numpy as np
import pybullet
from llvmlite.binding import add_symbol
from numba import carray
from numba.types import ExternalFunction, float64, intc, intp
from numpy.typing import NDArray

from railgrind.common.compiled.kernels import kernel, law, pointer
from railgrind.common.schema import Floats
from railgrind.sim.bullet.symbols import find_functions

BodyIds = NDArray[np.intc]

# Contacts kept from tick to tick make results depend on the past, so steps run without. The setting
# is process-wide, hence Bullet's default is put back for users' other clients.
_CONTACT_BREAKING, _DEFAULT_CONTACT_BREAKING = 1e-9, 0.02  # m
_POSE_SIZE, _VELOCITY_SIZE = 7, 6
_LARGEST_CLIENT = 9 << 20  # bytes; 8 MiB of it are for the server's answers
REPORT_SIZE = _POSE_SIZE + _VELOCITY_SIZE

_TESTED_BUILDS = {("linux", "3.2.7"), ("linux", "3.2.5")}  # PyPI's and conda-forge's

# Handles and pointers pass as addresses.
_handle_of = ExternalFunction("getPhysicsClient", intp(intc))
_submit = ExternalFunction("b3SubmitClientCommand", intc(intp, intp))
_status = ExternalFunction("b3ProcessServerStatus", intp(intp))
_settings_command = ExternalFunction("b3InitPhysicsParamCommand", intp(intp))
_set_breaking = ExternalFunction("b3PhysicsParamSetContactBreakingThreshold", intc(intp, float64))
_pose_command = ExternalFunction("b3CreatePoseCommandInit", intp(intp, intc))
_set_linear = ExternalFunction("b3CreatePoseCommandSetBaseLinearVelocity", intc(intp, intp))
_set_angular = ExternalFunction("b3CreatePoseCommandSetBaseAngularVelocity", intc(intp, intp))
_step_command = ExternalFunction("b3InitStepSimulationCommand", intp(intp))
_state_command = ExternalFunction("b3RequestActualStateCommandInit", intp(intp, intc))
_state_in = ExternalFunction("b3GetStatusActualState", intc(*[intp] * 8))


def _link() -> bool:
    """Tell the compiler where those functions are, if this build of PyBullet shows them all."""
    names = [value.symbol for value in globals().values() if isinstance(value, ExternalFunction)]
    # The module's entry lies beside the one hidden function, so it vouches for that address.
    addresses = find_functions(Path(pybullet.__file__), [*names, "PyInit_pybullet"])
    if addresses is None:
        return False
    for name in names:
        add_symbol(name, addresses[name])
    return True


def _is_tested_build() -> bool:
    installed = metadata.distributions(name="pybullet", path=[str(Path(pybullet.__file__).parent)])
    return any((sys.platform, each.version) in _TESTED_BUILDS for each in installed)


HAS_C_API = _is_tested_build() and _link()


def read_body(client_id: int, body: int) -> tuple[float, ...]:
    """A report: position, orientation, linear and angular velocity."""
    position, orientation = pybullet.getBasePositionAndOrientation(body, client_id)
    linear, angular = pybullet.getBaseVelocity(body, client_id)
    return (*position, *orientation, *linear, *angular)


def step_through_python(
    client_id: int, bodies: list[int], velocities: Floats, reports: Floats
) -> None:
    for body, (linear, angular) in zip(bodies, velocities.reshape(-1, 2, 3).tolist(), strict=True):
        pybullet.resetBaseVelocity(body, linear, angular, client_id)
    configure = pybullet.setPhysicsEngineParameter
    try:
        configure(contactBreakingThreshold=_CONTACT_BREAKING, physicsClientId=client_id)
        pybullet.stepSimulation(client_id)
    finally:
        configure(contactBreakingThreshold=_DEFAULT_CONTACT_BREAKING, physicsClientId=client_id)
    reports[:] = [read_body(client_id, body) for body in bodies]


@kernel
def find_answers(client_id: int, body: int) -> tuple[int, int]:
    """How many bytes past the status the server writes a pose and the velocities, or else zeros.

    One block of memory holds the client's status, then the server's answer, then the client's copy
    of it. The API gives the first and the last, and `body`'s pose shows the one between. The block
    may hold what an earlier client left there, so the pose must be one that no body has had.
    """
    handle, found = _handle_of(client_id), np.zeros(2, np.intp)
    status = _run(handle, _state_command(handle, body))
    _state_in(status, 0, 0, 0, 0, found.ctypes.data, found[1:].ctypes.data, 0)
    if 0 < found[0] - status < _LARGEST_CLIENT:
        pose = carray(pointer(found[0]), _POSE_SIZE, np.int64)
        for address in range(status, found[0], pose.itemsize):
            words, same = carray(pointer(address), _POSE_SIZE, np.int64), True
            for k in range(_POSE_SIZE):
                same &= words[k] == pose[k]
            if same:
                return address - status, address - status + found[1] - found[0]
    return 0, 0


@kernel
def step_through_c(
    client_id: int,
    to_pose: int,
    to_velocity: int,
    bodies: BodyIds,
    velocities: Floats,
    reports: Floats,
) -> bool:
    """Returns whether every body could be read: a user may have removed one."""
    handle = _handle_of(client_id)
    if not handle:
        return False
    for row in range(len(bodies)):
        command = _pose_command(handle, bodies[row])
        _set_linear(command, velocities[row, :3].ctypes.data)
        _set_angular(command, velocities[row, 3:].ctypes.data)
        _submit(handle, command)
    _break_contacts_at(handle, _CONTACT_BREAKING)
    status = _run(handle, _step_command(handle))  # a client has only one
    is_whole = status != 0
    for row in range(len(bodies) if is_whole else 0):
        _submit(handle, _state_command(handle, bodies[row]))
        is_whole &= _state_in(status, 0, 0, 0, 0, 0, 0, 0) != 0
        for k, value in enumerate(carray(pointer(status + to_pose), _POSE_SIZE, np.float64)):
            reports[row, k] = value
        for k, value in enumerate(
            carray(pointer(status + to_velocity), _VELOCITY_SIZE, np.float64)
        ):
            reports[row, _POSE_SIZE + k] = value
    _break_contacts_at(handle, _DEFAULT_CONTACT_BREAKING)
    return is_whole


@law
def _run(handle: int, command: int) -> int:
    """Returns the status, which a direct connection has ready at once."""
    _submit(handle, command)
    status: int = _status(handle)
    return status


@law
def _break_contacts_at(handle: int, distance: float) -> None:
    command = _settings_command(handle)
    _set_breaking(command, distance)
    _run(handle, command)
