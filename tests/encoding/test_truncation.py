"""Windows that could never be made are refused, on every path."""

import copy

import pytest
from datasets import Dataset
from tokenizers import normalizers

from extra_tokenizers import encode_dataset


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
