"""A real Ray cluster on loopback. Tests keep it in a `Worker`, so that pytest never loads Ray."""

from railgrind.agents.sweep.cluster import LOCAL_NODE, confined

_LEAN = {"no_monitor": True, "include_log_monitor": False}  # nothing scales it or reads its logs


class LoopbackCluster:
    """The head has no CPUs, so trials run on the other node."""

    def __init__(self):
        with confined():
            from ray.cluster_utils import Cluster

            self._cluster = Cluster()
        self._add(cpus=0)

    def address(self):
        return self._cluster.address

    def start_node(self):
        self._node = self._add(cpus=1)

    def kill_node(self):
        self._cluster.remove_node(self._node, allow_graceful=False)

    def shut_down(self):
        self._cluster.shutdown()

    def _add(self, cpus):
        with confined():
            return self._cluster.add_node(
                wait=False, num_cpus=cpus, node_ip_address="127.0.0.1", **LOCAL_NODE, **_LEAN
            )
