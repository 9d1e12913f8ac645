"""The Auto classes recognize a published ChineseBERT, and nothing else changes."""

import importlib
import inspect
import json

import pytest
import transformers
from transformers import AutoConfig, AutoTokenizer, BertConfig, BertTokenizer

import extra_tokenizers
from extra_tokenizers import ChineseBertConfig, ChineseBertTokenizer
from tests.support import reference, samples
from tests.support.process import needs_torch, python
from tests.support.samples import rows, update_json, write_chinesebert, write_weights

LAYOUTS = ["original", "inline", "remote code"]
TASKS = ["MaskedLM", "MultipleChoice", "QuestionAnswering"]
TASKS += ["SequenceClassification", "TokenClassification"]
THEIR_CODE = """
from transformers import BertConfig, BertModel, BertTokenizer
class Config(BertConfig): pass
class Model(BertModel): pass
class ChineseBertTokenizer(BertTokenizer): pass
"""


def test_dir_lists_the_models_wherever_they_can_be_had():
    names = dict(inspect.getmembers(extra_tokenizers))
    assert ("ChineseBertForMaskedLM" in names) == transformers.is_torch_available()


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_configuration_and_the_tokenizer(tmp_path, layout):
    folder = write_chinesebert(tmp_path, layout)
    config = AutoConfig.from_pretrained(pretrained_model_name_or_path=folder)
    assert (type(config), config.model_type) == (ChineseBertConfig, "chinesebert")
    assert config.name_or_path == str(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder, model_max_length=77)
    assert (type(tokenizer), tokenizer.model_max_length) == (ChineseBertTokenizer, 77)
    assert tokenizer("弟弟")["pinyin_ids"] == rows("_ di4 di5 _")


@needs_torch
@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_models_and_a_pipeline(tmp_path, layout):
    folder = write_weights(write_chinesebert(tmp_path, layout))
    assert type(transformers.AutoModel.from_pretrained(folder)).__name__ == "ChineseBertModel"
    for task in TASKS:
        model = getattr(transformers, f"AutoModelFor{task}").from_pretrained(folder)
        assert type(model) is getattr(extra_tokenizers, f"ChineseBertFor{task}")
    fill = transformers.pipeline("fill-mask", str(folder))
    assert type(fill.model) is extra_tokenizers.ChineseBertForMaskedLM
    assert len(fill("我喜欢[MASK]")) == 5
    assert type(transformers.BertModel.from_pretrained(folder).config) is BertConfig


@needs_torch
def test_a_fine_tuned_corrector():
    folder = reference.path("chinesebert-finetuned/csc")
    model = transformers.AutoModelForMaskedLM.from_pretrained(folder)
    assert type(model) is extra_tokenizers.ChineseBertForMaskedLM
    assert type(AutoTokenizer.from_pretrained(folder)) is ChineseBertTokenizer


@pytest.mark.parametrize("architectures", [["BertForMaskedLM"], [], None])
def test_another_checkpoint_gets_the_same_classes_by_the_same_requests(
    hub, tmp_path, architectures
):
    AutoConfig.from_pretrained(write_chinesebert(tmp_path / "loaded just before"))
    folder = write_chinesebert(tmp_path / "bert", "inline")
    update_json(folder / "config.json", architectures=architectures)
    hub.publish("someone/bert", folder)
    for auto, expected in ((AutoTokenizer, BertTokenizer), (AutoConfig, BertConfig)):
        wrapped = auto.from_pretrained.__func__
        requests = []
        for number, load in enumerate((wrapped, wrapped.__wrapped__)):
            hub.requests.clear()
            loaded = load(auto, "someone/bert", cache_dir=tmp_path / f"{auto.__name__}{number}")
            assert type(loaded) is expected
            requests.append(sorted(hub.asked_for("someone/bert")))
        assert requests[0] == requests[1] != []


def test_importing_again_does_not_wrap_again():
    importlib.reload(extra_tokenizers)
    for auto in (AutoConfig, AutoTokenizer):
        wrapped = auto.from_pretrained.__func__
        assert wrapped.__wrapped__ is inspect.unwrap(wrapped)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_loading_options_pass_through(hub, tmp_path, layout):
    write_chinesebert(tmp_path / "repository" / "inner", layout)
    hub.publish("someone/private", tmp_path / "repository", revision="v2", token="secret")
    where = {"revision": "v2", "subfolder": "inner", "token": "secret"}
    config, unused = AutoConfig.from_pretrained(
        "someone/private", return_unused_kwargs=True, num_labels=7, mlp=True, other=1, **where
    )
    assert (type(config), config.num_labels, config.mlp) == (ChineseBertConfig, 7, True)
    assert unused == {"other": 1}
    assert "secret" not in config.to_json_string()
    tokenizer = AutoTokenizer.from_pretrained("someone/private", **where)
    assert tokenizer("弟弟")["pinyin_ids"] == rows("_ di4 di5 _")


