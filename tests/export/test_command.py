"""`extra-tokenizers export`: what it writes, and what it refuses."""

import json
import shutil

import huggingface_hub
import numpy as np
import pytest
import transformers

import extra_tokenizers as ours
from extra_tokenizers.chinesebert.tasks import MODELS
from tests.support import samples
from tests.support.command import refusal, run
from tests.support.process import full_disk, python
from tests.support.samples import SENTENCES

torch = pytest.importorskip("torch", reason="needs the train extra")
pytestmark = pytest.mark.integrations
TAGGER = "ChineseBertForTokenClassification"


@pytest.mark.parametrize("name", [*MODELS, "BertForSequenceClassification"])
def test_any_batch_gives_torchs_outputs(export_of, name):
    model, tokenizer, folder = export_of(name)
    exported = ours.ExportedModel.from_pretrained(folder, quantized=False)
    for texts in (["猫"], SENTENCES):
        batch = tokenizer(texts, texts[::-1], padding=True, return_tensors="pt")
        batch = {key: value[None] if "Choice" in name else value for key, value in batch.items()}
        expected = model(**batch)
        batch.pop("pinyin_ids", None)
        outputs = exported(**batch)
        assert list(outputs) == list(expected)
        for key, values in outputs.items():
            np.testing.assert_allclose(values, expected[key].detach(), atol=1e-4)


def test_the_folder_is_plain_berts(export_of):
    _, tokenizer, folder = export_of(TAGGER)
    config = samples.read_json(folder / "config.json")
    assert (config["model_type"], config["architectures"]) == (
        "bert",
        ["BertForTokenClassification"],
    )
    assert config["id2label"]["1"] == "B-LOC"
    stock = transformers.AutoTokenizer.from_pretrained(folder)
    assert type(stock) is transformers.BertTokenizer
    assert stock(SENTENCES)["input_ids"] == tokenizer(SENTENCES)["input_ids"]


def test_the_graph_has_no_glyphs_and_no_paths(export_of):
    content = (export_of(TAGGER)[2] / "onnx/model.onnx").read_bytes()
    assert b"glyph" not in content
    assert b"site-packages" not in content


def logits_of(export_of, text):
    model, tokenizer, _ = export_of(TAGGER)
    return model(**tokenizer(text, return_tensors="pt")).logits.detach().numpy()


ALONE = """
import json, sys
sys.modules.update(extra_tokenizers=None, torch=None, transformers=None)
import numpy, onnxruntime, tokenizers
encoded = tokenizers.Tokenizer.from_file("tokenizer.json").encode(sys.argv[1])
inputs = {"input_ids": encoded.ids, "attention_mask": encoded.attention_mask}
inputs["token_type_ids"] = encoded.type_ids
session = onnxruntime.InferenceSession("onnx/model.onnx")
print(json.dumps(session.run(None, {k: numpy.array([v]) for k, v in inputs.items()})[0].tolist()))
"""


def test_onnx_runtime_and_tokenizers_alone(export_of):
    printed = python("-c", ALONE, SENTENCES[1], cwd=export_of(TAGGER)[2])
    np.testing.assert_allclose(
        json.loads(printed.stdout), logits_of(export_of, SENTENCES[1]), atol=1e-4
    )
    assert printed.stderr == ""


def test_an_export_that_is_off_leaves_nothing(source, quick, tmp_path):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(source)
    model.classifier.bias.data += 0.01
    shutil.copytree(source, tmp_path / "other")
    model.save_pretrained(tmp_path / "other")
    assert "differs from torch's by 1.0e-02" in refusal(
        run("export", tmp_path / "other", tmp_path / "out")
    )
    assert [path.name for path in tmp_path.iterdir()] == ["other"]


def test_a_full_disk_gives_one_line(source, quick, tmp_path):
    with full_disk(20_000):
        result = run("export", source, tmp_path / "out")
    assert "too large" in refusal(result)
    assert not list(tmp_path.iterdir())


def test_a_normalizer_of_the_users_own_is_kept(source, quick, tmp_path):
    from tokenizers import normalizers

    shutil.copytree(source, tmp_path / "own")
    tokenizer = ours.ChineseBertTokenizer.from_pretrained(source)
    backend = tokenizer.backend_tokenizer
    backend.normalizer = normalizers.Sequence([normalizers.Replace("狗", "猫"), backend.normalizer])
    with pytest.warns(UserWarning, match="says model_type='bert'"):
        tokenizer.save_pretrained(tmp_path / "own")
    assert run("export", tmp_path / "own", tmp_path / "out").exit_code == 0
    assert transformers.AutoTokenizer.from_pretrained(tmp_path / "out").tokenize("狗") == ["猫"]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"adapter_config.json": {}}, [], "merge_and_unload()"),
        ({"config.json": {"architectures": ["CrfTagger"]}}, [], "CrfTagger, whose head is unknown"),
        ({"config.json": {"model_type": "roberta"}}, [], "not BERT or ChineseBERT"),
        ({}, ["--task", "question-answering"], "its weights lack qa_outputs"),
        ({}, ["--task", "token-classification"], "trained for text-classification, and not for"),
        ({}, ["--task", "multiple-choice"], "trained for text-classification, and not for"),
        ({}, ["--task", "ner"], "--task must be one of"),
        ({}, ["--check-on", "absent.txt"], "absent.txt"),
    ],
)
def test_refusals(source, tmp_path, files, options, message):
    shutil.copytree(source, tmp_path / "source")
    for name, changes in files.items():
        samples.update_json(tmp_path / "source" / name, **changes)
    assert message in refusal(run("export", tmp_path / "source", tmp_path / "out", *options))


