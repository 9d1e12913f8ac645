"""Our own jobs take an exported model."""

import pickle

import numpy as np
import pytest
from datasets import Dataset
from transformers import AutoTokenizer, pipeline

from extra_tokenizers import (
    ExportedModel,
    SpellingCorrector,
    predict_answers,
    predict_entities,
    predict_labels,
)
from extra_tokenizers.runtime.models import runtime_of
from extra_tokenizers.runtime.sessions import import_onnxruntime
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


def test_labels_equal_the_pipelines(export_of):
    model, tokenizer, folder = export_of("ChineseBertForSequenceClassification")
    rows = [{"text": text} for text in SENTENCES] + [{"text": "猫", "text_pair": "银行行长"}]
    expected = pipeline("text-classification", model, tokenizer=tokenizer)(rows, top_k=None)
    exported = ExportedModel.from_pretrained(folder, quantized=False)
    found = predict_labels(rows, exported, AutoTokenizer.from_pretrained(folder), top_k=None)
    assert found == with_rounded_scores(expected)


@pytest.fixture
def tagger_export(export_of):
    return export_of("ChineseBertForTokenClassification")[2]


@pytest.mark.filterwarnings("ignore:Specified provider")
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "model_quantized.onnx"),
        ({"providers": ["CPUExecutionProvider"]}, "model_quantized.onnx"),
        ({"providers": [("CPUExecutionProvider", {})]}, "model_quantized.onnx"),
        ({"providers": ["CUDAExecutionProvider", "CPUExecutionProvider"]}, "model.onnx"),
        ({"providers": ["CUDAExecutionProvider"], "quantized": True}, "model_quantized.onnx"),
    ],
)
def test_int8_is_the_default_only_on_the_cpu(tagger_export, options, expected):
    assert ExportedModel.from_pretrained(tagger_export, **options).path.name == expected


def threads_of(model):
    return model._session.get_session_options().intra_op_num_threads


def test_the_default_threads_are_those_of_the_process_that_unpickles(tagger_export, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    pickled = pickle.dumps(ExportedModel.from_pretrained(tagger_export))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert threads_of(pickle.loads(pickled)) == 1


def test_threads_survive_a_pickle(tagger_export):
    model = ExportedModel.from_pretrained(tagger_export, threads=3)
    assert threads_of(pickle.loads(pickle.dumps(model))) == 3


@pytest.mark.slow
def test_a_model_with_threads_runs_in_the_workers_of_map(tagger_export):
    model = ExportedModel.from_pretrained(tagger_export, quantized=False, threads=1)
    tokenizer = AutoTokenizer.from_pretrained(tagger_export)

    def count(row):
        return {"count": len(predict_entities(row["text"], model, tokenizer))}

    dataset = Dataset.from_dict({"text": SENTENCES})
    assert dataset.map(count, num_proc=2).to_dict() == dataset.map(count).to_dict()


def test_threads_must_be_positive(tagger_export):
    with pytest.raises(ValueError, match="threads must be a positive integer"):
        ExportedModel.from_pretrained(tagger_export, threads=0)


@pytest.fixture
def session_options(tagger_export):
    options = import_onnxruntime("Testing", "onnx").SessionOptions()
    options.intra_op_num_threads = 3
    return options


def test_the_users_session_options_are_kept(tagger_export, session_options):
    model = ExportedModel.from_pretrained(tagger_export, sess_options=session_options)
    assert threads_of(model) == 3


def test_threads_beside_session_options_are_refused(tagger_export, session_options):
    with pytest.raises(TypeError, match="intra_op_num_threads"):
        ExportedModel.from_pretrained(tagger_export, threads=1, sess_options=session_options)


def test_pickling_session_options_points_to_threads(tagger_export, session_options):
    model = ExportedModel.from_pretrained(tagger_export, sess_options=session_options)
    with pytest.raises(TypeError, match="pass threads="):
        pickle.dumps(model)


def test_pinyin_ids_point_to_the_exports_tokenizer(tagger_export, bert):
    with pytest.raises(TypeError, match=r"got pinyin_ids.*the export's own tokenizer"):
        ExportedModel.from_pretrained(tagger_export)(**bert(["银行"], return_tensors="np"))


@pytest.mark.parametrize("input_ids", [[101, 102], [[101, 102], [101, 5, 102]]])
def test_ids_that_are_no_padded_batch_say_how_to_make_one(tagger_export, input_ids):
    with pytest.raises(ValueError, match="a list of texts, with padding=True"):
        ExportedModel.from_pretrained(tagger_export)(input_ids)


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