@needs_torch
def test_a_models_options_pass_through(hub, tmp_path):
    write_weights(write_chinesebert(tmp_path / "repository" / "inner"))
    hub.publish("someone/private", tmp_path / "repository", revision="v2", token="secret")
    where = {"revision": "v2", "subfolder": "inner", "token": "secret"}
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        "someone/private", num_labels=7, dtype="bfloat16", **where
    )
    assert type(model) is extra_tokenizers.ChineseBertForSequenceClassification
    assert (model.classifier.out_features, str(model.dtype)) == (7, "torch.bfloat16")


@needs_torch
@pytest.mark.slow
@pytest.mark.repeated
def test_a_repositorys_own_code_wins_if_it_is_trusted(tmp_path):
    """In a process of its own, since some releases of transformers register such code for good."""
    auto_maps = {
        "model": {"AutoModel": "theirs.Model"},
        "other_task": {"AutoModelForPreTraining": "theirs.Model"},
        "config": {"AutoConfig": "theirs.Config"},
    }
    for name, auto_map in auto_maps.items():
        folder = write_weights(write_chinesebert(tmp_path / name, "remote code"))
        (folder / "theirs.py").write_text(THEIR_CODE)
        update_json(folder / "config.json", auto_map=auto_map)
    code = """
import extra_tokenizers, transformers as t
for load, folder in (
    (t.AutoModelForMaskedLM, "model"),
    (extra_tokenizers.ChineseBertModel, "model"),
    (t.AutoModel, "other_task"),
    (t.AutoModel, "model"),
    (t.AutoTokenizer, "model"),
    (t.AutoModelForPreTraining, "other_task"),
    (t.AutoConfig, "config"),
):
    print(type(load.from_pretrained(folder, trust_remote_code=True)).__module__.split(".")[-1])
"""
    assert python("-c", code, cwd=tmp_path).stdout.split() == ["modeling"] * 3 + ["theirs"] * 4


# Both programs record whether each batch that reaches the model has pinyin.
WATCH = """
import json, sys, torch, extra_tokenizers, transformers as t
seen = []
def watch(module, inputs):
    if type(module).__name__ == "PinyinEmbeddings":
        seen.append(bool(inputs[0].any()))
torch.nn.modules.module.register_module_forward_pre_hook(watch)
"""
TRAIN = """
from datasets import load_dataset
checkpoint, file = sys.argv[1:]
tokenizer = t.AutoTokenizer.from_pretrained(checkpoint)
model = t.AutoModelForSequenceClassification.from_pretrained(checkpoint, num_labels=2)
data = load_dataset("csv", data_files=file, delimiter="\\t", split="train[:64]")
data = data.map(lambda rows: tokenizer(rows["text_a"], truncation=True), batched=True)
settings = t.TrainingArguments("saved", num_train_epochs=1, use_cpu=True)
trainer = t.Trainer(model, settings, train_dataset=data, processing_class=tokenizer)
trainer.train()
trainer.save_model()
logits = model.eval()(**tokenizer("房间很干净", return_tensors="pt")).logits
print(json.dumps([seen, logits.softmax(-1).max().item()]))
"""
SERVE = """
(result,) = t.pipeline("text-classification", "saved")("房间很干净")
print(json.dumps([seen, result["score"]]))
"""


@needs_torch
@pytest.mark.slow
@pytest.mark.parametrize("source", ["fixture", "reference"])
def test_the_usual_program_trains_saves_and_is_served(model_folder, tmp_path, source):
    if source == "reference":
        paths = [*map(reference.path, ["chinesebert-tiny", "corpora/chnsenticorp-train.tsv"])]
    else:
        paths = [model_folder, tmp_path / "train.tsv"]
        lines = [f"{row % 2}\t{text}" for row, text in enumerate(samples.SENTENCES * 10)]
        samples.write_lines(paths[1], ["label\ttext_a", *lines])
    trained = python("-c", WATCH + TRAIN, *paths, cwd=tmp_path).stdout.splitlines()[-1]
    seen, score = json.loads(trained)
    assert seen == [True] * 9  # Eight steps, and one prediction.
    served = python("-c", WATCH + SERVE, cwd=tmp_path).stdout.splitlines()[-1]
    assert json.loads(served) == [[True], pytest.approx(score)]


def test_a_stock_tokenizer_of_another_base_class_loads(bert_folder, tmp_path):
    part = BertTokenizer.from_pretrained(bert_folder)
    transformers.RagTokenizer(part, part).save_pretrained(tmp_path)
    bert = BertConfig().to_dict()
    config = transformers.RagConfig(question_encoder=dict(bert), generator=dict(bert))
    config.save_pretrained(tmp_path)
    assert type(AutoTokenizer.from_pretrained(tmp_path)) is transformers.RagTokenizer
