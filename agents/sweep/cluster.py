"""Joining a Ray cluster, or starting a local one that talks to nothing but itself."""

import logging
import os
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from railgrind.common.errors import InputError

# Ray reads these as it is imported, and the processes that it starts inherit them.
_VARIABLES = {
    # Despite its name, on any system this keeps Ray on loopback, and stops it from finding its
    # own address by way of a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_worker_niceness": "0",  # at Ray's own 15, trials starve on a busy machine
}
LOCAL_NODE: dict[str, Any] = {
    "include_dashboard": False,
    "num_gpus": 0,
    "resources": {"TPU": 0},  # on finding one, Ray would ask a cloud's metadata service about it
    "object_store_memory": 2**28,  # bytes; only the spec passes through it
}
_CONNECT_TIMEOUT = 10.0  # s


def require_ray() -> None:
    if not all(map(find_spec, ("ray", "pandas", "pyarrow", "fsspec"))):  # Ray, and Tune's needs
        raise InputError(
            'sweeps need the extra railgrind[sweep]: pip install ".[sweep]" in a clone'
        )


@contextmanager
def confined() -> Iterator[None]:
    """Ray nodes that start within this block contact nothing beyond this machine."""
    with mock.patch.dict(os.environ, _VARIABLES):
        from ray._private import node, ray_constants

        # Even with the dashboard and the statistics off, Ray starts the dashboard's process, which
        # probes three clouds' metadata addresses. No setting stops that, so it is never started.
        # If a later Ray renames either of these, the patch fails and nothing starts.
        with (
            mock.patch.object(node.Node, "start_api_server"),
            mock.patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        ):
            yield


@contextmanager
def connected(address: str | None) -> Iterator[None]:
    """Be a driver on the cluster at `address`, or on a local Ray that ends with the block."""
    local = address in (None, "local")
    if address not in (None, "local", "auto"):
        _check_reachable(str(address))
    # A token for this one run keeps the machine's other users out of the local Ray.
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()} if local else {}
    with mock.patch.dict(os.environ, token), confined():
        import ray

        node: dict[str, Any] = LOCAL_NODE | {"_node_ip_address": "127.0.0.1"} if local else {}
        try:
            ray.init(
                address or "local", logging_level=logging.CRITICAL, log_to_driver=False, **node
            )
        except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
            if local:
                raise
            cause = " ".join(str(error.__cause__ or error).split())
            raise InputError(
                f"cannot join the Ray cluster at {address} (run this on one of its nodes): {cause}"
            ) from None
        try:
            yield
        finally:
            ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray would keep trying a wrong address for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or "/" in address:
        raise InputError(f"--address must be auto or the head node's HOST:PORT, not {address!r}")
    try:
        socket.create_connection((host, port), _CONNECT_TIMEOUT).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"no Ray cluster answers at {address!r}: {error}") from None
