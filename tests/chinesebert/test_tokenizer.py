import copy

import numpy as np
import pypinyin
import pytest
from transformers import PreTrainedTokenizerFast

from extra_tokenizers import ChineseBertTokenizer
from tests.support import reference
from tests.support.process import WITHOUT_TORCH, needs_torch, python
from tests.support.samples import SENTENCES, rows


def test_every_reference_record(real_bert):
    records = reference.corpus("chinesebert")
    assert len(records) == 4795
    batch = real_bert([record["text"] for record in records])
    for index, record in enumerate(records):
        alone = real_bert(record["text"])
        for key in ("input_ids", "pinyin_ids"):
            assert batch[key][index] == alone[key] == record[key], record["text"]


@pytest.mark.slow
def test_the_state_of_pypinyin_does_not_matter(bert_folder):
    code = (
        WITHOUT_TORCH
        + """
import pypinyin, extra_tokenizers
pypinyin.load_single_dict({ord("银"): "mā"})
tokenizer = extra_tokenizers.ChineseBertTokenizer.from_pretrained(sys.argv[1])
print(*(piece.reading for piece in tokenizer.pre_tokenize("银行，银")))
"""
    )
    result = python("-c", code, bert_folder, PYPINYIN_NO_PHRASES="true")
    assert result.stdout == "yin2 hang2 None yin2\n"


@pytest.mark.parametrize(
    ("arguments", "split", "expected"),
    [
        (["那些"], False, "nei4 xie1"),
        (["弟弟"], False, "di4 di"),
        (["好的"], False, "hao3 de5"),
        (["好……ABC12的猫"], False, "hao3 _ _ _ _ de5 mao1"),
        (["音乐", "银行"], False, "yin1 yue4 yin2 hang2"),
        (["银", "行"], False, "yin2 xing2"),  # Each text of a pair is read on its own.
        (["银[MASK]行"], False, "yin2 _ xing2"),
        (["狗a〇"], False, "gou3 _ ling2"),  # [UNK] and ##〇 span one character each.
        ([["银", "行"]], True, "yin2 hang2"),
        ([["我", "", "在银", "行"], ["音", "乐"]], True, "wo3 zai4 yin2 hang2 yin1 yue4"),
    ],
)
def test_right_values(bert, arguments, split, expected):
    encoded = bert(*arguments, add_special_tokens=False, is_split_into_words=split)
    assert encoded["pinyin_ids"] == rows(expected)


@pytest.mark.parametrize("tensors", ["np", pytest.param("pt", marks=needs_torch)])
def test_tensors(bert, tensors):
    pinyin = bert(["我喜欢猫", "我喜欢猫2"], padding=True, return_tensors=tensors)["pinyin_ids"]
    assert tuple(pinyin.shape) == (2, 7, 8)
    assert str(pinyin.dtype).endswith("int64")
    assert pinyin.tolist() == [rows("_ wo3 xi3 huan1 mao1 _ _")] * 2
    assert tuple(bert("猫", return_tensors=tensors)["pinyin_ids"].shape) == (1, 3, 8)


def test_a_text_is_read_whole_before_it_is_cut(bert):
    assert isinstance(bert, PreTrainedTokenizerFast)
    encoded = bert("猫" * 600, max_length=8, truncation=True)
    assert len(encoded["input_ids"]) == len(encoded["pinyin_ids"]) == 8
    assert len(bert("猫" * 600, truncation=True)["pinyin_ids"]) == 512
    windows = bert("我在银行", max_length=5, truncation=True, return_overflowing_tokens=True)
    assert windows["pinyin_ids"] == [rows("_ wo3 zai4 yin2 _"), rows("_ hang2 _")]


def test_returned_rows_are_not_shared(bert):
    encoded = bert(["猫猫", "猫"], padding=True)
    everything = [ids for text in encoded["pinyin_ids"] for ids in text]
    assert len({*map(id, everything)}) == len(everything)
    for ids in everything:
        ids[0] = 31
    bert("猫", return_tensors="np")["pinyin_ids"][:] = 31
    assert bert("猫")["pinyin_ids"] == rows("_ mao1 _")


def test_added_tokens(bert):
    tokenizer = copy.deepcopy(bert)
    tokenizer.add_tokens(["重庆", "狗"])
    encoded = tokenizer("重庆银行狗", add_special_tokens=False)
    assert encoded.tokens()[1:3] == ["银", "行"]
    assert encoded["input_ids"][::3] == [len(bert), len(bert) + 1]
    assert encoded["pinyin_ids"] == rows("_ yin2 hang2 gou3")


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("tensors", [None, "np", pytest.param("pt", marks=needs_torch)])
def test_pad_equals_padding_in_the_call(bert, side, tensors):
    options = {"padding_side": side, "pad_to_multiple_of": 8, "return_tensors": tensors}
    expected = bert(SENTENCES, padding=True, **options)
    single = [bert(text, return_tensors=tensors) for text in SENTENCES]
    if tensors:
        single = [{key: value[0] for key, value in each.items()} for each in single]
    flat = [dict(each, pinyin_ids=np.ravel(each["pinyin_ids"]).tolist()) for each in single]
    for given_rows in (single, bert(SENTENCES), flat):
        padded = bert.pad(given_rows, **options)
        assert padded.keys() == expected.keys()
        for key in expected:
            assert type(padded[key]) is type(expected[key])
            assert np.asarray(padded[key]).tolist() == np.asarray(expected[key]).tolist()


