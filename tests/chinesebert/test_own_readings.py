"""`pinyin=`, `transcribe`, and the spellings of a syllable."""

import copy
import unicodedata

import pypinyin
import pytest
from datasets import Dataset
from hypothesis import given, strategies as st
from tokenizers import normalizers
from transformers import PreTrainedTokenizerFast

from extra_tokenizers import ChineseBertTokenizer, encode_dataset
from tests.support.samples import SENTENCES, rows
from tests.support.strategies import CHINESE

BARE = {"add_special_tokens": False}


@pytest.fixture(scope="module", params=["table", "odd backend"])
def any_path(bert, request):
    tokenizer = copy.deepcopy(bert)
    if request.param != "table":
        backend = tokenizer.backend_tokenizer
        backend.normalizer = normalizers.Sequence([backend.normalizer])
    return tokenizer


@pytest.mark.parametrize(
    ("text", "pinyin", "expected"),
    [
        ("他还了钱", [None, "huan2", None, None], "ta1 huan2 le5 qian2"),
        ("他还了钱", None, "ta1 hai2 le5 qian2"),
        ("买3个苹果", "mǎi ge píng guǒ", "mai3 _ ge ping2 guo3"),
        ("买3个", ["买", "san1", ""], "mai3 san1 ge4"),
        ("a 啊", ["a", " ", "a"], "_ a5"),
        ("ok猫", [["o"], ["k"], ["miāo", "mao1"]], "_ miao1"),
        ("ok猫", ["o1", "ke4", None], "_ mao1"),  # A longer token has no reading.
        ("", "", ""),
    ],
)
def test_right_values(any_path, text, pinyin, expected):
    assert any_path(text, pinyin=pinyin, **BARE)["pinyin_ids"] == rows(expected)
    texts, readings = ["猫", *[text] * 30], [None, *[pinyin] * 30]
    right = [rows("mao1"), *[rows(expected)] * 30]
    assert any_path(texts, pinyin=readings, **BARE)["pinyin_ids"] == right
    assert (
        any_path.encode_columns(texts, pinyin=readings, **BARE)["pinyin_ids"].to_pylist() == right
    )


def test_pairs_windows_and_words(any_path):
    cut = {"truncation": "only_second", "max_length": 6, "return_overflowing_tokens": True}
    encoded = any_path("行", "他还钱了", pinyin="hang2", pinyin_pair="ta1 huan2 qian2 liao3", **cut)
    assert encoded["pinyin_ids"] == [rows("_ hang2 _ ta1 huan2 _"), rows("_ hang2 _ qian2 liao3 _")]
    words, split = ["在", "行动", "中"], {"is_split_into_words": True, **BARE}
    assert any_path(words, **split)["pinyin_ids"] == rows("zai4 hang2 dong4 zhong1")
    alone = [reading for word in any_path.transcribe(words) for reading in word]
    assert any_path(words, pinyin=alone, **split)["pinyin_ids"] == rows("zai4 xing2 dong4 zhong1")


def test_targets_keep_their_own_length(bert):
    encoded = bert("行", text_target="银行", pinyin="hang2")
    assert (encoded["pinyin_ids"], encoded["labels"]) == (rows("_ hang2 _"), bert.encode("银行"))


def test_datasets_on_the_fast_path(bert, monkeypatch):
    monkeypatch.setattr(PreTrainedTokenizerFast, "_encode_plus", None)
    columns = {"text": ["还它"] * 5, "lists": [["huan2", None], None] * 2 + [["huan2"]]}
    dataset = Dataset.from_dict(columns | {"spaced": ["huán tā"] * 5})
    options = {"pinyin": "lists", "pinyin_pair": "spaced", "packed": True, "batch_size": 3, **BARE}
    encoded = encode_dataset(dataset.select(range(4)), bert, text_pair="text", **options)
    assert bert.decode_pinyin(encoded["pinyin_ids"])[2:] == [
        ["huan2", "ta1", "huan2", "ta1"],
        ["hai2", "ta1", "huan2", "ta1"],
    ]
    with pytest.raises(ValueError, match="pinyin, row 4: 1 readings"):
        encode_dataset(dataset, bert, text_pair="text", **options)


@pytest.mark.parametrize("context", ["exact", "loose", "none"])
def test_passing_our_readings_back_changes_nothing(bert, context):
    tokenizer = ChineseBertTokenizer(bert.get_vocab(), context=context, phrases={"行": "xing1"})

    @given(st.lists(CHINESE, min_size=1, max_size=3))
    def check(texts):
        readings = tokenizer.transcribe(texts)
        assert [*map(len, readings)] == [*map(len, texts)]
        assert tokenizer(texts, pinyin=readings) == tokenizer(texts)

    check()


