import random
from unittest import mock

import pypinyin
import pytest
from hypothesis import given
from transformers import BertTokenizer

from extra_tokenizers.pinyin.lexicon import Lexicon
from extra_tokenizers.pinyin.reader import Reader, shipped_reader
from extra_tokenizers.utils.ragged import code_points
from tests.support import reference, reference_encoder
from tests.support.strategies import ANY_TEXT, CHINESE


def read(reader, text):
    """The syllables, on which all three ways of reading must agree."""
    numbers = reader.read_short(text)
    for few_chars in (0, 10**9):
        with mock.patch("extra_tokenizers.pinyin.reader._FEW_CHARS", few_chars):
            assert reader.read(code_points(text + "\n")).tolist()[:-1] == numbers
    return reader.lexicon.syllables[numbers].tolist()


def by_pypinyin(text):
    readings = pypinyin.pinyin(text, pypinyin.Style.TONE3, errors=lambda s: [[""] for _ in s])
    return [first for first, *_ in readings]


@pytest.fixture(scope="module")
def installed():
    return Reader(Lexicon.from_pypinyin())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("银行", "yin2 hang2"),
        ("银 行", "yin2 _ xing2"),
        ("值得", "zhi2 de"),
        ("值得一看", "zhi2 de2 yi1 kan4"),  # No falling back to a shorter phrase.
        ("银行行长", "yin2 xing2 xing2 zhang3"),  # Wrong Chinese, but what the model has seen.
        ("离不了了", "li2 bu4 le le"),  # A prefix that reaches the end of the run.
        ("绿兙〇", "lv4 _ ling2"),
        ("", ""),
    ],
)
def test_rules_of_the_shipped_readings(text, expected):
    assert [syllable or "_" for syllable in read(shipped_reader(), text)] == expected.split()


def test_shipped_dictionaries_are_whole():
    lexicon = Lexicon.shipped()
    assert (len(lexicon.chars), len(lexicon.phrase_lengths)) == (41_455, 42_982)


@given(CHINESE | ANY_TEXT)
def test_any_text_is_read_as_by_the_reference_encoder(text):
    assert read(shipped_reader(), text) == reference_encoder.read(text)


def test_installed_readings_of_every_character(installed):
    text = " ".join(map(chr, pypinyin.constants.PINYIN_DICT))
    assert read(installed, text) == by_pypinyin(text)


def test_installed_readings_of_colliding_phrases(installed):
    generator, phrases = random.Random(0), sorted(pypinyin.constants.PHRASES_DICT)
    parts = [phrase[: generator.randint(1, 8)] for phrase in generator.sample(phrases, 20_000)]
    text = "".join(part + generator.choice(["", "", "", "0"]) for part in parts)
    assert read(installed, text) == by_pypinyin(text)
    assert read(shipped_reader(), text) == reference_encoder.read(text)


def test_installed_phrases_of_one_character(monkeypatch):
    for char, reading in (("行", "háng"), ("の", "de")):
        monkeypatch.setitem(pypinyin.constants.PHRASES_DICT, char, [[reading]])
    assert read(Reader(Lexicon.from_pypinyin()), "行の") == ["hang2", ""]


def test_installed_readings_of_real_text(installed):
    text = "\n".join(reference.reviews("dev")["text"])
    assert read(installed, text) == by_pypinyin(text)


def test_the_reference_encoder_gives_the_authors_own_outputs():
    stock = BertTokenizer.from_pretrained(reference.path("chinesebert-tokenizer"))
    for record in reference.corpus("chinesebert")[::-5]:
        encoding = stock(record["text"], verbose=False)[0]
        assert reference_encoder.pinyin_ids(encoding, [record["text"]]) == record["pinyin_ids"]
