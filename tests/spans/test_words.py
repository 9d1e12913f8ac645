"""Lists of words on a byte-level BPE, where a word's token holds the space before it."""

import pytest

from extra_tokenizers import encode_entities
from tests.spans.conftest import byte_level


def decoded(words, tokenizer):
    (window,) = encode_entities([{"text": words, "entities": []}], tokenizer, ["O", "B-X", "I-X"])
    return tokenizer.decode(window["input_ids"])


@pytest.mark.parametrize("words", [["Ann", "left"], ["I", "left"], ["она", "ушла"]])
def test_words_that_would_be_glued_together_are_refused(words):
    with pytest.raises(ValueError, match=r"row 0.*add_prefix_space=True"):
        decoded(words, byte_level())


@pytest.mark.parametrize("words", [["Ann", " left"], ["重庆", "银行"], [*"在NBA"], ["Ann", "."]])
def test_words_that_need_no_space_are_taken(words):
    assert decoded(words, byte_level()) == "".join(words)


def test_with_a_prefix_space_words_stay_apart():
    assert decoded(["Ann", "left"], byte_level(add_prefix_space=True)) == " Ann left"
