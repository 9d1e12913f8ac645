"""ONNX Runtime, OpenVINO and transformers.js give one answer, on the same texts."""

import json
import subprocess
import sys

import numpy as np
import pytest
from transformers import AutoTokenizer

from extra_tokenizers import ExportedModel
from extra_tokenizers.chinesebert.tasks import MODELS
from tests.support.samples import SENTENCES

torch = pytest.importorskip("torch", reason="needs the export extra")
pytestmark = pytest.mark.integrations
TEXTS = [*SENTENCES, "，".join(SENTENCES) * 4]
"""None is too long for a model, since transformers.js would cut its `[SEP]` off too."""
EXPORTS = [*MODELS, "embedder"]
"""Among them, `ChineseBertModel` has an added word, phrases of its own and `context="loose"`."""
FILES = {"fp32": "model.onnx", "q8": "model_quantized.onnx"}


@pytest.fixture(scope="module")
def case_of(export_of, request):
    """Gives an export's folder, the name of an output, and that output in torch."""

    def case_of(name):
        if name == "embedder":
            model, folder = request.getfixturevalue("embedder")
            return folder, "sentence_embedding", model.encode(TEXTS)
        model, tokenizer, folder = export_of(name)
        batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
        if "Choice" in name:
            batch = {key: values[None] for key, values in batch.items()}
        output, expected = next(iter(model(**batch).items()))
        return folder, output, expected.detach().numpy()

    return case_of


def inputs_for(folder):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    batch = tokenizer(TEXTS, padding=True, truncation=True, return_tensors="np")
    is_choice = "MultipleChoice" in (folder / "config.json").read_text()
    return {key: values[None] if is_choice else values for key, values in batch.items()}


def check(actual, case, dtype):
    folder, output, expected = case
    if dtype == "fp32":
        np.testing.assert_allclose(actual, expected, atol=1e-4)
    else:
        # A last bit may tip a value to the next integer, so a few outputs differ among runtimes.
        in_onnx_runtime = ExportedModel.from_pretrained(folder)(**inputs_for(folder))[output]
        assert np.median(np.abs(actual - in_onnx_runtime)) < 1e-4
        np.testing.assert_allclose(actual, expected, atol=0.1 * max(1, np.abs(expected).max()))


@pytest.mark.parametrize("dtype", FILES)
@pytest.mark.parametrize("name", EXPORTS)
def test_onnx_runtime(case_of, name, dtype):
    folder, output, _ = case = case_of(name)
    model = ExportedModel.from_pretrained(folder, quantized=dtype == "q8")
    check(model(**inputs_for(folder))[output], case, dtype)


@pytest.mark.parametrize("dtype", FILES)
@pytest.mark.parametrize("name", EXPORTS)
def test_the_file_is_valid_at_ir_version_8(case_of, name, dtype):
    import onnx

    proto = onnx.load(case_of(name)[0] / "onnx" / FILES[dtype])
    onnx.checker.check_model(proto, full_check=True)
    assert proto.ir_version == 8


@pytest.fixture(scope="module")
def openvino():
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "openvino_telemetry", None)  # It would report the import.
        return pytest.importorskip("openvino")


@pytest.mark.parametrize("dtype", FILES)
@pytest.mark.parametrize("name", EXPORTS)
def test_openvino(openvino, case_of, name, dtype):
    folder, output, _ = case = case_of(name)
    # Where the processor has bfloat16, that is its default.
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
    model = openvino.Core().compile_model(folder / "onnx" / FILES[dtype], "CPU", settings)
    check(model(inputs_for(folder))[output], case, dtype)


JAVASCRIPT = """
import { AutoModel, AutoTokenizer } from "@huggingface/transformers";
const { cases, texts } = JSON.parse(process.argv[2]);
const results = {};
for (const [name, [folder, output]] of Object.entries(cases)) {
  const tokenizer = await AutoTokenizer.from_pretrained(folder);
  const inputs = tokenizer(texts, { padding: true, truncation: true });
  results[name] = {};
  for (const dtype of ["fp32", "q8"]) {
    const model = await AutoModel.from_pretrained(folder, { dtype });
    results[name][dtype] = (await model(inputs))[output].tolist();
  }
}
console.log(JSON.stringify(results));
"""
IN_JAVASCRIPT = [name for name in EXPORTS if "Choice" not in name]  # It has no multiple choice.


@pytest.fixture(scope="module")
def from_javascript(case_of, node_project):
    (node_project / "outputs.mjs").write_text(JAVASCRIPT)
    cases = {name: [*map(str, case_of(name)[:2])] for name in IN_JAVASCRIPT}
    command = ["node", "outputs.mjs", json.dumps({"cases": cases, "texts": TEXTS})]
    printed = subprocess.run(command, cwd=node_project, capture_output=True, check=True).stdout
    return json.loads(printed)


@pytest.mark.node
@pytest.mark.parametrize("dtype", FILES)
@pytest.mark.parametrize("name", IN_JAVASCRIPT)
def test_transformers_js(from_javascript, case_of, name, dtype):
    check(np.array(from_javascript[name][dtype]), case_of(name), dtype)
