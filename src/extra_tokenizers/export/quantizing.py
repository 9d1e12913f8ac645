"""ONNX Runtime's dynamic quantization, with settings that are right on any processor."""

from pathlib import Path

import onnx
from onnxruntime.quantization import QuantType, quantize_dynamic

from extra_tokenizers.export.graph import quietly


def write(source: Path, dest: Path) -> None:
    """Weights get 7 bits, since 8 can overflow on a processor without VNNI.

    A scale for each of a matrix's columns makes up for that.
    """
    proto = onnx.load(source)
    del proto.graph.value_info[:]  # The quantizer transposes some weights, but not these shapes.
    with quietly():
        quantize_dynamic(
            proto,
            dest,
            op_types_to_quantize=["MatMul", "Gather"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
