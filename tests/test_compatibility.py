"""Programs and pickles of earlier releases keep working. Their fixtures are never rewritten."""

import pickle
from operator import attrgetter
from pathlib import Path

import pytest

import extra_tokenizers
from tests.support import samples
from tests.support.process import needs_torch
from tests.support.signatures import parameters

FIXTURES = Path(__file__).parent / "fixtures"
PICKLES = FIXTURES / "pickles-0.1.0"
SIGNATURES = samples.read_json(FIXTURES / "signatures-0.1.0.json")


def unpickle(name):
    expected = samples.read_json(PICKLES / "expected.json")[name]
    return pickle.loads((PICKLES / f"{name}.pickle").read_bytes()), expected


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[needs_torch] * name.startswith(("ChineseBertF", "ChineseBertM")))
        for name in SIGNATURES
    ],
)
def test_a_released_call_still_fits(name):
    released, now = SIGNATURES[name], parameters(attrgetter(name)(extra_tokenizers))
    positional = [each for each in released if each[1] == "POSITIONAL_OR_KEYWORD"]
    assert now[: len(positional)] == positional
    assert [each for each in released if each not in now] == []
    required = [each for each in now if len(each) == 2 and not each[1].startswith("VAR")]
    assert [each for each in required if each not in released] == []


@pytest.mark.filterwarnings("ignore:.*was saved with")
@pytest.mark.parametrize(
    "name", ["chinesebert", "chinesebert-pypinyin", "dallebart", "dallebart-hub"]
)
def test_a_pickled_tokenizer(name, hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The local word list is pickled with a relative path.
    hub.publish("someone/dalle", samples.write_dallebart(tmp_path / "dalle"))
    tokenizer, expected = unpickle(name)
    texts = samples.CAPTIONS if name.startswith("dalle") else samples.SENTENCES
    assert tokenizer(texts, padding=True).data == expected
    assert tokenizer.encode_columns(texts).to_pydict() == tokenizer(texts).data
    assert tokenizer(texts, padding=True)[0].ids == expected["input_ids"][0]
    assert pickle.loads(pickle.dumps(tokenizer))(texts, padding=True).data == expected
    assert isinstance(tokenizer.decode(expected["input_ids"][0]), str)
    tokenizer.save_pretrained("saved")
    assert type(tokenizer).from_pretrained("saved").encode(texts[0]) == tokenizer.encode(texts[0])


@pytest.mark.parametrize("name", ["padding", pytest.param("masking", marks=needs_torch)])
def test_a_pickled_collator(name):
    collator, expected = unpickle(name)
    rows = [collator.tokenizer(text) for text in samples.SENTENCES]
    rows = [{**row, "tags": [1] * len(row["input_ids"]), "label": 1} for row in rows]
    assert {key: value.tolist() for key, value in collator(rows).items()} == expected
    assert "padding=True" in repr(collator)
