"""`datasets` must reuse its cache exactly when the output is the same."""

import pytest
from datasets.fingerprint import Hasher

from extra_tokenizers import ChineseBertTokenizer, DalleBartTokenizer, version
from extra_tokenizers.checkpoint import record
from tests.support import samples
from tests.support.process import python


def test_use_does_not_change_it(tokenizer_class, folder, texts, tmp_path):
    tokenizer = tokenizer_class.from_pretrained(folder)
    before = Hasher.hash(tokenizer)
    tokenizer(texts, padding=True, truncation=True, max_length=5)
    tokenizer.pad([tokenizer("a " * 600)])
    tokenizer.encode_columns([*texts, "a " * 600])
    tokenizer.decode(tokenizer.encode(texts[0]))
    assert Hasher.hash(tokenizer) == before
    tokenizer.save_pretrained(tmp_path / "saved")
    assert Hasher.hash(tokenizer) == before


@pytest.mark.slow
def test_it_is_the_same_in_another_process(bert_folder, dalle_folder):
    expression = f"""[
    ChineseBertTokenizer.from_pretrained({str(bert_folder)!r}, phrases={{"猫": "miao1"}}),
    ChineseBertTokenizer.from_pretrained({str(bert_folder)!r}, readings="pypinyin"),
    DalleBartTokenizer.from_pretrained({str(dalle_folder)!r}),
]"""
    code = f"""
from datasets.fingerprint import Hasher
from extra_tokenizers import *
print(*map(Hasher.hash, {expression}))
"""
    printed = python("-c", code, PYTHONHASHSEED=1).stdout.split()
    assert printed == [*map(Hasher.hash, eval(expression))]
    assert len(set(printed)) == 3


def test_options_change_it(kind, tokenizer_class, folder):
    own = {
        "chinesebert": [
            {"do_lower_case": False},
            {"readings": "pypinyin"},
            {"phrases": {"猫": "miao1"}},
            {"phrases": {"猫": "miao2"}},
            {"pinyin2tensor": {}},
        ],
        "dallebart": [{"normalize_text": False}],
    }
    options = [{}, {"model_max_length": 9}, {"padding_side": "left"}, *own[kind]]
    tokenizers = [tokenizer_class.from_pretrained(folder, **each) for each in [*options, {}]]
    tokenizers[-1].add_tokens("new")
    assert len({*map(Hasher.hash, tokenizers)}) == len(tokenizers)


def test_side_files_and_versions_change_it(tokenizer_class, folder, monkeypatch):
    seen = set()

    def is_new():
        size = len(seen)
        seen.add(Hasher.hash(tokenizer_class.from_pretrained(folder)))
        return len(seen) > size

    assert [is_new(), is_new()] == [True, False]
    if tokenizer_class is ChineseBertTokenizer:
        samples.update_json(folder / "config/pinyin2tensor.json", mao1=samples.row("miao1"))
    else:
        samples.write_lines(folder / samples.WORD_LIST, ["sun 1"])
    assert is_new()
    monkeypatch.setattr(version, "__version__", "99")
    assert is_new()
    real = record.metadata.version
    texts = ["ftfy", "emoji", "Unidecode"] if tokenizer_class is DalleBartTokenizer else []
    for library in ("tokenizers", *texts):
        monkeypatch.setattr(
            record.metadata, "version", lambda name, x=library: "99" if name == x else real(name)
        )
        assert is_new()
