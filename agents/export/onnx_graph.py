"""Torch layers as plain ONNX operators, which game engines' importers take."""

from typing import Any

import numpy as np
import onnx
from torch import nn

from railgrind.common.errors import InputError

_OPSET = 15
_IR_VERSION = 8
_ACTIVATIONS = {nn.Tanh: "Tanh", nn.ReLU: "Relu", nn.Sigmoid: "Sigmoid", nn.SELU: "Selu"}
_IDLE_LAYERS = (nn.Identity, nn.Dropout)


class Graph:
    """A value is known by its name. Anything else that an operator is given becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, *shape: int) -> str:
        self._inputs.append(_described(name, *shape))
        return name

    def output(self, name: str, value: str, width: int | None) -> None:
        """It comes ahead of earlier outputs. With no `width`, it is a whole number for each row."""
        (node,) = (node for node in self._nodes if node.name == value)
        node.output[0] = name
        self._outputs.insert(0, _described(name) if width is None else _described(name, width))

    def output_choices(self, name: str, logits: str, counts: list[int]) -> None:
        """The likeliest of each group of so many logits, as whole numbers."""
        sizes = f"{name}_counts"
        self._constants.append(onnx.numpy_helper.from_array(np.array(counts, np.int64), sizes))
        groups = self._split(logits, len(counts), sizes)
        picked = self.add("Concat", *(self.add("ArgMax", each, axis=1) for each in groups), axis=1)
        self.output(name, picked, len(counts))
        self._outputs[0].type.tensor_type.elem_type = onnx.TensorProto.INT64

    def add(self, operator: str, *operands: Any, **attributes: Any) -> str:
        name = f"{operator.lower()}{len(self._nodes)}"
        inputs = [self._named(each, f"{name}_constant{k}") for k, each in enumerate(operands, -1)]
        self._nodes.append(onnx.helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def add_layer(self, layer: nn.Module, value: str) -> str:
        if isinstance(layer, _IDLE_LAYERS):
            return value
        if type(layer) in _ACTIVATIONS:
            return self.add(_ACTIVATIONS[type(layer)], value)
        if isinstance(layer, nn.Linear):
            bias = [] if layer.bias is None else [_array(layer.bias)]
            return self.add("Gemm", value, _array(layer.weight), *bias, transB=1)
        if isinstance(layer, nn.Flatten):
            return self.add("Flatten", value) if self._has_pictures else value
        if isinstance(layer, nn.Conv2d) and not isinstance(layer.padding, str):
            bias = [] if layer.bias is None else [_array(layer.bias)]
            steps = {
                "strides": layer.stride,
                "pads": layer.padding * 2,
                "dilations": layer.dilation,
            }
            return self.add("Conv", value, _array(layer.weight), *bias, group=layer.groups, **steps)
        if isinstance(layer, nn.SiLU):
            return self.add("Mul", self.add("Sigmoid", value), value)
        if isinstance(layer, nn.GELU):
            share = self.add("Add", self.add("Erf", self.add("Mul", value, 0.5**0.5)), 1.0)
            return self.add("Mul", self.add("Mul", value, 0.5), share)
        if isinstance(layer, nn.LeakyReLU):
            return self.add("LeakyRelu", value, alpha=layer.negative_slope)
        if isinstance(layer, nn.ELU):
            return self.add("Elu", value, alpha=layer.alpha)
        if isinstance(layer, nn.Hardtanh):
            return self.add("Clip", value, layer.min_val, layer.max_val)
        if isinstance(layer, nn.LSTM):
            return self._add_lstm(layer, value)
        raise InputError(
            f"the layer {type(layer).__name__} cannot be exported; evaluate and record do take it"
        )

    def model(self, producer: str, version: str) -> onnx.ModelProto:
        parts = (self._nodes, "policy", self._inputs, self._outputs, self._constants)
        return onnx.helper.make_model(
            onnx.helper.make_graph(*parts),
            ir_version=_IR_VERSION,
            opset_imports=[onnx.helper.make_opsetid("", _OPSET)],
            producer_name=producer,
            producer_version=version,
        )

    @property
    def _has_pictures(self) -> bool:
        return any(node.op_type == "Transpose" for node in self._nodes)

    def _add_lstm(self, lstm: nn.LSTM, value: str) -> str:
        """One step. The state has each layer's hidden values and then its cell's."""
        width = 2 * lstm.num_layers * lstm.hidden_size
        before, after = self._split(self.input("state", width), 2 * lstm.num_layers), []
        for k, parameters in enumerate(lstm.all_weights):
            from_value, from_hidden, *biases = map(_array, parameters)
            joined = self.add("Concat", value, before[2 * k], axis=1)
            weights, bias = np.hstack([from_value, from_hidden]), np.sum(biases, axis=0)
            gates = self._split(self.add("Gemm", joined, weights, bias, transB=1), 4)
            admit, keep, emit = (self.add("Sigmoid", gates[gate]) for gate in (0, 1, 3))
            news = self.add("Mul", admit, self.add("Tanh", gates[2]))
            cell = self.add("Add", self.add("Mul", keep, before[2 * k + 1]), news)
            value = self.add("Mul", emit, self.add("Tanh", cell))
            after += [value, cell]
        self.output("next_state", self.add("Concat", *after, axis=1), width)
        return value

    def _split(self, value: str, count: int, *sizes: str) -> list[str]:
        name = self.add("Split", value, *sizes, axis=1)
        self._nodes[-1].output[:] = [f"{name}_{k}" for k in range(count)]
        return list(self._nodes[-1].output)

    def _named(self, operand: Any, name: str) -> str:
        if isinstance(operand, str):
            return operand
        self._constants.append(onnx.numpy_helper.from_array(np.asarray(operand, np.float32), name))
        return name


def _array(parameter: Any) -> Any:
    return parameter.detach().cpu().numpy()


def _described(name: str, *shape: int) -> onnx.ValueInfoProto:
    kind = onnx.TensorProto.FLOAT if shape else onnx.TensorProto.INT64
    return onnx.helper.make_tensor_value_info(name, kind, ["batch", *shape])
