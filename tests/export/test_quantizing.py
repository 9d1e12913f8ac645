"""The int8 model: its error on the two traits of BERT that are hard to round, and its batches."""

import numpy as np
import pytest

from extra_tokenizers import ExportedModel
from tests.support.samples import SENTENCES

onnx = pytest.importorskip("onnx", reason="needs the export extra")
pytest.importorskip("torch", reason="needs the export extra")
pytestmark = pytest.mark.integrations


def int8_errors(inputs, weights, folder, bias=0):
    """Of one layer, which is prepared on the first batch and run on the second."""
    from onnxruntime import InferenceSession

    from extra_tokenizers.export import quantizing

    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18]> '
        "layer (float[B, L, I] x) => (float[B, L, O] y) { h = Identity(x) p = MatMul(h, w) "
        "y = Add(p, b) }"
    )
    inputs, weights = inputs.astype(np.float32), weights.astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
    bias = np.full(weights.shape[1], bias, np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(bias, "b"))
    onnx.save(model, folder / "float.onnx")
    quantizing.write(folder / "float.onnx", folder / "int8.onnx", {"x": inputs[:1]}, 64)
    (actual,) = InferenceSession(folder / "int8.onnx").run(None, {"x": inputs[1:]})
    return actual - (inputs[1] @ weights + bias)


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


def test_a_small_token_is_as_exact_beside_a_large_one(tmp_path):
    random = np.random.default_rng(0)
    inputs = random.standard_normal((2, 2, 64)) * np.array([[1000], [1]])
    errors = int8_errors(inputs, random.standard_normal((64, 64)) / 8, tmp_path)
    assert errors[0, 1].std() < 0.05


def test_the_bias_is_not_scaled_with_the_token(tmp_path):
    """ONNX Runtime would do that, if it could join the bias with the product."""
    errors = int8_errors(np.ones((2, 3, 64)), np.eye(64), tmp_path, bias=10)
    assert np.abs(errors).max() < 0.01


def test_a_token_of_zeros_gives_zeros(tmp_path):
    assert not int8_errors(np.zeros((2, 3, 64)), np.ones((64, 64)), tmp_path).any()


@pytest.mark.parametrize("head", ["MaskedLM", "SequenceClassification", "TokenClassification"])
@pytest.mark.parametrize("length", [20, 300])
def test_a_text_gives_the_same_logits_in_any_batch(export_of, head, length):
    _, tokenizer, folder = export_of(f"ChineseBertFor{head}")
    model = ExportedModel.from_pretrained(folder, quantized=True)
    batch = tokenizer(SENTENCES, padding="max_length", max_length=length, return_pinyin_ids=False)
    for text, in_batch in zip(SENTENCES, model(**batch)["logits"], strict=True):
        (alone,) = model(**tokenizer([text], return_pinyin_ids=False))["logits"]
        np.testing.assert_allclose(in_batch[: len(alone)], alone, atol=1e-4)


def test_onnx_runtime_computes_each_gelu_in_one_pass(export_of, tmp_path):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(tmp_path / "optimized.onnx")
    folder = export_of("ChineseBertForMaskedLM")[2]
    onnxruntime.InferenceSession(folder / "onnx/model_quantized.onnx", options)
    assert "Erf" not in {node.op_type for node in onnx.load(tmp_path / "optimized.onnx").graph.node}


def test_the_decoder_is_not_restored_from_the_token_table(export_of):
    _, tokenizer, folder = export_of("ChineseBertForMaskedLM")
    graph = onnx.load(folder / "onnx/model_quantized.onnx").graph
    shapes = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    in_integers = [shapes[node.input[1]] for node in graph.node if node.op_type == "MatMulInteger"]
    assert [16, len(tokenizer)] in in_integers
