"""Rewriting a float graph for int8, with a scale for each token.

ONNX Runtime's own quantizer takes one scale from the whole batch, padding included, so a text's
answer would depend on its neighbours. Here every token is rounded on its own, with ONNX's standard
operators. A product `y = x @ weights` becomes

    step = what one integer stands for in this token's row of x
    q    = QuantizeLinear(x / step)
    y    = MatMulInteger(q, rounded_weights) * (step * column_steps)
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from extra_tokenizers.utils.ragged import Array

_LARGEST_WEIGHT = 64
"""Weights get 7 bits, since sums of 8-bit ones overflow on a processor without VNNI."""
_LARGEST_ENTRY = 127
"""An embedding table is in no product, so it gets all 8 bits."""
_MIDDLE = 128
"""The integer that stands for 0 in an input that has both signs alike."""
_LOW = 32
"""The integer that stands for 0 after GELU, which gives nothing below -0.17."""
_FLOAT_COLUMNS = 8
"""How many columns of each feed-forward block stay in float. More make BERT no better."""
_TINY = np.float32(1e-20)
"""The smallest step, so that a row of zeros is not divided by zero."""
_LAST_AXIS = np.array([-1], np.int64)


class _Rounded(NamedTuple):
    """The names, in the graph, of a layer's input as integers and of what restores it."""

    integers: str
    """`[tokens, channels]`"""
    steps: str
    """`[tokens, 1]`"""
    batch_shape: str
    """The input's shape without its channels."""


def write(source: Path, dest: Path, sample: Mapping[str, Array], hidden_size: int) -> None:
    """Write the int8 version of a graph. `sample` is a batch of inputs to measure its ranges on."""
    proto = onnx.load(source)
    graph = proto.graph
    constants = _read_constants(graph)
    # A tagger's last layer is narrow. It takes no time, so it stays exact.
    layers = [
        node
        for node in graph.node
        if node.op_type == "MatMul"
        and node.input[1] in constants
        and constants[node.input[1]].shape[-1] >= hidden_size
    ]
    peaks = _measure_peaks(proto, sorted({layer.input[0] for layer in layers}), sample)
    products = {layer.output[0] for layer in layers if layer.input[0] in peaks}

    rewriter = _Rewriter(constants, peaks)
    for node in graph.node:
        if node.output[0] in products:
            rewriter.add_product(node)
        elif node.op_type == "Gather" and _is_float_table(constants.get(node.input[0])):
            rewriter.add_lookup(node)
        elif node.output[0] not in constants:
            rewriter.nodes.append(node)
    onnx.save(rewriter.finish(proto), dest)


def _read_constants(graph: onnx.GraphProto) -> dict[str, Array]:
    """Return the weights by name, with the transposed ones among them.

    A masked LM's decoder is the token table, transposed. As a matrix of its own it is rounded
    once, and does not have to be restored from the table at each call.
    """
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "Transpose" and node.input[0] in constants:
            axes = helper.get_node_attr_value(node, "perm")
            constants[node.output[0]] = constants[node.input[0]].transpose(axes)
    return constants


def _is_float_table(values: Array | None) -> bool:
    return values is not None and values.dtype == np.float32 and values.ndim == 2


def _measure_peaks(
    proto: onnx.ModelProto, names: list[str], sample: Mapping[str, Array]
) -> dict[str, Array]:
    """Return each channel's largest magnitude, for those of the values that have a row per token.

    The others have one row for a whole text, as after pooling, and their layers stay in float.
    """
    outputs = proto.graph.output
    count = len(outputs)
    outputs.extend(map(helper.make_empty_tensor_value_info, names))
    values = onnxruntime.InferenceSession(proto.SerializeToString()).run(names, sample)
    del outputs[count:]
    return {
        name: np.abs(value).max(axis=(0, 1))
        for name, value in zip(names, values, strict=True)
        if value.ndim == 3
    }


