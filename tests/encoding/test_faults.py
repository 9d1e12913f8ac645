"""Inputs on which the ways from a text to its ids once disagreed."""

import copy
import pickle
from unittest import mock

import pytest
from datasets import Dataset
from tokenizers import normalizers

from extra_tokenizers import encode_dataset
from extra_tokenizers.chinesebert.splitter import CharSplitter
from tests.support.oracle import check_call
from tests.support.samples import SENTENCES


def test_max_length_alone_truncates_columns_as_it_does_the_call(tokenizer):
    texts = ["今天天气很好"]
    for options, cut in (({}, True), ({"truncation": False}, False)):
        table = tokenizer.encode_columns(texts, max_length=4, **options)
        assert table.to_pydict() == tokenizer(texts, max_length=4, **options).data
        assert (len(table["input_ids"][0]) == 4) == cut


@pytest.mark.parametrize("odd", ["한", "[SEP]", "\u0903"])
def test_only_the_odd_word_of_a_long_text_goes_to_the_backend(bert, odd):
    text = "我喜欢猫" * 500 + odd + "银行" * 500
    with mock.patch.object(CharSplitter, "_splice", autospec=True, wraps=None) as splice:
        splice.side_effect = lambda self, columns, *rest: columns
        bert(text, truncation=True)
    _, _, _, starts, ends, _ = splice.call_args.args
    assert [text[start:end] for start, end in zip(starts, ends, strict=True)] == [f"猫{odd}银"]
    check_call(bert, text, return_offsets_mapping=True, verbose=False)


@pytest.mark.parametrize("others", [0, 99])
def test_tokens_that_normalize_alike_have_one_id_on_every_path(bert, others):
    for _ in range(8):  # Each backend chooses at random.
        tokenizer = copy.deepcopy(bert)
        tokenizer.add_tokens(["iPadOS", "ipados", *(f"t{number}" for number in range(others))])
        results = [
            tokenizer("新ipados")["input_ids"],
            tokenizer("新ipados")[0].ids,
            tokenizer("新ipados", return_offsets_mapping=True)["input_ids"],
            tokenizer(["新ipados"] * 50, truncation=True)["input_ids"][0],
            tokenizer(["新ipados", ("猫", "猫")])["input_ids"][0],
            tokenizer.encode_columns(["新ipados"])["input_ids"][0].as_py(),
            pickle.loads(pickle.dumps(tokenizer)).encode("新ipados"),
        ]
        assert {ids[2] for ids in results} == {len(bert)}


@pytest.mark.parametrize("overflow", [False, True])
@pytest.mark.parametrize("odd_backend", [False, True])
def test_a_stride_that_leaves_no_room_names_the_row(bert, overflow, odd_backend):
    tokenizer, questions, contexts = copy.deepcopy(bert), ["猫", "猫" * 20], ["我" * 99] * 2
    if odd_backend:
        parts = [tokenizer.backend_tokenizer.normalizer, normalizers.NFC()]
        tokenizer.backend_tokenizer.normalizer = normalizers.Sequence(parts)
    options = {"max_length": 32, "stride": 16, "truncation": "only_second"}
    options["return_overflowing_tokens"] = overflow
    with pytest.raises(ValueError, match=r"row 1: max_length=32 leaves room for 9 tokens"):
        tokenizer(questions, contexts, **options)
    with pytest.raises(ValueError, match=r"row 0: .* room for 9 tokens"):
        tokenizer(questions[1], "我" * 30, **options)
    dataset = Dataset.from_dict({"q": ["猫"] * 6 + questions, "c": contexts * 4})
    with pytest.raises(ValueError, match="row 7: "):
        encode_dataset(dataset, tokenizer, "q", "c", batch_size=3, **options)


@pytest.mark.parametrize("texts", [["含锶"], ["含锶"] * 50, ["含锶", ("猫", "猫")]])
def test_an_added_token_is_shown_as_it_was_added(bert, texts):
    tokenizer = copy.deepcopy(bert)
    tokenizer.add_tokens(["锶"])
    assert tokenizer(texts).tokens() == ["[CLS]", "[UNK]", "锶", "[SEP]"]


def test_chinese_words_that_are_added_do_not_go_to_the_backend(bert):
    tokenizer = copy.deepcopy(bert)
    tokenizer.add_tokens(["喜欢", "银行", "银行行长", "我们"])
    with mock.patch.object(CharSplitter, "_splice", None):
        check_call(tokenizer, SENTENCES * 9, return_offsets_mapping=True)


@pytest.mark.parametrize("odd_backend", [False, True])
def test_every_combination_of_two_long_texts_windows_is_refused(bert, odd_backend):
    tokenizer, text = copy.deepcopy(bert), "猫" * 20_000
    if odd_backend:
        tokenizer.backend_tokenizer.normalizer = normalizers.Sequence([bert._tokenizer.normalizer])
    options = {"truncation": True, "max_length": 128, "return_overflowing_tokens": True}
    for encode in (tokenizer, tokenizer.encode_columns):
        with pytest.raises(ValueError, match=r'Row 1 .* is 10,000,000.*truncation="only_second"'):
            encode(["猫", text], ["猫", text], **options)
    assert len(tokenizer("猫", text, **options | {"truncation": "only_second"}).input_ids) == 162