def test_pad_one_example_and_a_wrong_one(bert):
    padded = bert.pad(bert("猫"), padding="max_length", max_length=5)
    assert padded["pinyin_ids"] == rows("_ mao1 _ _ _")
    with pytest.raises(ValueError, match=r"pinyin_ids has the shape \[1, 8\], but 3 input_ids"):
        bert.pad([dict(bert("猫"), pinyin_ids=rows("mao1"))])


def test_batch_encoding_keeps_working(bert):
    encoded = bert("银行 playing", "猫")
    assert encoded.word_ids() == [None, 0, 1, 2, 2, None, 0, None]
    assert encoded.char_to_token(7) == 4
    assert bert.tokenize("银行 OK") == ["银", "行", "ok"]
    assert bert.decode(bert.encode("银行"), skip_special_tokens=True) == "银 行"
    assert bert("猫", text_target="银行")["labels"] == bert.encode("银行")
    assert "token_type_ids" not in bert("猫", "猫", return_token_type_ids=False)


def test_pre_tokenize(bert):
    pieces = bert.pre_tokenize("银行 Playing,[MASK]的")
    assert pieces == [
        ("银", (0, 1), "yin2"),
        ("行", (1, 2), "hang2"),
        ("playing", (3, 10), None),
        (",", (10, 11), None),
        ("[MASK]", (11, 17), None),
        ("的", (17, 18), "de5"),
    ]
    assert pieces[0]._fields == ("piece", "span", "reading")
    assert bert.pre_tokenize(" ") == []


def test_decode_pinyin(bert):
    ids, syllables = (
        bert(["银行"], return_tensors="np")["pinyin_ids"],
        [None, "yin2", "hang2", None],
    )
    assert bert.decode_pinyin(ids) == [syllables]
    assert bert.decode_pinyin(ids[0].tolist()) == bert.decode_pinyin(ids.ravel()) == syllables
    assert bert.decode_pinyin(ids[0, 1]) == "yin2"
    with pytest.raises(ValueError, match="rows of 8"):
        bert.decode_pinyin([1, 2, 3])
    with pytest.raises(ValueError, match="not in the pinyin alphabet"):
        bert.decode_pinyin([99] * 8)


@needs_torch
def test_tokenize_sentence(bert):
    input_ids, pinyin_ids = bert.tokenize_sentence("银行")
    assert input_ids.tolist() == bert.encode("银行")
    assert pinyin_ids.view(-1, 8).tolist() == rows("_ yin2 hang2 _")
    assert (pinyin_ids.dim(), str(pinyin_ids.dtype), str(input_ids.dtype)) == (
        1,
        *["torch.int64"] * 2,
    )


def test_readings_of_the_installed_pypinyin(bert_folder, tmp_path, monkeypatch):
    def load(folder, **options):
        return ChineseBertTokenizer.from_pretrained(folder, **options)

    tokenizer = load(bert_folder, readings="pypinyin", phrases={"猫": "miao1"})
    expected = [*pypinyin.lazy_pinyin("那些银行", pypinyin.Style.TONE3), "miao1"]
    tokenizer.save_pretrained(tmp_path)
    for each in (tokenizer, load(tmp_path), copy.deepcopy(tokenizer)):
        assert each.decode_pinyin(each("那些银行猫")["pinyin_ids"])[1:-1] == expected

    monkeypatch.setitem(pypinyin.constants.PHRASES_DICT, "银行", [["yín"], ["héng"]])
    assert tokenizer("银行")["pinyin_ids"] == rows("_ yin2 hang2 _")
    with pytest.warns(UserWarning, match="pypinyin dictionaries"):
        assert load(tmp_path)("银行")["pinyin_ids"] == rows("_ yin2 heng2 _")
    with pytest.raises(ValueError, match="readings must be"):
        load(bert_folder, readings="newest")


def test_a_newly_trained_vocabulary_keeps_the_pinyin(bert_folder, tmp_path):
    old = ChineseBertTokenizer.from_pretrained(bert_folder, phrases={"狗": "gou1"})
    new = old.train_new_from_iterator([["小狗在银行"]], vocab_size=50)
    new.save_pretrained(tmp_path)
    for tokenizer in (new, ChineseBertTokenizer.from_pretrained(tmp_path)):
        encoded = tokenizer("狗银行")
        assert encoded.tokens() == ["[CLS]", "狗", "银", "行", "[SEP]"]
        assert encoded["input_ids"] == tokenizer.convert_tokens_to_ids(encoded.tokens())
        assert encoded["pinyin_ids"] == rows("_ gou1 yin2 hang2 _")
        assert tokenizer.encode_columns(["狗银行"]).to_pylist() == [encoded.data]
