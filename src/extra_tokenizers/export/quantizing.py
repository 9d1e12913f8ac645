"""ONNX Runtime's dynamic quantization, with settings that are right on any processor."""

from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic

from extra_tokenizers.export.graph import quietly
from extra_tokenizers.utils.ragged import Array

_Layer = tuple[onnx.NodeProto, onnx.TensorProto]
"""A matrix product, and its weights."""
_FLOAT_COLUMNS = 8
"""Of each feed-forward block. With bert-base-chinese, more make the logits no better."""


def write(source: Path, dest: Path, sample: dict[str, Array]) -> None:
    """Weights get 7 bits, since 8 can overflow on a processor without VNNI.

    A scale for each of a matrix's columns makes up for that. `sample` is a batch of inputs.
    """
    proto = onnx.load(source)
    del proto.graph.value_info[:]  # The quantizer transposes some weights, but not these shapes.
    in_float = _prepare(proto, sample)
    with quietly():
        quantize_dynamic(
            proto,
            dest,
            op_types_to_quantize=["MatMul", "Gather"],
            nodes_to_exclude=in_float,
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )


def _prepare(proto: onnx.ModelProto, sample: dict[str, Array]) -> list[str]:
    """Rearrange the graph for rounding, with equal results. Gives the nodes to leave in float."""
    graph = proto.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    uses = Counter(name for node in graph.node for name in node.input)
    layers_by_input: dict[str, list[_Layer]] = {}
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in weights and uses[node.input[1]] == 1:
            layers_by_input.setdefault(node.input[0], []).append((node, weights[node.input[1]]))

    in_float = []
    for name, peaks in _peaks(proto, list(layers_by_input), sample).items():
        for node, matrix in layers_by_input[name]:
            if matrix.dims[0] > matrix.dims[1]:  # The second layer of a feed-forward block.
                in_float += _split_off_columns(graph, node, matrix)
        _smooth(graph, layers_by_input[name], peaks)
    return in_float


def _split_off_columns(
    graph: onnx.GraphProto, node: onnx.NodeProto, matrix: onnx.TensorProto
) -> list[str]:
    """Compute the columns with the largest weights apart, and give the nodes that do it.

    BERT has a few columns in which one huge weight would make all the others round to 0. They feed
    the channels that dominate the next normalization, so their errors would shift every output.
    """
    values = numpy_helper.to_array(matrix).copy()
    columns = np.argsort(-np.abs(values).max(axis=0))[:_FLOAT_COLUMNS]
    narrow = _with_constant(graph, "MatMul", node.input[0], values[:, columns])
    widen = _with_constant(graph, "MatMul", narrow.output[0], np.eye(values.shape[1])[columns])
    values[:, columns] = 0
    matrix.CopyFrom(numpy_helper.from_array(values, matrix.name))
    output = node.output[0]
    node.output[0] = f"{output}_rest"
    add = helper.make_node("Add", [node.output[0], widen.output[0]], [output])
    for position, new in enumerate((narrow, widen, add), list(graph.node).index(node) + 1):
        graph.node.insert(position, new)
    return [narrow.name, widen.name]


def _smooth(graph: onnx.GraphProto, layers: list[_Layer], peaks: Array) -> None:
    """Shrink the channels that stand out in these layers' input, and grow their weights to match.

    An input is rounded to 256 steps of one size. A few of BERT's channels are dozens of times as
    large as the rest, which would then get only a few steps. With a median peak of 1, a channel
    that peaks at 64 is divided by 8, and its weights are multiplied by 8. This is the idea of
    SmoothQuant (Xiao et al., 2023).
    """
    factors = np.sqrt(np.maximum(peaks / (np.median(peaks) or np.inf), 1)).astype(np.float32)
    first, _ = layers[0]
    shrink = _with_constant(graph, "Mul", first.input[0], 1 / factors)
    for node, matrix in layers:
        node.input[0] = shrink.output[0]
        grown = numpy_helper.to_array(matrix) * factors[:, None]
        matrix.CopyFrom(numpy_helper.from_array(grown, matrix.name))
    graph.node.insert(list(graph.node).index(first), shrink)


def _with_constant(
    graph: onnx.GraphProto, operation: str, source: str, constant: Array
) -> onnx.NodeProto:
    """A new node, whose constant is added to the graph."""
    name = f"{operation}_for_int8_{len(graph.initializer)}"
    graph.initializer.append(numpy_helper.from_array(constant.astype(np.float32), f"{name}_by"))
    return helper.make_node(operation, [source, f"{name}_by"], [f"{name}_output"], name)


def _peaks(proto: onnx.ModelProto, names: list[str], sample: dict[str, Array]) -> dict[str, Array]:
    """Each channel's largest magnitude, in these values inside the graph."""
    outputs = proto.graph.output
    count = len(outputs)
    outputs.extend(map(helper.make_empty_tensor_value_info, names))
    values = onnxruntime.InferenceSession(proto.SerializeToString()).run(names, sample)
    del outputs[count:]
    return {
        name: np.abs(value).reshape(-1, value.shape[-1]).max(axis=0)
        for name, value in zip(names, values, strict=True)
    }
