import pytest

from extra_tokenizers.pinyin.lexicon import Lexicon
from extra_tokenizers.pinyin.syllables import ALPHABET, spell
from tests.support import reference
from tests.support.samples import read_json


@pytest.mark.parametrize(
    ("syllable", "ids"),
    [
        ("mao1", [18, 6, 20, 1, 0, 0, 0, 0]),
        ("de", [9, 10, 5, 0, 0, 0, 0, 0]),
        ("di", [9, 14, 0, 0, 0, 0, 0, 0]),
        ("ê1", [0] * 8),
        ("", [0] * 8),
    ],
)
def test_spelling(syllable, ids):
    assert spell(syllable) == ids


def test_built_in_spelling_equals_the_published_tables():
    folder = reference.path("chinesebert-tokenizer/config")
    assert read_json(folder / "pinyin_map.json")["char2idx"] == ALPHABET
    published = read_json(folder / "pinyin2tensor.json")
    for syllable in Lexicon.shipped().syllables.tolist():
        assert spell(syllable) == spell(syllable, ALPHABET, published)
