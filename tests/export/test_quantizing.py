"""The two traits of BERT that plain dynamic quantization gets wrong."""

import numpy as np
import pytest

onnx = pytest.importorskip("onnx", reason="needs the export extra")
pytest.importorskip("torch", reason="needs the export extra")
pytestmark = pytest.mark.integrations


def int8_errors(inputs, weights, folder):
    """Of one layer, which is prepared on the first batch and run on the second."""
    from onnxruntime import InferenceSession

    from extra_tokenizers.export import quantizing

    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18]> '
        "layer (float[N, I] x) => (float[N, O] y) { h = Identity(x) y = MatMul(h, w) }"
    )
    inputs, weights = inputs.astype(np.float32), weights.astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    onnx.save(model, folder / "float.onnx")
    quantizing.write(folder / "float.onnx", folder / "int8.onnx", {"x": inputs[0]})
    (actual,) = InferenceSession(folder / "int8.onnx").run(None, {"x": inputs[1]})
    return actual - inputs[1] @ weights


def test_a_channel_that_stands_out(tmp_path):
    """The other channels would be rounded to steps of 5, and the error be as large as the sum."""
    random, sizes = np.random.default_rng(0), np.array([300] + [1] * 63)
    inputs = random.standard_normal((2, 50, 64)) * sizes
    weights = random.standard_normal((64, 64)) / sizes[:, None] / 8
    assert int8_errors(inputs, weights, tmp_path).std() < 0.2


def test_a_weight_that_stands_out(tmp_path):
    """The others in its column would round to 0, and their sum of about 1.3 be lost."""
    random = np.random.default_rng(0)
    inputs, weights = random.random((2, 50, 256)), np.full((256, 64), 0.01)
    weights[3, 40] = 5
    assert np.abs(int8_errors(inputs, weights, tmp_path)).max() < 0.05
