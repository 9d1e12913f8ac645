import pytest
from hypothesis import given, strategies as st

from extra_tokenizers.spelling.draft import Draft
from extra_tokenizers.spelling.terms import Words


@pytest.mark.parametrize(
    ("text", "words", "right"),
    [
        ("在高心区，告新区，高新去", "高新区", "在高新区，高新区，高新区"),
        ("脏爱文和张爱雯", "张爱文", "张爱文和张爱文"),
        ("偿换期", "偿还期", "偿还期"),
        ("王鑫磊", "王馫磊", "王馫磊"),
        ("5G网落", "5G网络", "5G网络"),
        ("高心区管委会", "高欣区 高新区管委会", "高新区管委会"),
        # These stay.
        ("高猫区", "高新区", None),
        ("告心区", "高新区", None),
        ("高心", "高新 高新区", None),
        ("高心区", "高新区 高心区", None),
        ("高心区", "高新区 心区", None),
        ("高心区", "高新区 高欣区", None),
        ("高新區", "高新区", None),
        ("4G网络", "5G网络", None),
        ("`高心区`", "高新区", None),
    ],
)
def test_near_misses(text, words, right):
    draft = Draft(text, Words([]), Words(words.split()))
    draft.restore_words(draft.near_misses())
    assert draft.text == (right or text)


@given(st.text("心新猫", max_size=12), st.lists(st.text("心新猫", max_size=5), max_size=4))
def test_the_index_finds_what_comparing_every_word_would(text, words):
    expected = set()
    for word in words:
        for start in range(len(text) - len(word) + 1):
            differ = [at for at, char in enumerate(word, start) if text[at] != char]
            if len(word) > 2 and len(differ) == 1:
                new = word[differ[0] - start]
                if "猫" not in (text[differ[0]], new):
                    expected.add((start, start + len(word), differ[0], new))
    assert {*Words(words).near_misses(text, 1)} == expected


def test_in_the_call(corrector):
    assert corrector("我很高心", words=["高心"])["edits"] == []
    edit = {"start": 3, "old": "心", "new": "兴", "score": 1}
    assert corrector("我很高心", words="很高兴") == {"text": "我很高兴", "edits": [edit]}
    assert corrector("我很高心", words="很高兴", keep="高心")["edits"] == []
    with pytest.raises(TypeError, match="words, row 1"):
        corrector("猫", words=["猫", None])


def test_the_model_overrules_a_near_miss_that_reads_well(corrector):
    assert corrector("我很高兴", words="很高心")["edits"] == []


def test_a_word_that_the_model_does_not_know_is_restored(corrector):
    assert corrector("我很高鑫", words="很高馫")["text"] == "我很高馫"


def test_a_mapping_is_always_corrected_in_prose(corrector):
    result = corrector("我很高兴 `高兴`", words={"高兴": "高猫"}, threshold=1)
    edit = {"start": 3, "old": "兴", "new": "猫", "score": 1}
    assert result == {"text": "我很高猫 `高兴`", "edits": [edit]}
    for right in ("高", None, "高a"):
        with pytest.raises(ValueError, match="words: '高兴'"):
            corrector("猫", words={"高兴": right})
