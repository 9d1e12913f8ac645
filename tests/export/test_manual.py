"""The programs in `docs/serving.md`, each in a process without torch."""

import re
import shutil
import subprocess

import pytest
from transformers import AutoTokenizer

from extra_tokenizers import ExportedModel, predict_entities
from tests.support.process import ROOT, WITHOUT_TORCH, python

pytestmark = pytest.mark.integrations
TEXT = "银行行长在重庆"


def programs(language):
    page = (ROOT / "docs/serving.md").read_text(encoding="utf-8")
    return re.findall(f"```{language}\n(.*?)```", page, re.DOTALL)


@pytest.fixture
def tagger(export_of):
    """The export, and torch's tag id for each token."""
    model, tokenizer, folder = export_of("ChineseBertForTokenClassification")
    return folder, model(**tokenizer(TEXT, return_tensors="pt")).logits.argmax(-1).tolist()


@pytest.mark.repeated
def test_python(tagger, tmp_path):
    folder, tag_ids = tagger
    shutil.copytree(folder, tmp_path / "my-export")
    with_us, alone = (
        python("-c", WITHOUT_TORCH + code, cwd=tmp_path) for code in programs("python")
    )
    model, tokenizer = ExportedModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    lines = [f"{each['label']} {each['text']}" for each in predict_entities(TEXT, model, tokenizer)]
    assert with_us.stdout.splitlines() == lines != []
    assert alone.stdout == f"{tag_ids}\n"


@pytest.mark.node
def test_javascript(tagger, node_project):
    folder, (tag_ids,) = tagger
    shutil.copytree(folder, node_project / "my-export")
    (program,) = programs("js")

    def run(code):
        (node_project / "tag.mjs").write_text(code, encoding="utf-8")
        options = {"capture_output": True, "check": True, "encoding": "utf-8"}
        return subprocess.run(["node", "tag.mjs"], cwd=node_project, **options).stdout.splitlines()

    tags = ["O", "B-LOC", "I-LOC"]
    lines = [f"{tags[id_]} {char}" for id_, char in zip(tag_ids[1:-1], TEXT, strict=True) if id_]
    assert run(program) == lines != []
    assert run(program.replace('"fp32"', '"q8"'))
