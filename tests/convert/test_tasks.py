"""The task that a converted checkpoint is for."""

import json

import pytest
import transformers

from extra_tokenizers.chinesebert.tasks import TASKS
from tests.support import samples
from tests.support.command import run


def architecture_in(folder):
    return json.loads((folder / "config.json").read_text("utf-8"))["architectures"]


@pytest.mark.parametrize(
    ("saved_by", "expected"),
    [
        ("GlyceBertForQuestionAnswering", "ChineseBertForQuestionAnswering"),
        ("BertForSequenceClassification", "ChineseBertForSequenceClassification"),
        ("ChineseBertModel", "ChineseBertModel"),
        ("BertForPreTraining", "ChineseBertForMaskedLM"),
        ("ChineseBertForCSC", "ChineseBertForMaskedLM"),
        ("SomebodysOwn", "ChineseBertForMaskedLM"),
    ],
)
def test_the_task_follows_the_class_that_saved_it(tmp_path, saved_by, expected):
    source = samples.write_chinesebert(tmp_path / "source")
    config = samples.bert_config() | {"architectures": [saved_by]}
    (source / "config.json").write_text(json.dumps(config), "utf-8")
    run("convert", source, tmp_path / "out")
    assert architecture_in(tmp_path / "out") == [expected]


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_each_task_can_be_asked_for(model_folder, bert, tmp_path, task):
    model = getattr(transformers, task.auto_name).from_pretrained(model_folder)
    model.save_pretrained(tmp_path / "source")
    bert.save_pretrained(tmp_path / "source")
    run("convert", tmp_path / "source", tmp_path / "out", "--task", task.name)
    assert architecture_in(tmp_path / "out") == [type(model).__name__]
