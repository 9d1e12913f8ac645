"""The programs in `docs/serving.md`, each in a process without torch."""

import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from tests.support.process import ROOT, WITHOUT_TORCH, python
from tests.support.samples import SENTENCES

pytestmark = pytest.mark.integrations
TEXTS = ["房间很干净", "服务太差了"]


def programs(language):
    page = (ROOT / "docs/serving.md").read_text(encoding="utf-8")
    return re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)


CLASSIFYING, EMBEDDING, BARE = programs("python")


def printed_by(program, folder):
    return python("-c", WITHOUT_TORCH + program, cwd=folder).stdout


@pytest.fixture
def best_in_torch(export_of, tmp_path):
    """Puts the export in the test's folder. Gives a text's best label, its id and its score."""
    model, tokenizer, folder = export_of("ChineseBertForSequenceClassification")
    shutil.copytree(folder, tmp_path / "my-classifier")

    def best_in_torch(text):
        batch = tokenizer(text, truncation=True, max_length=512, return_tensors="pt")
        score, id_ = model(batch["input_ids"]).logits[0].softmax(-1).max(-1)
        return model.config.id2label[id_.item()], id_.item(), score.item()

    return best_in_torch


def check_line(line, best, tolerance):
    label, score = line.split()
    assert (label, float(score)) == (best[0], pytest.approx(best[2], abs=tolerance))


@pytest.mark.repeated
def test_classifying(best_in_torch, tmp_path):
    lines = printed_by(CLASSIFYING, tmp_path).splitlines()
    for line, text in zip(lines, TEXTS, strict=True):
        check_line(line, best_in_torch(text), 0.02)


def test_embedding(embedder, tmp_path):
    model, folder = embedder
    shutil.copytree(folder, tmp_path / "my-embedder")
    # The small vocabulary lacks some of the page's characters, and ids do not show their pinyin.
    program = EMBEDDING.replace(TEXTS[0], SENTENCES[0]).replace(TEXTS[1], SENTENCES[1])
    embeddings = json.loads(printed_by(program, tmp_path))
    np.testing.assert_allclose(embeddings, model.encode(SENTENCES[:2]), atol=0.05)


@pytest.mark.parametrize("text", [TEXTS[0], TEXTS[0] * 200], ids=["short", "too long"])
def test_onnx_runtime_and_tokenizers_alone(best_in_torch, tmp_path, text):
    assert int(printed_by(BARE.replace(TEXTS[0], text), tmp_path)) == best_in_torch(text)[1]


@pytest.mark.node
@pytest.mark.parametrize(("dtype", "tolerance"), [("fp32", 1e-4), ("q8", 0.02)])
def test_javascript(best_in_torch, node_project, tmp_path, dtype, tolerance):
    (program,) = programs("js")
    script = node_project / "classify.mjs"
    script.write_text(program.replace("fp32", dtype), encoding="utf-8")
    printed = subprocess.run(["node", script], cwd=tmp_path, capture_output=True, check=True)
    check_line(printed.stdout.decode(), best_in_torch(TEXTS[0]), tolerance)
