import copy
import pickle
import shutil
import warnings
from pathlib import Path

import pytest
from hypothesis import given, strategies as st
from transformers import AutoTokenizer

from tests.support.samples import read_json, update_json
from tests.support.strategies import ANY_TEXT, CAPTION, CHINESE

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture(scope="module")
def copies(tokenizer, tmp_path_factory):
    """A tokenizer with changed settings, and then each kind of copy of it."""
    changed, folder = copy.deepcopy(tokenizer), tmp_path_factory.mktemp("saved")
    with warnings.catch_warnings(action="ignore"):  # No caption can reach two of these.
        changed.add_tokens(["重庆", "red"])
        changed.add_special_tokens({"extra_special_tokens": ["[NEW]"]})
    changed.padding_side = changed.truncation_side = "left"
    changed.model_max_length = 12
    changed("a call's options are not settings", truncation=True, max_length=5)
    changed.save_pretrained(folder / "once")
    loaded = AutoTokenizer.from_pretrained(folder / "once")
    loaded.save_pretrained(folder / "twice")
    twice = type(tokenizer).from_pretrained(folder / "twice")
    return changed, loaded, twice, pickle.loads(pickle.dumps(changed)), copy.deepcopy(changed)


@given(st.lists(CHINESE | CAPTION | ANY_TEXT, max_size=3), st.booleans())
def test_save_load_and_pickle_change_nothing(copies, texts, truncation):
    first, *others = (
        (each([*texts, "[NEW]"], padding=True, truncation=truncation).data, each.all_special_ids)
        for each in copies
    )
    assert others == [first] * len(others)


@pytest.mark.filterwarnings("error", "ignore:.*was saved with")
@pytest.mark.parametrize("release", sorted(FIXTURES.glob("format-*")), ids=lambda path: path.name)
def test_folders_saved_by_earlier_releases(release, kind, tokenizer_class):
    """These folders and their expected outputs are never rewritten. A new format adds its own."""
    tokenizer = AutoTokenizer.from_pretrained(release / kind)
    expected = read_json(release / f"{kind}-expected.json")
    assert type(tokenizer) is tokenizer_class
    decoded, chat_template = expected.pop("decoded", None), expected.pop("chat_template", None)
    assert tokenizer(expected.pop("texts"), padding=True).data == expected
    assert tokenizer.chat_template == chat_template
    assert decoded is None or tokenizer.batch_decode(expected["input_ids"]) == decoded


def saved_with(tokenizer, folder, versions=(), **changes):
    tokenizer.save_pretrained(folder)
    record = read_json(folder / "tokenizer_config.json")["extra_tokenizers"]
    assert record["format_version"] == 2
    assert record["versions"].keys() >= dict(versions).keys()
    record["versions"].update(versions)
    update_json(folder / "tokenizer_config.json", extra_tokenizers=record | changes)
    return folder


def test_a_newer_format_is_refused(tokenizer, tmp_path):
    with pytest.raises(ValueError, match=r"format version 3.*Upgrade extra-tokenizers"):
        AutoTokenizer.from_pretrained(saved_with(tokenizer, tmp_path, format_version=3))


@pytest.mark.parametrize("library", ["ftfy", "emoji", "Unidecode", "tokenizers"])
def test_another_library_version_is_warned_of(dalle, tmp_path, library):
    with pytest.warns(UserWarning, match=f"saved with {library} 99.0"):
        AutoTokenizer.from_pretrained(saved_with(dalle, tmp_path, {library: "99.0"}))


def test_a_harmless_difference_is_not(tokenizer, texts, tmp_path):
    folder = saved_with(tokenizer, tmp_path, {"extra-tokenizers": "0.0.1", "tokenizers": "0.1.0"})
    with warnings.catch_warnings(action="error"):
        assert AutoTokenizer.from_pretrained(folder)(texts) == tokenizer(texts)


def test_saving_beside_plain_bert_is_warned_of(bert, tmp_path):
    update_json(tmp_path / "config.json", model_type="bert")
    with pytest.warns(UserWarning, match="silently get a generic tokenizer"):
        bert.save_pretrained(tmp_path)


def test_the_returned_files_are_the_whole_tokenizer(tokenizer, texts, tmp_path):
    (tmp_path / "moved").mkdir()
    for name in tokenizer.save_pretrained(tmp_path / "saved"):
        shutil.move(name, tmp_path / "moved")
    assert not list((tmp_path / "saved").iterdir())
    assert AutoTokenizer.from_pretrained(tmp_path / "moved")(texts) == tokenizer(texts)
