import pytest
from hypothesis import given

from extra_tokenizers import ChineseBertTokenizer
from tests.support.samples import rows
from tests.support.strategies import CHINESE

TEACHER = {"单老师": "shan4 lao3 shi1"}


def pinyin(tokenizer, text):
    return tokenizer(text, add_special_tokens=False)["pinyin_ids"]


@pytest.fixture(scope="module")
def fixed(bert_folder):
    return ChineseBertTokenizer.from_pretrained(bert_folder, phrases=TEACHER)


def test_a_phrase_wins_even_across_a_dictionary_phrase(bert, fixed):
    assert pinyin(bert, "菜单老师") == rows("cai4 dan1 lao3 shi1")
    assert pinyin(fixed, "菜单老师") == rows("cai4 shan4 lao3 shi1")
    assert fixed.encode_columns(["菜单老师"]).to_pydict() == fixed(["菜单老师"]).data


@given(CHINESE, CHINESE)
def test_nothing_else_changes(bert, fixed, before, after):
    text = f"{before}单老师{after}"
    expected, start = pinyin(bert, text), len(pinyin(bert, before))
    expected[start : start + 3] = rows(TEACHER["单老师"])
    assert text.count("单老师") > 1 or pinyin(fixed, text) == expected


@pytest.mark.parametrize(
    ("phrases", "text", "expected"),
    [
        ({"行": "heng2"}, "银行", "yin2 heng2"),
        ({"行": "heng2", "银行": "yin1 xing4"}, "银行行", "yin1 xing4 heng2"),
        ({"我行": "wo1 xing1", "行我": "hang4 wo4"}, "我行我", "wo1 xing1 wo4"),
        ({"好的": "hao3 de5", "弟": "di5"}, "好的弟", "hao3 de5 di"),
    ],
)
def test_overlaps_and_neutral_tones(bert_folder, phrases, text, expected):
    tokenizer = ChineseBertTokenizer.from_pretrained(bert_folder, phrases=phrases)
    assert pinyin(tokenizer, text) == rows(expected)


@pytest.mark.parametrize(
    ("phrases", "message"),
    [
        ({"单老师": "shan4 lao3"}, "3 characters, but .* 2 syllables"),
        ({"单": "shàn4"}, "'shàn4'.* not a pinyin syllable"),
        ({"单": "shan7"}, "'shan7'"),
        ({"单": "shna4"}, "'shna4'"),
        ({"A单": "a1 shan4"}, "Han characters only"),
        ({"单": 4}, "one string"),
        (["单"], "must be a mapping"),
    ],
)
def test_a_wrong_phrase_is_refused(bert_folder, phrases, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ChineseBertTokenizer.from_pretrained(bert_folder, phrases=phrases)