def test_a_folder_with_something_in_it_is_refused(source):
    assert "not an empty folder" in refusal(run("export", source, source.with_name("out")))


def exported_config(source, tmp_path, **changes):
    shutil.copytree(source, tmp_path / "source")
    samples.update_json(tmp_path / "source/config.json", **changes)
    assert run("export", tmp_path / "source", tmp_path / "out").exit_code == 0
    return samples.read_json(tmp_path / "out/config.json")


@pytest.mark.parametrize("label2id", [None, {"LABEL_0": 0, "LABEL_1": 1, "LABEL_2": 2}])
def test_label2id_follows_id2label(source, quick, tmp_path, label2id):
    config = exported_config(source, tmp_path, label2id=label2id)
    assert config["label2id"] == {"O": 0, "B-LOC": 1, "I-LOC": 2}


@pytest.mark.parametrize("key", ["output_hidden_states", "output_attentions"])
def test_outputs_that_the_graph_lacks_are_not_promised(source, quick, tmp_path, key):
    assert key not in exported_config(source, tmp_path, **{key: True})


def test_the_problem_type_is_kept(source, quick, tmp_path):
    config = exported_config(source, tmp_path, problem_type="multi_label_classification")
    assert config["problem_type"] == "multi_label_classification"


def test_a_tokenizer_without_token_types_stays_so(source, quick, tmp_path):
    shutil.copytree(source, tmp_path / "source")
    names = ["input_ids", "attention_mask"]
    samples.update_json(tmp_path / "source/tokenizer_config.json", model_input_names=names)
    assert run("export", tmp_path / "source", tmp_path / "out").exit_code == 0
    assert list(transformers.AutoTokenizer.from_pretrained(tmp_path / "out")("猫", "猫")) == names


def test_an_added_token_without_an_embedding_is_named(source, tmp_path):
    shutil.copytree(source, tmp_path / "source")
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    tokenizer.add_tokens(["行长"])
    tokenizer.save_pretrained(tmp_path / "source")
    message = refusal(run("export", tmp_path / "source", tmp_path / "out"))
    assert f"'行长' the id {len(tokenizer) - 1}, but the model has only" in message


def test_a_cached_model_is_exported_offline(source, quick, hub, tmp_path, monkeypatch):
    hub.publish("me/classifier", source)
    for path in source.iterdir():  # The cache then knows of no file that is absent.
        huggingface_hub.hf_hub_download("me/classifier", path.name)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    result = run("export", "me/classifier", tmp_path / "out")
    assert result.exit_code == 0, result.stderr


def test_offline_an_encoder_says_that_it_may_have_had_pooling(model_folder, hub, monkeypatch):
    from extra_tokenizers.export import sources

    hub.publish("me/encoder", model_folder)
    transformers.AutoTokenizer.from_pretrained("me/encoder")
    transformers.AutoModel.from_pretrained("me/encoder")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    reports = []
    sources.load("me/encoder", "feature-extraction", reports.append)
    assert "without pooling" in "".join(reports)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_reading_for_another_vocabulary_is_refused(model_folder, tmp_path):
    model = ours.ChineseBertModel.from_pretrained(model_folder)
    model.resize_token_embeddings(model.config.vocab_size + 1, mean_resizing=False)
    for_model, saved = (ours.ChineseBertTokenizer.from_pretrained(model_folder) for _ in range(2))
    for_model.add_tokens(["行长"])
    saved.add_tokens(["银行"])
    model.set_tokenizer(for_model)
    for each in (model, saved):
        each.save_pretrained(tmp_path / "source")
    assert "set_tokenizer" in refusal(run("export", tmp_path / "source", tmp_path / "out"))


@pytest.fixture(scope="module")
def one_token_type(source, tmp_path_factory):
    """A classifier with `type_vocab_size=1` and the default labels, and its export."""
    folder = tmp_path_factory.mktemp("one-type")
    config = transformers.BertConfig(**samples.bert_config() | {"type_vocab_size": 1})
    model = transformers.BertForSequenceClassification(config).eval()
    model.save_pretrained(folder / "source")
    transformers.AutoTokenizer.from_pretrained(source).save_pretrained(folder / "source")
    result = run("export", folder / "source", folder / "out")
    assert result.exit_code == 0, result.stderr
    return model, folder / "out"


def test_a_model_with_one_token_type_takes_pairs(one_token_type):
    model, folder = one_token_type
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    batch = tokenizer("猫", "银行", return_token_type_ids=True, return_tensors="pt")
    logits = ours.ExportedModel.from_pretrained(folder)(**batch)["logits"]
    np.testing.assert_allclose(logits, model(batch["input_ids"]).logits.detach(), atol=1e-4)


@pytest.mark.parametrize(
    ("key", "expected"),
    [("id2label", {"0": "LABEL_0", "1": "LABEL_1"}), ("label2id", {"LABEL_0": 0, "LABEL_1": 1})],
)
def test_default_labels_are_written(one_token_type, key, expected):
    assert samples.read_json(one_token_type[1] / "config.json")[key] == expected
