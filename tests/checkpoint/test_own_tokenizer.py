"""A tokenizer in a user's own module, with a file of its own: loading, saving and copying."""

import importlib
import pickle
import shutil
import sys

import pytest
from datasets.fingerprint import Hasher
from transformers import AutoTokenizer, BertTokenizer

from extra_tokenizers import ChineseBertConfig, ChineseBertTokenizer, ExtraTokenizer, TokenOutput
from tests.support.process import WITHOUT_TORCH, python

MODULE = """
from transformers import BertTokenizer
from extra_tokenizers import ExtraTokenizer, TokenOutput


class MarkingTokenizer(ExtraTokenizer, BertTokenizer):
    extra_files = ("marked.txt",)

    def __init__(self, *args, mark=1, **kwargs):
        self.mark = mark
        super().__init__(*args, mark=mark, **kwargs)

    def extra_outputs(self):
        marked = self.files["marked.txt"].decode()
        read = lambda text: [self.mark * (char in marked) for char in text]
        return [TokenOutput("marks", by_character=read)]
"""


@pytest.fixture
def checkpoint(bert_folder, tmp_path):
    folder = shutil.copytree(bert_folder, tmp_path / "checkpoint")
    (folder / "marked.txt").write_text("猫", encoding="utf-8")
    return folder


@pytest.fixture
def own_class(tmp_path, monkeypatch):
    (tmp_path / "marking.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("marking").MarkingTokenizer
    del sys.modules["marking"]


def marks(tokenizer):
    return tokenizer("我喜欢猫")["marks"]


def test_it_saves_and_reloads_with_its_file_and_option(own_class, checkpoint, tmp_path):
    tokenizer = own_class.from_pretrained(checkpoint, mark=3)
    shutil.rmtree(checkpoint)
    tokenizer.save_pretrained(tmp_path / "saved")
    assert marks(own_class.from_pretrained(tmp_path / "saved")) == [0, 0, 0, 0, 3, 0]
    assert marks(pickle.loads(pickle.dumps(tokenizer))) == [0, 0, 0, 0, 3, 0]
    assert str(tmp_path) not in (tmp_path / "saved/tokenizer_config.json").read_text()


def test_it_loads_from_the_hub(own_class, checkpoint, hub):
    hub.publish("someone/marking", checkpoint)
    assert marks(own_class.from_pretrained("someone/marking")) == [0, 0, 0, 0, 1, 0]


@pytest.mark.parametrize("local_files_only", [False, True])
def test_the_hubs_options_reach_all_its_files(
    own_class, checkpoint, hub, tmp_path, local_files_only
):
    own_class.from_pretrained(checkpoint, mark=3).save_pretrained(tmp_path / "repository/inner")
    hub.publish("someone/private", tmp_path / "repository", revision="v1", token="secret")
    options = {"revision": "v1", "subfolder": "inner", "cache_dir": tmp_path / "elsewhere"}
    tokenizer = own_class.from_pretrained("someone/private", token="secret", **options)
    if local_files_only:
        tokenizer = own_class.from_pretrained("someone/private", local_files_only=True, **options)
    assert marks(tokenizer) == [0, 0, 0, 0, 3, 0]


def test_the_fingerprint_follows_the_file_and_the_option(own_class, checkpoint):
    tokenizer = own_class.from_pretrained(checkpoint)
    before = Hasher.hash(tokenizer)
    tokenizer(["猫"] * 99, padding=True)
    assert Hasher.hash(tokenizer) == before == Hasher.hash(own_class.from_pretrained(checkpoint))
    assert Hasher.hash(own_class.from_pretrained(checkpoint, mark=2)) != before
    (checkpoint / "marked.txt").write_text("我", encoding="utf-8")
    assert Hasher.hash(own_class.from_pretrained(checkpoint)) != before


def test_a_missing_file_is_named(own_class, bert_folder):
    with pytest.raises(OSError, match=r"lacks marked\.txt"):
        own_class.from_pretrained(bert_folder)


def test_a_file_can_be_given(own_class, bert_folder, checkpoint):
    files = {"marked.txt": checkpoint / "marked.txt"}
    assert marks(own_class.from_pretrained(bert_folder, files=files)) == [0, 0, 0, 0, 1, 0]


def test_auto_gives_no_stock_tokenizer_in_its_place(own_class, checkpoint, tmp_path):
    own_class.from_pretrained(checkpoint).save_pretrained(tmp_path / "saved")
    with pytest.raises(ValueError, match="saved by a subclass of ExtraTokenizer"):
        AutoTokenizer.from_pretrained(tmp_path / "saved")


@pytest.mark.parametrize("trust", [False, True])
def test_auto_gives_no_parent_in_its_place(bert_folder, tmp_path, trust):
    class More(ChineseBertTokenizer):
        def extra_outputs(self):
            return [*super().extra_outputs(), TokenOutput("mine", by_id=range(len(self)))]

    for each in (More.from_pretrained(bert_folder), ChineseBertConfig()):
        each.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="that gives 'mine'"):
        AutoTokenizer.from_pretrained(tmp_path, trust_remote_code=trust)
    assert "mine" in More.from_pretrained(tmp_path)("猫")
    assert "mine" not in ChineseBertTokenizer.from_pretrained(tmp_path)("猫")


