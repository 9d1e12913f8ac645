"""`extra-tokenizers export`, and other runtimes on its folder."""

import json
import shutil
import subprocess

import numpy as np
import pytest
import transformers
from extra_tokenizers.registry import MODELS

import extra_tokenizers as ours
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


JAVASCRIPT = """
import { AutoModelForTokenClassification, AutoTokenizer } from "@huggingface/transformers";
const [folder, text] = process.argv.slice(2);
const tokenizer = await AutoTokenizer.from_pretrained(folder);
const model = await AutoModelForTokenClassification.from_pretrained(folder, { dtype: "fp32" });
console.log(JSON.stringify((await model(tokenizer(text))).logits.tolist()));
"""


@pytest.mark.node
def test_transformers_js(export_of, node_project):
    (node_project / "logits.mjs").write_text(JAVASCRIPT)
    command = ["node", "logits.mjs", export_of(TAGGER)[2], SENTENCES[1]]
    printed = subprocess.run(command, cwd=node_project, capture_output=True, check=True).stdout
    np.testing.assert_allclose(json.loads(printed), logits_of(export_of, SENTENCES[1]), atol=1e-4)


@pytest.fixture
def source(export_of):
    return export_of("BertForSequenceClassification")[2].with_name("source")


@pytest.fixture
def quick(export_of, monkeypatch):
    """Skips the slow step: the graph is that of `source`, whatever the model."""
    graph = export_of("BertForSequenceClassification")[2] / "onnx/model.onnx"
    monkeypatch.setattr(
        "extra_tokenizers.export.graph.write",
        lambda model, head, path: path.write_bytes(graph.read_bytes()),
    )


def test_the_users_own_texts(source, quick, tmp_path):
    (tmp_path / "texts.txt").write_bytes(
        "\ufeff银行\r\n\r\n猫\r\n".encode() + "重庆".encode() * 600
    )
    result = run("export", source, tmp_path / "out", "--int8", "--check-on", tmp_path / "texts.txt")
    assert "of 3 predictions of your texts" in result.stderr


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