def test_transcribe(bert):
    assert bert.transcribe("银行 a的") == ["yin2", "hang2", None, None, "de5"]
    assert bert.transcribe(["弟弟", ""]) == [["di4", "di"], []]
    assert bert.transcribe([]) == []


@pytest.mark.parametrize(
    ("spellings", "syllable"),
    [
        (["hǎo", unicodedata.normalize("NFD", "hǎo"), "HAO3", "Hǎo", "hăo", "ｈａｏ３"], "hao3"),
        (["lü4", "lu:4", "lǜ", "LÜ4", "lv4"], "lv4"),
        (["lue4", "lüè", "lu:e4", "lve4"], "lve4"),
        (["ma0", "ma5", "ma"], "ma5"),
        (["r5", "r", "er0"], "er"),
        (["jü3", "jv3", "jǔ"], "ju3"),
        (["lù"], "lu4"),
    ],
)
def test_one_parser_reads_every_spelling(bert, spellings, syllable):
    for spelling in spellings:
        fixed = ChineseBertTokenizer(bert.get_vocab(), phrases={"猫": spelling})
        assert [bert.encode_pinyin(spelling)] == rows(syllable)
        assert bert("猫", pinyin=[spelling], **BARE)["pinyin_ids"] == rows(syllable)
        assert fixed("猫", **BARE)["pinyin_ids"] == rows(syllable)


def test_phrases_in_pypinyins_layout_are_saved(bert, tmp_path):
    phrases = {"还钱": [["huán"], ["qián"]]}
    ChineseBertTokenizer(bert.get_vocab(), phrases=phrases).save_pretrained(tmp_path)
    tokenizer = ChineseBertTokenizer.from_pretrained(tmp_path)
    assert (tokenizer.phrases, tokenizer.transcribe("还钱")) == (phrases, ["huan2", "qian2"])


@pytest.mark.g2pm
def test_what_other_libraries_give(bert):
    text = "他还钱了，你好A働"
    sandhi = pypinyin.lazy_pinyin(text, pypinyin.Style.TONE3, errors=list, tone_sandhi=True)
    assert bert(text, pinyin=sandhi, **BARE)["pinyin_ids"][5] == rows("ni2")[0]
    g2pm = pytest.importorskip("g2pM").G2pM()
    texts = [text, "女儿在哪儿略过绿色", *SENTENCES]
    encoded = bert(texts, pinyin=[g2pm(each, char_split=True) for each in texts], **BARE)
    assert encoded["pinyin_ids"][1] == bert.encode_pinyin(g2pm(texts[1], char_split=True))
    assert encoded["pinyin_ids"][1][0] == rows("nv3")[0]


@pytest.mark.parametrize(
    ("texts", "options", "error", "message"),
    [
        (["猫", "买3个"], {"pinyin": [None, "mai3"]}, ValueError, "row 1: 1 .* needs 3 .* or 2"),
        (["猫", "猫"], {"pinyin": ["mao1"]}, ValueError, "each of the 2 texts, but got 1"),
        (["猫"], {"pinyin": "mao1"}, ValueError, "each of the 1 texts, but got a str"),
        ("猫", {"pinyin": "maoo1"}, ValueError, "'maoo1', for '猫' in pinyin, row 0, is not a"),
        ("猫", {"pinyin": "māo3"}, ValueError, "'māo3'"),
        ("猫", {"pinyin": [1]}, TypeError, "1, for '猫'"),
        ("猫", {"pinyin_pair": "mao1"}, ValueError, "no second texts"),
        ("猫", {"pinyin_ids": [[0] * 8]}, TypeError, "pass pinyin= "),
    ],
)
def test_errors(bert, texts, options, error, message):
    with pytest.raises(error, match=message):
        bert(texts, **options)


@pytest.mark.parametrize(("typed", "read"), [("ê1", "ei1"), ("ế", "ei2"), ("Ê̌", "ei3")])
def test_a_syllable_outside_the_alphabet_gets_its_other_spelling(bert, typed, read):
    fixed = ChineseBertTokenizer(bert.get_vocab(), phrases={"欸": typed})
    for encoded in (bert("欸", pinyin=typed), fixed("欸")):
        assert bert.decode_pinyin(encoded["pinyin_ids"][1]) == read
    assert bert.encode_pinyin(typed) == bert.encode_pinyin(read)