class _Rewriter:
    """Collects the nodes and the constants of the int8 graph."""

    def __init__(self, constants: Mapping[str, Array], peaks: Mapping[str, Array]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self._constants = dict(constants)
        self._peaks = peaks
        self._rounded: dict[str, _Rounded] = {}
        self._widened: set[str] = set()

    def add_lookup(self, node: onnx.NodeProto) -> None:
        """Replace a look-up in an embedding table. Each of the table's rows gets its own step."""
        table, ids = node.input
        integers, steps = _round_weights(self._constants[table], _LARGEST_ENTRY, axis=1)
        rows = self._add("Cast", self._add("Gather", integers, ids), to=TensorProto.FLOAT)
        self._add("Mul", rows, self._add("Gather", steps, ids))
        self.nodes[-1].output[0] = node.output[0]

    def add_product(self, node: onnx.NodeProto) -> None:
        """Replace the product of a layer's input and its weights."""
        source = node.input[0]
        weights = self._constants[node.input[1]]
        rows, columns = weights.shape
        if rows > columns:
            self._add_narrowing_product(source, weights)
        else:
            self._add_smoothed_product(source, weights)
        self.nodes[-1].output[0] = node.output[0]
        if rows < columns:
            self._widened.add(node.output[0])

    def _add_smoothed_product(self, source: str, weights: Array) -> None:
        """Shrink the channels that stand out in the input, and grow their weights to match.

        A token is rounded to 256 steps of one size. A few of BERT's channels are dozens of times as
        large as the rest, which would then get only a few steps. With a median peak of 1, a channel
        that peaks at 64 is divided by 8, and its weights are multiplied by 8. This is the idea of
        SmoothQuant (Xiao et al., 2023).
        """
        peaks = self._peaks[source]
        factors = np.sqrt(np.maximum(peaks / (np.median(peaks) or np.inf), 1)).astype(np.float32)
        if source not in self._rounded:  # Query, key and value share their input.
            smoothed = self._add("Mul", source, 1 / factors)
            self._rounded[source] = self._round_tokens(smoothed, _MIDDLE)
        self._multiply(self._rounded[source], _MIDDLE, weights * factors[:, None])

    def _add_narrowing_product(self, source: str, weights: Array) -> None:
        """Add the second layer of a feed-forward block, with its largest columns in float.

        BERT has a few columns in which one huge weight would make all the others round to 0. They
        feed the channels that dominate the next normalization, so their errors would shift every
        output. The input is not smoothed: its large channels differ from token to token.
        """
        largest = np.argsort(-np.abs(weights).max(axis=0))[:_FLOAT_COLUMNS]
        exact = self._add("MatMul", source, weights[:, largest])
        in_place = self._add("MatMul", exact, np.eye(weights.shape[1], dtype=np.float32)[largest])
        rest = weights.copy()
        rest[:, largest] = 0
        rounded = self._multiply(self._round_tokens(source, _LOW), _LOW, rest)
        self._add("Add", rounded, in_place)

    def _round_tokens(self, source: str, zero: int) -> _Rounded:
        """Round each token to the integers from 0 to 255, among which `zero` stands for 0.

        The step is the smallest with which both of the token's extremes fit. With `zero` at 128:

            token      -2.0   0.3   25.4
            step       max(25.4 / 127, 2.0 / 128) = 0.2
            integers   118    130   255
        """
        tokens = self._add("Flatten", source, axis=2)
        highest = self._add("ReduceMax", tokens, _LAST_AXIS)
        lowest = self._add("ReduceMin", tokens, _LAST_AXIS)
        step_above = self._add("Div", highest, np.float32(255 - zero))
        step_below = self._add("Div", lowest, np.float32(-zero))
        steps = self._add("Max", step_above, step_below, _TINY)
        # QuantizeLinear could take the steps itself, but OpenVINO lays them along the wrong axis.
        in_steps = self._add("Div", tokens, steps)
        integers = self._add("QuantizeLinear", in_steps, np.float32(1), np.uint8(zero))
        return _Rounded(integers, steps, self._add("Shape", source, end=2))

    def _multiply(self, tokens: _Rounded, zero: int, weights: Array) -> str:
        """Multiply in integers, and return the name of the result in float.

        ONNX Runtime joins the product, the cast and the scaling into one operator. The `Reshape`
        keeps the layer's bias out of that operator, which would scale the bias by the token's step.
        """
        integers, column_steps = _round_weights(weights, _LARGEST_WEIGHT, axis=0)
        sums = self._add("MatMulInteger", tokens.integers, integers, np.uint8(zero))
        unscaled = self._add("Cast", sums, to=TensorProto.FLOAT)
        product = self._add("Mul", unscaled, self._add("Mul", tokens.steps, column_steps[0]))
        width = np.array(weights.shape[1:], np.int64)
        return self._add("Reshape", product, self._add("Concat", tokens.batch_shape, width, axis=0))

    def _add(self, operation: str, *inputs: str | Array | np.generic, **attributes: int) -> str:
        """Add a node, and return the name of its output. An input is a name or a constant."""
        name = f"int8_{operation}_{len(self.nodes)}"
        input_names = []
        for position, value in enumerate(inputs):
            if not isinstance(value, str):
                self._constants[f"{name}_input_{position}"] = np.asarray(value)
                value = f"{name}_input_{position}"
            input_names.append(value)
        self.nodes.append(helper.make_node(operation, input_names, [name], name, **attributes))
        return name

    def finish(self, original: onnx.ModelProto) -> onnx.ModelProto:
        """Return the new model, with the inputs and outputs of the original."""
        graph = original.graph
        used = {name for node in self.nodes for name in node.input}
        initializers = [
            numpy_helper.from_array(values, name)
            for name, values in self._constants.items()
            if name in used
        ]
        # With these shapes, ONNX Runtime joins a bias and the GELU after it. With the others, it
        # would join a residual and its normalization, which is four times as slow as the two apart.
        shapes = [shape for shape in graph.value_info if shape.name in self._widened]
        new_graph = helper.make_graph(
            self.nodes, graph.name, graph.input, graph.output, initializers, value_info=shapes
        )
        return helper.make_model(
            new_graph, ir_version=original.ir_version, opset_imports=original.opset_import
        )


def _round_weights(weights: Array, largest: int, axis: int) -> tuple[Array, Array]:
    """Return the weights as integers up to `largest`, and the step that they share along an axis.

    >>> integers, steps = _round_weights(np.array([[1.0, -4.0], [0.5, 0.1]]), 64, axis=1)
    >>> integers.tolist(), steps.tolist()
    ([[16, -64], [64, 13]], [[0.0625], [0.0078125]])
    """
    steps = np.maximum(np.abs(weights).max(axis=axis, keepdims=True) / largest, _TINY)
    return np.round(weights / steps).astype(np.int8), steps.astype(np.float32)