@pytest.mark.slow
@pytest.mark.parametrize(
    "load",
    [
        "from marking import *; Config = type('Config', (PreTrainedConfig,), {})\n"
        "AutoTokenizer.register(Config, MarkingTokenizer)\n"
        "tokenizer = AutoTokenizer.from_pretrained('saved')",
        "tokenizer = AutoTokenizer.from_pretrained('saved', trust_remote_code=True)",
    ],
    ids=["registered", "remote code"],
)
def test_auto_loads_it(own_class, checkpoint, tmp_path, load):
    if "remote" in load:
        own_class.register_for_auto_class()
    own_class.from_pretrained(checkpoint).save_pretrained(tmp_path / "saved")
    program = f"from transformers import AutoTokenizer, PreTrainedConfig\n{load}\n"
    program += "print(tokenizer('猫')['marks'])"
    assert python("-c", WITHOUT_TORCH + program, cwd=tmp_path).stdout == "[0, 1, 0]\n"


def test_two_outputs_cannot_share_a_name(bert_folder):
    class Twice(ExtraTokenizer, BertTokenizer):
        def extra_outputs(self):
            return [TokenOutput("mine", by_id=range(len(self)))] * 2

    with pytest.raises(ValueError, match="mine"):
        Twice.from_pretrained(bert_folder)("猫")


@pytest.mark.parametrize("parent", [(ExtraTokenizer, BertTokenizer), (ChineseBertTokenizer,)])
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_subclasss_own_options_are_no_typos(bert_folder, tmp_path, parent):
    class Mine(*parent):
        def __init__(self, *args, max_chars=1, n_phrases=1, use_context=False, **kwargs):
            self.own = max_chars, n_phrases, use_context
            own = {"max_chars": max_chars, "n_phrases": n_phrases, "use_context": use_context}
            super().__init__(*args, **own, **kwargs)

    tokenizer = Mine.from_pretrained(bert_folder, max_chars=2, n_phrases=3, use_context=True)
    tokenizer.save_pretrained(tmp_path)
    assert Mine.from_pretrained(tmp_path).own == (2, 3, True)


def test_a_subclass_still_refuses_a_typo(own_class, checkpoint):
    with pytest.raises(TypeError, match="Did you mean 'max_text_chars'"):
        own_class.from_pretrained(checkpoint, max_chars=5)


def test_a_changed_attribute_takes_effect(bert_folder):
    class Marking(ExtraTokenizer, BertTokenizer):
        mark = 1

        def extra_outputs(self):
            self.table = [self.mark] * len(self)
            return [TokenOutput("marks", by_id=self.table)]

    tokenizer = Marking.from_pretrained(bert_folder)
    marks(tokenizer)
    tokenizer.mark = 7
    assert marks(tokenizer) == [7] * 6


def test_edited_code_changes_the_fingerprint(own_class, checkpoint, tmp_path):
    before = Hasher.hash(own_class.from_pretrained(checkpoint))
    (tmp_path / "marking.py").write_text(MODULE.replace("char in marked", "char not in marked"))
    edited = importlib.reload(sys.modules["marking"]).MarkingTokenizer
    assert Hasher.hash(edited.from_pretrained(checkpoint)) != before


def test_an_edit_that_is_not_yet_imported_leaves_the_fingerprint(own_class, checkpoint, tmp_path):
    before = Hasher.hash(own_class.from_pretrained(checkpoint))
    (tmp_path / "marking.py").write_text(MODULE + "# Edited.")
    assert Hasher.hash(own_class.from_pretrained(checkpoint)) == before


@pytest.mark.parametrize("mark", [{4937: 5}, [{"a": {1: 2}}], {"cat"}])
def test_an_option_that_json_would_change_is_not_saved(bert, tmp_path, mark):
    class WithOption(ExtraTokenizer, BertTokenizer):
        def __init__(self, *args, mark=None, **kwargs):
            super().__init__(*args, mark=mark, **kwargs)

    with pytest.raises(TypeError, match="'mark' cannot be saved"):
        WithOption(vocab=bert.get_vocab(), mark=mark).save_pretrained(tmp_path)
