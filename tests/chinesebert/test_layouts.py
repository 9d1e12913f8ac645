import pytest
from transformers import AutoTokenizer

from extra_tokenizers import ChineseBertConfig, ChineseBertTokenizer
from tests.support import samples
from tests.support.samples import rows


@pytest.mark.parametrize("layout", ["original", "inline", "remote code", "bare"])
def test_every_layout_loads_and_its_own_tables_win(tmp_path, layout):
    folder = samples.write_chinesebert(tmp_path / "source", layout)
    loaded = [
        ChineseBertTokenizer.from_pretrained(folder),
        AutoTokenizer.from_pretrained(folder, config=ChineseBertConfig()),
    ]
    loaded[0].save_pretrained(tmp_path / "saved")
    for tokenizer in (*loaded, AutoTokenizer.from_pretrained(tmp_path / "saved")):
        assert type(tokenizer) is ChineseBertTokenizer
        assert tokenizer.model_max_length == 512
        assert tokenizer.tokenize("OK") == ["ok"]
        second = "di" if layout == "bare" else "di5"
        assert tokenizer("弟弟")["pinyin_ids"] == rows(f"_ di4 {second} _")


def test_the_constructor_takes_a_file_or_a_mapping_and_tables(bert_folder, bert):
    path = bert_folder / "vocab.txt"
    for tokenizer in (
        ChineseBertTokenizer(path),
        ChineseBertTokenizer(vocab_file=str(path)),
        ChineseBertTokenizer(bert.get_vocab()),
        ChineseBertTokenizer.from_pretrained(path),
    ):
        assert tokenizer("弟弟 OK") == bert("弟弟 OK")
    tokenizer = ChineseBertTokenizer(path, **samples.pinyin_tables())
    assert tokenizer("弟弟")["pinyin_ids"] == rows("_ di4 di5 _")


def test_an_id_is_its_line_number(tmp_path):
    """The real list has U+2028 as a token, a blank line, and fewer distinct entries than lines."""
    lines = [*samples.wordpieces(), "", "狗", "鸟", "狗", "鱼"]
    samples.write_lines(tmp_path / "vocab.txt", lines)
    last = len(lines) - 1
    tokenizer = ChineseBertTokenizer.from_pretrained(tmp_path)
    tokenizer.add_tokens(["新词"])
    tokenizer.save_pretrained(tmp_path / "saved")
    for each in (tokenizer, AutoTokenizer.from_pretrained(tmp_path / "saved")):
        ids = each.encode("猫鸟狗鱼新词", add_special_tokens=False)
        assert ids == [lines.index("猫"), last - 2, last - 1, last, last + 1]
        assert len(each) == last + 2


def test_no_weights_or_glyphs_are_downloaded(hub, tmp_path):
    folder = samples.write_chinesebert(tmp_path / "source")
    (folder / "pytorch_model.bin").write_bytes(b"weights")
    (folder / "config/font.npy").write_bytes(b"glyphs")
    hub.publish("someone/chinesebert", folder)
    tokenizer = ChineseBertTokenizer.from_pretrained("someone/chinesebert")
    assert tokenizer("弟弟")["pinyin_ids"] == rows("_ di4 di5 _")
    assert not hub.asked_for(".bin") + hub.asked_for(".npy")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pinyin_map", {"idx2char": ["0"]}),
        ("pinyin_map", {"char2idx": {"a": "6"}}),
        ("pinyin2tensor", {"de": [9, 10, 5]}),
        ("pinyin2tensor", {"de": [9.5] * 8}),
        ("pinyin2tensor", []),
        ("id2pinyin", {"7": [0] * 8}),
        ("id2pinyin", {"猫": [[0] * 8]}),
    ],
)
def test_a_table_of_the_wrong_shape_is_named(tmp_path, name, content):
    samples.write_json(samples.write_chinesebert(tmp_path) / f"config/{name}.json", content)
    with pytest.raises(ValueError, match=rf"{name}\.json.*(wrong shape|JSON object)"):
        ChineseBertTokenizer.from_pretrained(tmp_path)


def test_a_saved_folder_that_lost_its_tables_is_refused(bert, tmp_path):
    bert.save_pretrained(tmp_path)
    (tmp_path / "pinyin_tables.json").unlink()
    with pytest.raises(OSError, match=r"lacks pinyin_tables\.json"):
        ChineseBertTokenizer.from_pretrained(tmp_path)
