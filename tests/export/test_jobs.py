"""Our own jobs take an exported model."""

import pickle

import numpy as np
import pytest
from transformers import AutoTokenizer

from extra_tokenizers import ExportedModel, SpellingCorrector, predict_answers, predict_entities
from extra_tokenizers.runtime.loading import runtime_of
from tests.support.command import run
from tests.support.process import WITHOUT_TORCH, python
from tests.support.samples import SENTENCES

pytestmark = pytest.mark.integrations


def with_rounded_scores(result):
    if isinstance(result, list):
        return [*map(with_rounded_scores, result)]
    return result | {"score": pytest.approx(result["score"], abs=1e-4)}


@pytest.mark.parametrize(
    ("head", "predict"),
    [("TokenClassification", predict_entities), ("QuestionAnswering", predict_answers)],
)
def test_spans_equal_torchs(export_of, head, predict):
    model, tokenizer, folder = export_of(f"ChineseBertFor{head}")
    rows = [{"text": text, "question": "猫", "context": text} for text in SENTENCES]
    exported = pickle.loads(pickle.dumps(ExportedModel.from_pretrained(folder, quantized=False)))
    found = predict(rows, exported, AutoTokenizer.from_pretrained(folder))
    assert any(found)
    assert found == with_rounded_scores(predict(rows, model, tokenizer))


def test_the_int8_model_is_the_default(export_of):
    folder = export_of("ChineseBertForTokenClassification")[2]
    assert ExportedModel.from_pretrained(folder).path.name == "model_quantized.onnx"


def test_readings_of_ones_own_are_refused(export_of):
    _, tokenizer, folder = export_of("ChineseBertForTokenClassification")
    row = {"text": "行", "readings": "hang2"}
    with pytest.raises(TypeError, match="reads its own pinyin"):
        predict_entities(row, ExportedModel.from_pretrained(folder), tokenizer, pinyin="readings")


def test_a_folder_that_is_no_export(export_of, model_folder):
    with pytest.raises(ValueError, match="is not an export"):
        ExportedModel.from_pretrained(model_folder)


def test_a_masked_lm_runs_its_head_only_where_it_is_asked(export_of):
    model, tokenizer, folder = export_of("ChineseBertForMaskedLM")
    exported = ExportedModel.from_pretrained(folder, quantized=False)
    inputs = tokenizer(SENTENCES, padding=True, return_tensors="np", return_pinyin_ids=False).data
    mask = inputs["attention_mask"].copy()
    mask[[0, 3], [1, 2]] = 2
    assert exported(inputs["input_ids"], mask)["logits"].shape == (1, 2, len(tokenizer))

    places = np.array([3, 0, 3]), np.array([2, 1, 1]), np.array([200, 5])
    with runtime_of(model).predicting():
        expected = runtime_of(model).log_probabilities(inputs, *places)
    np.testing.assert_allclose(
        runtime_of(exported).log_probabilities(inputs, *places), expected, atol=1e-4
    )


@pytest.fixture(scope="module")
def corrector_export(folders, tmp_path_factory):
    pytest.importorskip("onnxscript", reason="needs the export extra")
    folder = tmp_path_factory.mktemp("corrector")
    assert run("export", folders / "chinesebert", folder, "--int8").exit_code == 0
    return folder


@pytest.mark.parametrize("quantized", [None, False])
def test_the_corrector(corrector_export, quantized):
    corrector = SpellingCorrector.from_pretrained(corrector_export, quantized=quantized)
    assert corrector("今天天汽很好\n我很高心", words=["很高兴"])["text"] == "今天天气很好\n我很高兴"


def test_the_command_needs_no_torch(corrector_export, tmp_path):
    (tmp_path / "draft.txt").write_bytes("我很高心".encode())
    program = WITHOUT_TORCH + "from extra_tokenizers.cli import app; app()"
    printed = python("-c", program, "correct", "--model", corrector_export, tmp_path / "draft.txt")
    assert printed.stdout == "我很高兴"
