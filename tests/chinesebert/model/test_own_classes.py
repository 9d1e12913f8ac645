"""A user's subclass, and a `BertConfig` in place of ours."""

import pytest
import transformers
from transformers import AutoConfig, AutoTokenizer, BertConfig

import extra_tokenizers as ours
from tests.support import samples
from tests.support.process import python

torch = pytest.importorskip("torch", reason="needs the train extra")

MODULE = """
from extra_tokenizers import ChineseBertForSequenceClassification, ChineseBertTokenizer

class Doubled(ChineseBertForSequenceClassification):
    def forward(self, *args, **kwargs):
        return (2 * super().forward(*args, **kwargs)[0],)

class MyTokenizer(ChineseBertTokenizer):
    pass
"""
SAVE = """
import shutil, sys
from mine import Doubled, MyTokenizer
model = Doubled.from_pretrained(sys.argv[1])
model.config.auto_map = {"AutoModelForSequenceClassification": "mine.Doubled"}
model.save_pretrained("by_hand")
shutil.copy("mine.py", "by_hand")
Doubled.register_for_auto_class("AutoModelForSequenceClassification")
Doubled.from_pretrained("by_hand").save_pretrained("registered")
MyTokenizer.register_for_auto_class()
tokenizer = MyTokenizer.from_pretrained(sys.argv[1])
tokenizer.save_pretrained("registered")
print(model(**tokenizer("银行", return_tensors="pt"))[0].sum().item())
"""
LOAD = """
import transformers as t
tokenizer = t.AutoTokenizer.from_pretrained("registered", trust_remote_code=True)
print(type(tokenizer).__name__)
for folder in ("registered", "by_hand"):
    model = t.AutoModelForSequenceClassification.from_pretrained(folder, trust_remote_code=True)
    print(model(**tokenizer("银行", return_tensors="pt"))[0].sum().item())
print(type(t.AutoModel.from_pretrained("registered", trust_remote_code=True)).__name__)
"""


@pytest.mark.slow
@pytest.mark.repeated
def test_a_subclass_comes_back_through_the_auto_classes(model_folder, tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)
    logits = python("-c", SAVE, model_folder, cwd=tmp_path).stdout.split()[-1]
    (tmp_path / "mine.py").unlink()
    loaded = python("-c", LOAD, cwd=tmp_path).stdout.splitlines()
    assert (loaded[0], loaded[3]) == ("MyTokenizer", "ChineseBertModel")
    assert [*map(float, loaded[1:3])] == pytest.approx([float(logits)] * 2, abs=1e-5)
    with pytest.raises(ValueError, match=r"mine\.Doubled.*trust_remote_code=True"):
        transformers.AutoModelForSequenceClassification.from_pretrained(tmp_path / "registered")


def test_our_own_class_drops_the_sources_code(tmp_path):
    source = samples.write_weights(samples.write_chinesebert(tmp_path / "source", "remote code"))
    ours.ChineseBertModel.from_pretrained(source).save_pretrained(tmp_path / "saved")
    auto_map = samples.read_json(tmp_path / "saved/config.json")["auto_map"]
    assert auto_map["AutoModel"] == "load_chinesebert.ChineseBertModel"


@pytest.mark.parametrize("task", ["MaskedLM", "TokenClassification", "SequenceClassification"])
@pytest.mark.parametrize("way", ["Auto class", "from_pretrained", "constructor"])
def test_a_bert_config(model_folder, bert, tmp_path, task, way):
    config = BertConfig.from_pretrained(model_folder, num_labels=3, hidden_dropout_prob=0.25)
    before = config.to_dict()
    model_class = getattr(ours, f"ChineseBertFor{task}")
    if way == "constructor":
        model = model_class(config)
        model.set_tokenizer(bert)
    else:
        loader = getattr(transformers, f"AutoModelFor{task}") if "Auto" in way else model_class
        model = loader.from_pretrained(model_folder, config=config)
    assert (type(model), type(model.config)) == (model_class, ours.ChineseBertConfig)
    assert (model.config.num_labels, model.bert.embeddings.dropout.p) == (3, 0.25)
    assert model(**bert("银行", return_tensors="pt")).logits.isfinite().all()
    model.save_pretrained(tmp_path)
    assert samples.read_json(tmp_path / "config.json")["model_type"] == "chinesebert"
    assert config.to_dict() == before


def test_a_bert_config_gives_our_tokenizer(model_folder):
    config = BertConfig.from_pretrained(model_folder)
    tokenizer = AutoTokenizer.from_pretrained(model_folder, config=config)
    assert type(tokenizer) is ours.ChineseBertTokenizer


def test_any_keyword_passes_the_wrapper(model_folder):
    options = {"name": "x", "original": 1}
    _, unused = AutoConfig.from_pretrained(model_folder, return_unused_kwargs=True, **options)
    assert unused == options


@pytest.mark.parametrize("problem_type", [None, "multi_label_classification"])
@pytest.mark.parametrize("dtype", [torch.int64, torch.bool])
def test_multi_hot_labels_train_as_multi_label(model_folder, bert, problem_type, dtype):
    model = ours.ChineseBertForSequenceClassification.from_pretrained(
        model_folder, num_labels=3, problem_type=problem_type
    )
    labels = torch.tensor([[0, 1, 1]])
    output = model(**bert("银行", return_tensors="pt"), labels=labels.to(dtype))
    expected = torch.nn.functional.binary_cross_entropy_with_logits(output.logits, labels.float())
    torch.testing.assert_close(output.loss, expected)
