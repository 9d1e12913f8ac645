"""A part that was set on the backend survives saving, or the save is refused."""

import copy

import pytest
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors
from transformers import AutoTokenizer

from extra_tokenizers import ChineseBertTokenizer
from tests.support.samples import read_json

TEXT = "ＯＫ OK playing 12 a red fox 猫"


def nfkc_first(tokenizer):
    backend = tokenizer.backend_tokenizer
    earlier = [backend.normalizer] if backend.normalizer else [normalizers.Replace("a", "b")]
    backend.normalizer = normalizers.Sequence([normalizers.NFKC(), *earlier])


def change_a_setting_of_the_model(tokenizer):
    model = tokenizer.backend_tokenizer.model
    if isinstance(model, models.WordPiece):
        model.max_input_chars_per_word = 3
    else:
        model.dropout = 1.0


CHANGES = {
    "normalizer": nfkc_first,
    "pre_tokenizer": lambda t: setattr(t._tokenizer, "pre_tokenizer", pre_tokenizers.Digits(True)),
    "model": change_a_setting_of_the_model,
    "post_processor": lambda t: setattr(
        t._tokenizer, "post_processor", processors.BertProcessing(("a", 7), ("b", 8))
    ),
    "decoder": lambda t: setattr(t._tokenizer, "decoder", decoders.Fuse()),
}


def behaviour(tokenizer):
    return tokenizer(TEXT).data, tokenizer.decode(tokenizer.encode(TEXT))


def recorded_parts(folder):
    return read_json(folder / "tokenizer_config.json")["extra_tokenizers"].get("backend_parts")


@pytest.mark.parametrize("part", CHANGES)
def test_a_changed_part_is_loaded_again(tokenizer, tmp_path, part):
    changed = copy.deepcopy(tokenizer)
    CHANGES[part](changed)
    expected = behaviour(changed)
    assert expected != behaviour(tokenizer)
    for folder in (tmp_path / "once", tmp_path / "twice"):
        changed.save_pretrained(folder)
        changed = AutoTokenizer.from_pretrained(folder)
        assert (behaviour(changed), recorded_parts(folder)) == (expected, [part])


def test_an_unchanged_backend_records_nothing(tokenizer, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    assert recorded_parts(tmp_path) is None


def test_a_setting_that_the_backend_never_saw_changes_no_ids(bert, tmp_path):
    changed = copy.deepcopy(bert)
    changed.do_lower_case = False
    changed.add_special_tokens({"cls_token": "[unused1]"})
    changed.save_pretrained(tmp_path)
    assert ChineseBertTokenizer.from_pretrained(tmp_path)(TEXT) == changed(TEXT)


def test_an_argument_does_not_silently_replace_a_changed_part(bert, tmp_path):
    changed = copy.deepcopy(bert)
    nfkc_first(changed)
    changed.save_pretrained(tmp_path)
    assert ChineseBertTokenizer.from_pretrained(tmp_path, do_lower_case=True)(TEXT) == changed(TEXT)
    with pytest.raises(ValueError, match="saved with a normalizer of its own"):
        ChineseBertTokenizer.from_pretrained(tmp_path, do_lower_case=False)


def test_a_model_of_another_kind_is_not_saved(tokenizer, tmp_path):
    changed = copy.deepcopy(tokenizer)
    changed.backend_tokenizer.model = models.WordLevel(tokenizer.get_vocab(), tokenizer.unk_token)
    with pytest.raises(ValueError, match="model is WordLevel, so this tokenizer cannot be saved"):
        changed.save_pretrained(tmp_path)
    assert [*tmp_path.iterdir()] == []
