"""The program at the top of `docs/own-tokenizer.md`, on a tiny BERT with random weights."""

import ast
import re

import pytest
import transformers

from tests.support.process import ROOT, needs_torch, python

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "Ann", "Bob", "Rome", "We", "left", "met"]
SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2}


@needs_torch
@pytest.mark.slow
def test_it_trains_and_then_predicts_in_a_new_process(hub, tmp_path, monkeypatch):
    published = tmp_path / "published"
    transformers.set_seed(0)
    config = transformers.BertConfig(vocab_size=len(WORDS), num_hidden_layers=1, **SIZES)
    transformers.BertModel(config).save_pretrained(published)
    vocab = {word: index for index, word in enumerate(WORDS)}
    transformers.BertTokenizer(vocab, do_lower_case=False).save_pretrained(published)
    hub.publish("google-bert/bert-base-cased", published)

    page = (ROOT / "docs/own-tokenizer.md").read_text(encoding="utf-8")
    program = re.search("```python\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "tagger.py").write_text(program, encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": __name__}
    # Random weights need a higher rate than pre-trained ones.
    exec(program.replace("num_train_epochs=20", "num_train_epochs=60, learning_rate=1e-2"), names)
    names["train"]()

    entities = ast.literal_eval(python("tagger.py", "predict", cwd=tmp_path).stdout)
    found = [(entity["label"], entity["start"], entity["end"]) for entity in entities]
    assert found == [("PER", 0, 1), ("LOC", 2, 3)]
