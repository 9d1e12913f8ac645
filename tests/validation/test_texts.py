import copy
import gc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from datasets import Dataset
from hypothesis import given, strategies as st

from tests.support.process import needs_torch
from tests.support.strategies import ANY_TEXT, CAPTION, CHINESE

CONTAINERS = {
    "tuple": tuple,
    "numpy": np.array,
    "numpy objects": lambda texts: np.array(texts, object),
    "pandas": lambda texts: pd.Series(texts, index=range(len(texts), 0, -1)),
    "arrow": pa.array,
    "chunked": lambda texts: pa.chunked_array([texts]),
    "column": lambda texts: Dataset.from_dict({"text": texts})["text"],
    "numpy column": lambda texts: Dataset.from_dict({"text": texts}).with_format("np")["text"],
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_any_container_is_a_batch(tokenizer, texts, name):
    make = CONTAINERS[name]
    assert tokenizer(make(texts)) == tokenizer(texts)
    assert tokenizer(make(texts[:2])) == tokenizer(texts[:2])
    assert tokenizer(make(texts), make(texts[::-1])) == tokenizer(texts, texts[::-1])
    assert tokenizer.encode_columns(make(texts)) == tokenizer.encode_columns(texts)
    words = [["a", "b"], ["c", "d"]]
    split = {"is_split_into_words": True}
    assert tokenizer(make(words), **split) == tokenizer(words, **split)


@given(st.lists(CHINESE | CAPTION | ANY_TEXT, max_size=5), st.integers(1, 12))
def test_a_batch_equals_its_texts_one_by_one(tokenizer, parts, repeat):
    texts = [part * repeat for part in parts]
    batch = tokenizer(texts, return_offsets_mapping=True)
    for index, text in enumerate(texts):
        alone = tokenizer(text, return_offsets_mapping=True)
        assert alone.data == {key: values[index] for key, values in batch.items()}


@pytest.mark.parametrize("tensors", ["np", pytest.param("pt", marks=needs_torch)])
def test_empty_input_has_the_right_shape(bert, dalle, tensors):
    def shapes(tokenizer, texts, **options):
        encoded = tokenizer(texts, return_tensors=tensors, **options)
        assert all(str(value.dtype).endswith("int64") for value in encoded.values())
        return [tuple(encoded[key].shape) for key in ("input_ids", "pinyin_ids") if key in encoded]

    assert bert([]).data == {name: [] for name in bert.model_input_names}
    assert dalle([]).data == {"input_ids": [], "attention_mask": []}
    assert shapes(bert, [], padding=True) == [(0, 0), (0, 0, 8)]
    assert shapes(bert, [], padding="max_length", max_length=5) == [(0, 5), (0, 5, 8)]
    assert shapes(bert, ["", " \n\u3000"]) == [(2, 2), (2, 2, 8)]
    assert shapes(bert, " ", add_special_tokens=False) == [(1, 0), (1, 0, 8)]
    assert shapes(dalle, ["", " \n\u3000"]) == [(2, 3)]
    assert shapes(dalle, [], padding="max_length") == [(0, 64)]


@pytest.mark.parametrize(
    ("bad", "found"),
    [
        (None, "None"),
        (float("nan"), "NaN"),
        (pd.NA, "NAType"),
        (b"abc", "bytes b'abc'"),
        (7, "int 7"),
        ("ab\ud83d", r"a lone surrogate, U\+D83D, at character 2"),
    ],
    ids=ascii,
)
def test_a_bad_row_is_named(tokenizer, bad, found):
    good, batch = ["a", "b", "c"], ["a", "b", bad]
    for call, row in (
        (lambda: tokenizer(batch), 2),
        (lambda: tokenizer(batch[::-1]), 0),
        (lambda: tokenizer(good, batch), 2),
        (lambda: tokenizer(pd.Series(batch, dtype=object)), 2),
        (lambda: tokenizer([good, batch], is_split_into_words=True), 1),
        (lambda: tokenizer.encode_columns(good, batch), 2),
        (lambda: tokenizer.encode(bad), 0),
        (lambda: tokenizer.tokenize(bad), 0),
    ):
        with pytest.raises((TypeError, ValueError), match=f"row {row}: .*found {found}"):
            call()


def test_misshapen_batches_are_refused(tokenizer):
    with pytest.raises(TypeError, match=r"row 0: .*is_split_into_words=True"):
        tokenizer([["a", "b", "c"]])
    with pytest.raises(ValueError, match="2 texts but 1 second"):
        tokenizer(["a", "b"], ["c"])
    with pytest.raises(TypeError, match="found DataFrame"):
        tokenizer(pd.DataFrame({"text": ["a"]}))


def test_max_text_chars(kind, tokenizer, tokenizer_class, folder):
    limit = {"chinesebert": 5_000_000, "dallebart": 10_000}[kind]
    for call in (tokenizer, tokenizer.encode_columns):
        with pytest.raises(ValueError, match=f"row 1: .* max_text_chars={limit:,}"):
            call(["a", "a" * (limit + 1)])
    changed = copy.deepcopy(tokenizer)
    changed.max_text_chars = 5
    changed.save_pretrained(folder / "saved")
    for short in (
        tokenizer_class.from_pretrained(folder, max_text_chars=5),
        tokenizer_class.from_pretrained(folder / "saved"),
    ):
        assert short("a" * 5) == tokenizer("a" * 5)
        with pytest.raises(ValueError, match="max_text_chars=5"):
            short(["aaa", "aaa"], is_split_into_words=True)


def test_the_garbage_collector_waits_while_lists_are_built(bert):
    collections, texts = [], ["我喜欢猫" * 100] * 100
    bert(texts[:9])
    gc.collect()
    gc.callbacks.append(lambda phase, _: collections.append(phase))
    try:
        bert(texts)
    finally:
        gc.callbacks.pop()
    assert collections.count("start") <= 1  # Without the pause, 40,000 lists set off dozens.
    gc.disable()
    try:
        bert(texts)
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_a_failed_call_leaves_nothing_behind(tokenizer):
    with pytest.raises(Exception, match="Truncation error"):
        tokenizer("a " * 9, truncation="only_second", max_length=4)
    assert gc.isenabled()
    assert tokenizer.backend_tokenizer.truncation is None
