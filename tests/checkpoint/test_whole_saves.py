"""A save replaces an earlier one wholly or not at all."""

import copy
import os
import shutil
import warnings
from pathlib import Path

import pytest
from transformers import AutoTokenizer

from extra_tokenizers import ChineseBertTokenizer, DalleBartTokenizer
from extra_tokenizers.checkpoint import saving
from tests.support import samples
from tests.support.process import full_disk
from tests.support.samples import WORD_LIST, read_json, write_json


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def changed(tokenizer):
    changed = copy.deepcopy(tokenizer)
    changed.add_tokens(["zebra"])
    changed.model_max_length, changed.chat_template = 9, "new"
    return changed


@pytest.mark.parametrize("room", [0, 700, 3000])
def test_a_full_disk_leaves_the_earlier_save(tokenizer, changed, tmp_path, room):
    tokenizer.save_pretrained(tmp_path)
    before = contents(tmp_path)
    with full_disk(room), pytest.raises(OSError, match="too large"):
        changed.save_pretrained(tmp_path)
    assert contents(tmp_path) == before


def test_a_full_disk_does_not_cut_the_word_list(tmp_path):
    folder = samples.write_dallebart(tmp_path)
    samples.write_lines(folder / WORD_LIST, [*(f"w{n} 1" for n in range(9999)), "pikachu 1"])
    tokenizer = DalleBartTokenizer.from_pretrained(folder)
    with full_disk(30_000), pytest.raises(OSError, match="too large"):
        tokenizer.save_pretrained(folder)
    assert DalleBartTokenizer.from_pretrained(folder).normalize("#pikachu") == " pikachu"


@pytest.mark.parametrize("moves", range(4))
def test_a_save_that_stops_between_two_files(tokenizer, changed, tmp_path, monkeypatch, moves):
    """Ctrl-C is undone. What a kill would have left loads as one of the saves, or is refused."""
    folder, killed, replace, done = tmp_path / "saved", tmp_path / "killed", os.replace, []
    tokenizer.save_pretrained(folder)
    before = contents(folder)

    def stop(source, target):
        done.append(target)
        if len(done) == moves + 1:
            shutil.copytree(folder, killed)
            raise KeyboardInterrupt
        replace(source, target)

    monkeypatch.setattr(os, "replace", stop)
    with pytest.raises(KeyboardInterrupt):
        changed.save_pretrained(folder)
    assert contents(folder) == before
    if moves:
        with pytest.raises((OSError, ValueError), match="saved with th"):
            type(tokenizer).from_pretrained(killed)
    else:
        assert type(tokenizer).from_pretrained(killed).get_vocab() == tokenizer.get_vocab()


def test_a_mixture_is_refused_unless_it_is_meant(bert, bert_folder, tmp_path):
    other = ChineseBertTokenizer.from_pretrained(bert_folder, phrases={"猫": "miao1"})
    other.add_tokens("新词")
    bert.save_pretrained(tmp_path / "old")
    other.save_pretrained(tmp_path / "new")
    path = Path(shutil.copy(tmp_path / "new/tokenizer_config.json", tmp_path / "old"))
    with pytest.raises(ValueError, match=r"tokenizer\.json is not the file .* mixture of two"):
        AutoTokenizer.from_pretrained(tmp_path / "old")
    settings = read_json(path)
    del settings["extra_tokenizers"]["files"]
    write_json(path, settings)
    assert AutoTokenizer.from_pretrained(tmp_path / "old").phrases == other.phrases


def test_a_cut_word_list_is_noticed(dalle, hub, tmp_path):
    dalle.save_pretrained(tmp_path / "saved")
    samples.write_lines(tmp_path / "saved" / WORD_LIST, ["the 99"])
    hub.publish("someone/cut", tmp_path / "saved")
    with pytest.raises(ValueError, match=f"{WORD_LIST} is not the file"):
        AutoTokenizer.from_pretrained(tmp_path / "saved")
    with pytest.raises(ValueError, match=f"{WORD_LIST} is not the file"):
        DalleBartTokenizer.from_pretrained("someone/cut")("#sunset")


def test_stale_files_do_not_win(tokenizer, hub, tmp_path):
    folder, fresh = tmp_path / "saved", copy.deepcopy(tokenizer)
    stale = {
        "special_tokens_map.json": f'{{"pad_token": "{tokenizer.pad_token}"}}',
        "added_tokens.json": f'{{"old": {len(tokenizer)}}}',
        "chat_template.jinja": "old",
        "additional_chat_templates/old.jinja": "old",
    }

    def litter():
        (folder / "additional_chat_templates").mkdir(parents=True, exist_ok=True)
        for name, text in stale.items():
            (folder / name).write_text(text)

    litter()
    with warnings.catch_warnings(action="error"):
        fresh.add_special_tokens({"pad_token": "[NP]"})
    fresh.save_pretrained(folder)
    assert [name for name in stale if (folder / name).exists()] == []
    loaded = [type(tokenizer).from_pretrained(folder)]
    litter()  # A push deletes nothing.
    hub.publish("someone/model", folder)
    for each in (*loaded, type(tokenizer).from_pretrained("someone/model")):
        assert (each.pad_token, each.chat_template) == ("[NP]", None)
        assert each.get_vocab() == fresh.get_vocab()


def test_an_old_word_list_is_not_adopted(dalle_folder, hub, tmp_path):
    tokenizer = DalleBartTokenizer(dalle_folder / "vocab.json", dalle_folder / "merges.txt")
    tokenizer.save_pretrained(samples.write_dallebart(tmp_path / "target"))
    assert not (tmp_path / "target" / WORD_LIST).exists()


@pytest.mark.parametrize("template", ["a\n", {"default": "a", "b": "b\n"}, {"b": "b"}])
@pytest.mark.parametrize("checksums", [True, False])
def test_chat_templates_come_back(tokenizer, hub, tmp_path, template, checksums):
    tokenizer = copy.copy(tokenizer)
    tokenizer.chat_template = template
    tokenizer.save_pretrained(tmp_path / "saved")
    settings = read_json(tmp_path / "saved/tokenizer_config.json")
    if not checksums:
        del settings["extra_tokenizers"]["files"]
        write_json(tmp_path / "saved/tokenizer_config.json", settings)
    hub.publish("someone/model", tmp_path / "saved")
    for name, offline in ((tmp_path / "saved", False), *(("someone/model", x) for x in (0, 1))):
        loaded = type(tokenizer).from_pretrained(name, local_files_only=bool(offline))
        assert loaded.chat_template == template


def test_a_prefix_leaves_the_other_save_alone(tokenizer, changed, tmp_path):
    tokenizer.save_pretrained(tmp_path)
    assert all(Path(name).is_file() for name in changed.save_pretrained(tmp_path, None, "other"))
    assert AutoTokenizer.from_pretrained(tmp_path).get_vocab() == tokenizer.get_vocab()


def test_files_are_staged_in_a_folder_with_the_usual_permissions(tmp_path):
    """On Windows a file keeps the permissions of the folder in which it was written."""
    (tmp_path / "usual").mkdir()
    with saving.staging(tmp_path) as staged:
        assert staged.stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_on_windows_rusts_number_is_no_errno(tmp_path, monkeypatch):
    monkeypatch.setattr(saving.sys, "platform", "win32")
    with pytest.raises(OSError, match="not enough space") as caught, saving.os_errors(tmp_path):
        raise RuntimeError("There is not enough space on the disk. (os error 112)")
    assert caught.value.errno != 112
