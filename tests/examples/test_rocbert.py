"""`examples/rocbert.py`, held equal to transformers' slow tokenizer."""

import runpy
import shutil

import pytest
import transformers
from datasets import Dataset
from huggingface_hub import hf_hub_download
from transformers import RoCBertConfig, RoCBertTokenizer

from extra_tokenizers import DataCollatorWithExtraFields, encode_dataset
from tests.support import reference, samples
from tests.support.process import ROOT, WITHOUT_TORCH, needs_torch, python
from tests.support.samples import SENTENCES

EXAMPLE = ROOT / "examples/rocbert.py"
RoCBertTokenizerFast = runpy.run_path(str(EXAMPLE))["RoCBertTokenizerFast"]
CALLS = [
    {},
    {"add_special_tokens": False},
    {"padding": True},
    # When both texts are cut, slow and fast tokenizers give an odd token to different ones.
    {"padding": "max_length", "truncation": True, "max_length": 3 + 46},
]


def write_tables(folder):
    """Tables for the folder's vocabulary. Some tokens are missing, and many ids need 16 bits."""
    tokens = (folder / "vocab.txt").read_bytes().decode().split("\n")[:-1]
    for name, step in (("word_shape.json", 7919), ("word_pronunciation.json", 31)):
        table = {
            token: index * step % 24_000
            for index, token in enumerate(tokens)
            if index % 11 or token.startswith("[")
        }
        samples.write_json(folder / name, table)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"shape_embed_dim": 8, "pronunciation_embed_dim": 8, "intermediate_size": 32}
    sizes |= {"vocab_size": len(tokens), "pronunciation_vocab_size": 24_000}
    RoCBertConfig(**sizes).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_tables(samples.write_chinesebert(tmp_path_factory.mktemp("rocbert"), "bare"))


def assert_equal(folder, texts, options):
    fast, slow = (each.from_pretrained(folder) for each in (RoCBertTokenizerFast, RoCBertTokenizer))
    options = options | {"return_token_type_ids": "add_special_tokens" not in options}
    assert dict(fast(texts[0], **options)) == dict(slow(texts[0], **options))
    for sides in ([texts], [texts, texts[::-1]]):
        assert dict(fast(*sides, **options)) == dict(slow(*sides, **options))


@pytest.mark.parametrize("options", CALLS)
def test_it_equals_the_slow_tokenizer(folder, options):
    assert_equal(folder, [*SENTENCES, "Playing 😀[MASK]"], options)


@pytest.mark.downloads
@pytest.mark.parametrize("options", CALLS)
def test_it_equals_it_on_the_corpora(tmp_path, options):
    name = reference.repository("google-bert/bert-base-chinese")
    shutil.copyfile(hf_hub_download(name, "vocab.txt"), tmp_path / "vocab.txt")
    texts = [record["text"] for record in reference.records("chinesebert-corpus.jsonl.gz")]
    assert_equal(write_tables(tmp_path), texts[CALLS.index(options) :: 2 * len(CALLS)], options)


def test_the_slow_tokenizer_loads_what_it_saves(folder, tmp_path):
    fast = RoCBertTokenizerFast.from_pretrained(folder)
    fast.save_pretrained(tmp_path)
    wanted = fast(SENTENCES)
    for each in (RoCBertTokenizerFast, RoCBertTokenizer):
        assert each.from_pretrained(tmp_path)(SENTENCES, return_token_type_ids=True) == wanted


@pytest.mark.slow
def test_auto_gives_it_once_it_is_registered(folder):
    program = f"""
import runpy
from transformers import AutoTokenizer
runpy.run_path({str(EXAMPLE)!r})["register"]()
print(type(AutoTokenizer.from_pretrained({str(folder)!r})).__name__)
"""
    assert python("-c", WITHOUT_TORCH + program).stdout == "RoCBertTokenizerFast\n"


@needs_torch
@pytest.mark.slow
def test_it_trains(folder, tmp_path):
    tokenizer = RoCBertTokenizerFast.from_pretrained(folder)
    data = Dataset.from_dict({"text": SENTENCES, "label": [len(text) % 2 for text in SENTENCES]})
    transformers.set_seed(0)
    model = transformers.RoCBertForSequenceClassification(RoCBertConfig.from_pretrained(folder))
    tables = [model.roc_bert.embeddings.shape_embed, model.roc_bert.embeddings.pronunciation_embed]
    before = [table.weight.clone() for table in tables]
    arguments = transformers.TrainingArguments(
        tmp_path, max_steps=40, learning_rate=1e-2, use_cpu=True, save_strategy="no", report_to=[]
    )
    rows = encode_dataset(data, tokenizer, "text")
    trainer = transformers.Trainer(model, arguments, DataCollatorWithExtraFields(tokenizer), rows)
    trainer.train()
    assert trainer.predict(rows).predictions.argmax(-1).tolist() == list(data["label"])
    for table, old in zip(tables, before, strict=True):  # Both outputs have reached the model.
        assert (table.weight != old).any(1).sum() > 20
