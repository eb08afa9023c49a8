"""The network of a saved policy, for a run that begins from it."""

from typing import NamedTuple

import numpy as np

from railgrind.agents.runs.hyperparameters import Layer
from railgrind.common.errors import InputError
from railgrind.envs.inference.runner import Array, Runner, policy_file, read_model

_ACTIVATIONS = {"Sigmoid": "silu", "Relu": "relu", "Tanh": "tanh"}  # by the operator after a layer


class HeadStart(NamedTuple):
    policy: Runner
    layers: list[list[Array]]  # each one's weights, and its biases
    activation: str
    mean: Array  # that is taken off each element of an observation
    spread: Array  # by which it is then divided

    def network(self) -> Layer:
        """The settings that its shape decides. The first flat layer after a picture is not one."""
        widths = [len(weights) for weights, *_ in self.layers if weights.ndim == 2]
        is_picture = len(self.policy.shape) > 1
        return {"net_arch": tuple(widths[is_picture:-1]), "activation": self.activation}


def read_head_start(source: str) -> HeadStart:
    """From a run folder, an .onnx file or the id of a shipped policy."""
    try:
        return read_model(policy_file(source), _taken_apart)
    except InputError as error:
        raise InputError(f"train.init_from: {error}") from None


def _taken_apart(model: bytes) -> HeadStart:
    """The learner checks that what it builds from the parts acts as the policy does."""
    import onnx

    policy, graph = Runner(model), onnx.load_from_string(model).graph
    constants = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    kinds = [node.op_type for node in graph.node]
    operands = [
        [constants[name] for name in node.input if name in constants] for node in graph.node
    ]
    places = [k for k, kind in enumerate(kinds) if kind in ("Gemm", "Conv")]
    activation = _ACTIVATIONS.get(kinds[places[-2] + 1]) if len(places) > 1 else None
    if activation is None or any(len(operands[k]) != 2 for k in places) or len(graph.input) > 1:
        raise InputError("only a network of plain layers with silu, relu or tanh can be taken over")
    mean, spread = np.zeros(policy.shape[-1]), np.ones(policy.shape[-1])
    if kinds[:2] == ["Sub", "Div"] and operands[0] and operands[1]:
        mean, spread = mean + operands[0][0], spread * operands[1][0]
    return HeadStart(policy, [operands[k] for k in places], activation, mean, spread)
