"""The export of a sentence-transformers folder."""

import json
import shutil

import numpy as np
import pytest
from transformers import AutoTokenizer

from extra_tokenizers import ExportedModel
from tests.support.command import refusal, run
from tests.support.samples import SENTENCES, read_json, update_json

pytestmark = pytest.mark.integrations
TEXTS = [*SENTENCES, "银行" * 200]


def outputs_of(folder, texts, quantized=False):
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = ExportedModel.from_pretrained(folder, quantized=quantized)
    return model(**tokenizer(texts, padding=True, truncation=True))


@pytest.mark.parametrize(("quantized", "tolerance"), [(False, 1e-4), (True, 0.05)])
def test_the_embedding_equals_the_librarys(embedder, quantized, tolerance):
    model, folder = embedder
    embeddings = outputs_of(folder, TEXTS, quantized)["sentence_embedding"]
    np.testing.assert_allclose(embeddings, model.encode(TEXTS), atol=tolerance)


def test_the_tokens_states_stay_the_first_output(embedder):
    assert next(iter(outputs_of(embedder[1], TEXTS))) == "last_hidden_state"


@pytest.mark.parametrize(
    "name",
    [
        "modules.json",
        "config_sentence_transformers.json",
        "1_Pooling/config.json",
        "2_Dense/config.json",
        "2_Dense/model.safetensors",
    ],
)
def test_the_files_that_other_servers_read_are_copied(embedder, name):
    folder = embedder[1]
    assert (folder / name).read_bytes() == (folder.with_name("source") / name).read_bytes()


def test_the_length_limit_is_where_other_servers_look(embedder):
    assert read_json(embedder[1] / "sentence_bert_config.json")["max_seq_length"] == 300


@pytest.fixture
def copy(embedder, tmp_path):
    return shutil.copytree(embedder[1].with_name("source"), tmp_path / "source")


def change_module(folder, index, **changes):
    modules = read_json(folder / "modules.json")
    modules[index] |= changes
    (folder / "modules.json").write_text(json.dumps(modules))


def test_each_of_the_librarys_other_modules_is_refused_by_name(copy, tmp_path):
    from sentence_transformers import models

    exported = {"Dense", "Dropout", "LayerNorm", "Normalize", "Pooling"}
    others = {*models.__all__, "SpladePooling"} - exported
    for name in sorted(others):
        change_module(copy, 2, type=f"sentence_transformers.models.{name}")
        assert f"the module {name}," in refusal(run("export", copy, tmp_path / "out"))


@pytest.mark.parametrize(
    ("index", "changes", "message"),
    [
        (1, {"type": "my_code.Pooling"}, "the module my_code.Pooling,"),
        (0, {"type": "sentence_transformers.models.Router"}, "the module Router,"),
        (0, {"path": "0_Transformer"}, "save it in a new folder"),
        (1, {"path": "../1_Pooling"}, "save it in a new folder"),
        (1, {"type": "sentence_transformers.models.Normalize"}, "no Pooling module"),
    ],
)
def test_modules_that_are_refused(copy, tmp_path, index, changes, message):
    change_module(copy, index, **changes)
    assert message in refusal(run("export", copy, tmp_path / "out"))


@pytest.mark.parametrize("content", ["", "[]", "{}", "[1]", '[{"path": ""}]'])
def test_a_broken_list_of_modules_is_refused(copy, tmp_path, content):
    (copy / "modules.json").write_text(content)
    assert "not a list of sentence-transformers" in refusal(run("export", copy, tmp_path / "out"))


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("1_Pooling/config.json", {"include_prompt": False}, "include_prompt=False"),
        ("config_sentence_transformers.json", {"model_type": "SparseEncoder"}, "a SparseEncoder"),
    ],
)
def test_settings_that_are_refused(copy, tmp_path, name, changes, message):
    update_json(copy / name, **changes)
    assert message in refusal(run("export", copy, tmp_path / "out"))


def test_a_graph_with_another_pooling_fails_the_check(embedder, copy, tmp_path, monkeypatch):
    graph = embedder[1] / "onnx/model.onnx"
    monkeypatch.setattr(
        "extra_tokenizers.export.graph.write", lambda source, path: shutil.copy(graph, path)
    )
    update_json(copy / "2_Dense/config.json", activation_function="torch.nn.ReLU")
    assert "sentence_embedding differs" in refusal(run("export", copy, tmp_path / "out"))


def test_a_reranker_whose_only_module_is_the_transformer_is_a_classifier(source, quick, tmp_path):
    shutil.copytree(source, tmp_path / "reranker")
    modules = [{"path": "", "type": "sentence_transformers.models.Transformer"}]
    (tmp_path / "reranker/modules.json").write_text(json.dumps(modules))
    run("export", tmp_path / "reranker", tmp_path / "out")
    config = read_json(tmp_path / "out/config.json")
    assert config["architectures"] == ["BertForSequenceClassification"]
