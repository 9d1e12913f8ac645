import logging
import warnings

import numpy as np
import pytest
from transformers import AutoTokenizer

from extra_tokenizers import DalleBartTokenizer
from tests.support import reference, samples
from tests.support.process import needs_torch


def build(folder, *arguments, **options):
    files = [folder / name for name in ("vocab.json", "merges.txt", samples.WORD_LIST)]
    return DalleBartTokenizer(*files, *arguments, **options)


def test_every_reference_record(real_dalle):
    records = reference.corpus("dallebart")
    assert len(records) == 9650
    texts = [record["text"] for record in records]
    assert [*map(real_dalle.normalize, texts)] == [record["normalized"] for record in records]
    assert real_dalle(texts)["input_ids"] == [record["input_ids"] for record in records]


def test_the_published_folder_loads_as_ours_without_a_warning(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("transformers"), "propagate", True)
    with warnings.catch_warnings(action="error"):
        tokenizer = AutoTokenizer.from_pretrained(reference.path("dalle-mini"))
    assert not caplog.records
    assert type(tokenizer) is DalleBartTokenizer
    assert tokenizer.encode("A Red Fox") == [0, 58, 454, 2656, 2]
    assert tokenizer("Donald Trump in Animal Crossing").data == {
        "input_ids": [0, 7083, 3252, 91, 2203, 7807, 2],
        "attention_mask": [1] * 7,
    }
    assert tokenizer.encode("") == [0, 54, 2]
    assert len(tokenizer.encode("a fox " * 50)) == 102
    assert build(reference.path("dalle-mini")).encode("A Red Fox") == [0, 58, 454, 2656, 2]


def test_padding_and_truncation_go_to_64_when_asked_for(dalle_folder):
    tokenizer = AutoTokenizer.from_pretrained(dalle_folder)
    assert len(tokenizer.encode("fox " * 99)) == 101
    assert len(tokenizer.encode("fox " * 99, truncation=True)) == 64
    assert tokenizer.encode("fox", padding="max_length")[2:] == [2] + [1] * 61


def test_every_way_in_is_normalized(dalle):
    tokens = ["Ġa", "Ġred", "Ġfox"]
    ids = dalle.convert_tokens_to_ids(tokens)
    assert dalle.tokenize("A Red Fox!") == tokens
    assert dalle.encode("A Red Fox") == dalle("A Red Fox")["input_ids"] == [0, *ids, 2]
    assert dalle.encode("A Red", "FOX") == [0, *ids[:2], 2, 2, ids[2], 2]
    assert dalle([("A Red", "FOX")])["input_ids"] == [dalle.encode("A Red", "FOX")]
    assert dalle(text_target="A Red Fox")["input_ids"] == [0, *ids, 2]
    split = dalle(["A", "Red-Fox"], is_split_into_words=True)
    assert (split["input_ids"], split.word_ids()) == ([0, *ids, 2], [None, 0, 1, 1, None])
    assert dalle.encode("A <mask> Red </s> Fox") == [0, *ids, 2]


def test_offsets_refer_to_the_normalized_text(dalle):
    text = "<b>RED</b>   Fox"
    spans = dalle(text, return_offsets_mapping=True, add_special_tokens=False)["offset_mapping"]
    assert [dalle.normalize(text)[start:end] for start, end in spans] == ["red", "fox"]


def test_training_sees_normalized_text(dalle):
    new = dalle.train_new_from_iterator(["ZEBRA #sunsetbeach", ["ZEBRA"] * 3], vocab_size=300)
    assert type(new) is DalleBartTokenizer
    assert new.tokenize("Zebra #sunsetbeach") == ["Ġzebra", "Ġsunset", "Ġbeach"]
    assert not [token for token in new.get_vocab() if "ZE" in token]


@pytest.mark.parametrize("tensors", ["np", pytest.param("pt", marks=needs_torch)])
def test_encode_prompts(dalle, tensors):
    batch = dalle.encode_prompts(["A Red Fox", "fox " * 99], return_tensors=tensors)
    assert {name: tuple(value.shape) for name, value in batch.items()} == dict.fromkeys(
        ("input_ids", "attention_mask", "input_ids_uncond", "attention_mask_uncond"), (2, 64)
    )
    assert isinstance(batch["input_ids_uncond"], np.ndarray) == (tensors == "np")
    assert batch["input_ids"][0].tolist() == dalle.encode("A Red Fox") + [1] * 59
    assert batch["input_ids"][1, -1] == 2
    assert batch["input_ids_uncond"].tolist() == [[0, 2] + [1] * 62] * 2
    assert batch["attention_mask_uncond"].tolist() == [[1, 1] + [0] * 62] * 2
    assert tuple(dalle.encode_prompts("fox")["input_ids_uncond"].shape) == (1, 64)
    assert {value.shape for value in dalle.encode_prompts([]).values()} == {(0, 64)}


