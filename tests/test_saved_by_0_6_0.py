"""What 0.6.0 saved gives what it gave then. The fixtures are never rewritten."""

import lzma
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import transformers

import extra_tokenizers as ours
from tests.support import samples
from tests.support.marking import MarkingTokenizer
from tests.support.process import needs_torch

SAVED = Path(__file__).parent / "fixtures/saved-0.6.0"
EXPECTED = samples.read_json(SAVED / "expected.json")
TEXT = "单老师银行"


def assert_gives_logits(model, name):
    import torch

    logits = model(input_ids=torch.tensor(EXPECTED["input_ids"])).logits
    torch.testing.assert_close(logits, torch.tensor(EXPECTED[name]))


def load_classifier(name):
    return transformers.AutoModelForSequenceClassification.from_pretrained(name)


@needs_torch
def test_a_model_reads_as_it_did():
    assert_gives_logits(load_classifier(SAVED / "model"), "model")


@needs_torch
def test_a_model_still_reads_as_the_tokenizer_beside_it(tmp_path):
    for part in ("model", "tokenizer"):
        shutil.copytree(SAVED / part, tmp_path, dirs_exist_ok=True)
    assert_gives_logits(load_classifier(tmp_path), "model beside the tokenizer")


@needs_torch
@pytest.mark.skipif(
    transformers.__version__ != "5.27.1", reason="needs the transformers that wrote the pickle"
)
def test_a_pickled_model_reads_as_it_did():
    model = pickle.loads(lzma.decompress((SAVED / "model.pickle.xz").read_bytes()))
    assert_gives_logits(model, "model")


@pytest.mark.integrations
@pytest.mark.parametrize("loader", ["transformers", "peft"])
def test_an_adapter_reads_as_it_did(loader, monkeypatch):
    peft = pytest.importorskip("peft")
    monkeypatch.chdir(SAVED)  # It names its base by a relative path.
    by_peft = peft.AutoPeftModelForSequenceClassification.from_pretrained
    load = by_peft if loader == "peft" else load_classifier
    assert_gives_logits(load(str(SAVED / "adapter")), "adapter")


@pytest.fixture
def export(tmp_path, monkeypatch):
    pytest.importorskip("onnxruntime")
    shutil.unpack_archive(SAVED / "export.tar.xz", tmp_path)
    monkeypatch.chdir(tmp_path)  # The pickle names it by a relative path.
    return "export"


@pytest.mark.parametrize(("quantized", "name"), [(False, "model"), (True, "int8")])
def test_an_export_runs(export, quantized, name):
    model = ours.ExportedModel.from_pretrained(export, quantized=quantized)
    batch = transformers.AutoTokenizer.from_pretrained(export)(TEXT, return_tensors="np")
    np.testing.assert_allclose(model(**batch)["logits"], EXPECTED[name], atol=1e-3)


def test_a_pickled_export_runs(export):
    model = pickle.loads((SAVED / "exported-model.pickle").read_bytes())
    np.testing.assert_allclose(model(EXPECTED["input_ids"])["logits"], EXPECTED["model"], atol=1e-5)


def test_the_folder_of_a_users_tokenizer():
    tokenizer = MarkingTokenizer.from_pretrained(SAVED / "own-tokenizer")
    assert tokenizer(TEXT).data == EXPECTED["own-tokenizer"]


def test_the_pickle_of_a_users_tokenizer():
    tokenizer = pickle.loads((SAVED / "own-tokenizer.pickle").read_bytes())
    assert tokenizer(TEXT).data == EXPECTED["own-tokenizer"]
