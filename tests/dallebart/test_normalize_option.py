"""Turning the normalizer off for one call."""

import pytest
from datasets import Dataset

from extra_tokenizers import DalleBartTokenizer, encode_dataset
from tests.support import samples


def test_a_call_leaves_the_tokenizer_alone(dalle, tmp_path):
    normalized = dalle("A Red Fox")
    assert dalle("", normalize_text=False)["input_ids"] == [0, 2]
    dalle.save_pretrained(tmp_path)
    assert DalleBartTokenizer.from_pretrained(tmp_path)("A Red Fox") == normalized


def test_a_dataset(dalle):
    encoded = encode_dataset(Dataset.from_dict({"text": [""]}), dalle, normalize_text=False)
    assert encoded[0]["input_ids"] == [0, 2]
    assert dalle.encode_columns([""], normalize_text=False)["input_ids"].to_pylist() == [[0, 2]]


def test_a_folder_that_disagrees_with_its_model_warns(dalle_folder, tmp_path):
    DalleBartTokenizer.from_pretrained(dalle_folder, normalize_text=False).save_pretrained(tmp_path)
    samples.write_json(
        tmp_path / "config.json", {"model_type": "dallebart", "normalize_text": True}
    )
    with pytest.warns(UserWarning, match="normalize_text=True in config.json, but False in"):
        DalleBartTokenizer.from_pretrained(tmp_path)