def test_positional_arguments_take_effect_and_are_saved(dalle_folder, dalle, tmp_path):
    assert build(dalle_folder)(samples.CAPTIONS) == dalle(samples.CAPTIONS)
    tokenizer = build(dalle_folder, False, "ignore", 8)
    tokenizer.save_pretrained(tmp_path)
    for each in (tokenizer, AutoTokenizer.from_pretrained(tmp_path)):
        assert each.tokenize(" fox!") == ["Ġfox", "!"]
        assert each.normalize("Fox") == "Fox"
        assert each.errors == "ignore"
        assert len(each.encode("fox " * 20, truncation=True)) == 8
    assert DalleBartTokenizer.from_pretrained(tmp_path, max_len=5).model_max_length == 5


def test_the_models_config_sets_the_defaults(tmp_path):
    config = samples.write_dallebart(tmp_path) / "config.json"
    samples.update_json(config, max_text_length=32, normalize_text=False)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    assert (tokenizer.model_max_length, tokenizer.normalize_text) == (32, False)


def test_errors_is_the_decoding_policy(dalle_folder, dalle):
    ids = dalle.convert_tokens_to_ids(["<s>", "a", "Ã", "b"])
    assert dalle.decode(ids) == "<s>a\ufffdb"
    assert build(dalle_folder, errors="ignore").batch_decode([ids], True) == ["ab"]
    assert build(dalle_folder, errors="backslashreplace").decode(ids) == "<s>a\\xc3b"
    with pytest.raises(UnicodeDecodeError):
        build(dalle_folder, errors="strict").decode(ids)
    with pytest.raises(ValueError, match="errors must be"):
        build(dalle_folder, errors="shrug")


@pytest.mark.parametrize("name", ["bos", "eos", "cls", "sep", "unk", "pad", "mask"])
def test_each_special_token_takes_effect(dalle_folder, dalle, name):
    option = {f"{name}_token": "[NEW]"}
    for tokenizer in (
        build(dalle_folder, **option),
        DalleBartTokenizer.from_pretrained(dalle_folder, **option),
    ):
        new = getattr(tokenizer, f"{name}_token_id")
        assert new == len(dalle)
        ids = tokenizer.encode("fox", padding="max_length", max_length=4)
        expected = dalle.encode("fox", padding="max_length", max_length=4)
        if name in ("cls", "sep", "pad"):
            expected[{"cls": 0, "sep": 2, "pad": 3}[name]] = new
        assert ids == expected
        assert tokenizer.decode([new], skip_special_tokens=True) == ""


@pytest.mark.parametrize("texts", [["red fox"], ["red fox", "cat"]])
def test_the_three_methods_agree_with_the_call(dalle, texts):
    ids = [dalle.encode(text, add_special_tokens=False) for text in texts]
    encoded = dalle(*texts, return_special_tokens_mask=True, return_token_type_ids=True)
    built, mask = encoded["input_ids"], encoded["special_tokens_mask"]
    assert dalle.build_inputs_with_special_tokens(*ids) == built
    assert dalle.get_special_tokens_mask(*ids) == mask
    assert dalle.get_special_tokens_mask(built, already_has_special_tokens=True) == mask
    assert dalle.create_token_type_ids_from_sequences(*ids) == encoded["token_type_ids"]
    assert set(encoded["token_type_ids"]) == {0}


@pytest.mark.parametrize("name", ["dalle-mini", "dalle-mega"])
def test_short_names(hub, dalle_folder, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    hub.publish(f"dalle-mini/{name}", dalle_folder)
    assert DalleBartTokenizer.from_pretrained(name).name_or_path == f"dalle-mini/{name}"
    samples.update_json(samples.write_dallebart(tmp_path / name) / "config.json", max_text_length=9)
    assert DalleBartTokenizer.from_pretrained(name).model_max_length == 9
