"""The collator as a drop-in for its parent."""

import copy
import warnings
from importlib.util import find_spec

import numpy as np
import pytest
import transformers
from datasets import Dataset
from hypothesis import assume, given, reject, strategies as st
from transformers import BertTokenizer, DataCollatorWithPadding

from extra_tokenizers import DataCollatorWithExtraFields
from tests.support import reference
from tests.support.process import needs_torch
from tests.support.samples import SENTENCES
from tests.support.strategies import CHINESE, SIDES

TENSORS = ["np", None, *(["pt"] if find_spec("torch") else [])]


@pytest.fixture(scope="module")
def stock(bert_folder):
    return BertTokenizer.from_pretrained(bert_folder)


def described(value):
    """A value's content, container and kind of number."""
    if isinstance(value, list):
        return [*map(described, value)]
    if isinstance(value, np.ndarray) and value.dtype == object:
        return [np.asarray(row).tolist() for row in value]
    if hasattr(value, "dtype"):
        return type(value), str(value.dtype), value.tolist()
    return value


@pytest.mark.filterwarnings("ignore")
@given(
    texts=st.lists(CHINESE, min_size=1, max_size=4),
    which=st.integers(0, 2),
    side=SIDES,
    outputs=st.fixed_dictionaries(
        {f"return_{name}": st.booleans() for name in ("attention_mask", "special_tokens_mask")}
    ),
    label=st.sampled_from([None, "label", "label_ids", "labels"]),
    target=st.sampled_from([1, 0.5, True, [1.0, 0.0, 1.0]]),
    options=st.fixed_dictionaries(
        {
            "padding": st.sampled_from([True, False, "longest", "max_length", "do_not_pad"]),
            "max_length": st.none() | st.integers(1, 30),
            "pad_to_multiple_of": st.sampled_from([None, 1, 8]),
            "return_tensors": st.sampled_from(TENSORS),
        }
    ),
)
def test_equals_the_parent_wherever_it_succeeds(
    stock, bert, dalle, texts, which, side, outputs, label, target, options
):
    tokenizer = copy.copy([stock, bert, dalle][which])
    tokenizer.padding_side = side
    rows = [dict(tokenizer(text.replace("#", ""), **outputs)) for text in texts]
    rows = [row | {label: target} for row in rows] if label else rows
    try:
        expected = DataCollatorWithPadding(tokenizer, **options)(copy.deepcopy(rows))
    except ValueError:
        reject()
    widths = {len(ids) for ids in expected["input_ids"]}
    # The parent leaves an overlong row sticking out, where we widen the batch.
    assume(len(widths) == 1 or options["padding"] != "max_length")
    batch = DataCollatorWithExtraFields(tokenizer, **options)(rows)
    assert type(batch) is type(expected)
    assert {k: described(v) for k, v in batch.items()} == {
        k: described(v) for k, v in expected.items()
    }


@given(st.lists(CHINESE, min_size=1, max_size=4), SIDES)
def test_padding_then_stripping_changes_nothing(bert, texts, side):
    tokenizer = copy.copy(bert)
    tokenizer.padding_side = side
    rows = [dict(tokenizer(text)) for text in texts]
    collator = DataCollatorWithExtraFields(tokenizer, pad_to_multiple_of=8, return_tensors="np")
    for batch in (collator(rows), tokenizer.pad(rows, return_tensors="np")):
        for index, real in enumerate(batch["attention_mask"] == 1):
            assert {key: batch[key][index][real].tolist() for key in batch} == rows[index]
            assert not batch["pinyin_ids"][index][~real].any()


@pytest.mark.parametrize("form", ["list", "numpy", pytest.param("torch", marks=needs_torch)])
def test_rows_of_any_form_give_the_same_and_are_not_modified(bert, form):
    def encode(text):
        encoded = bert(text, return_offsets_mapping=True)
        weights = [0.5] * len(encoded["input_ids"])
        return {**encoded, "word_ids": encoded.word_ids(), "weights": weights, "label": 1}

    dataset = Dataset.from_list([*map(encode, SENTENCES)])
    collator = DataCollatorWithExtraFields(bert, return_tensors="np")
    rows = list(dataset.with_format(None if form == "list" else form))
    before = repr(rows)
    batch, expected = collator(rows), collator([*map(encode, SENTENCES)])
    assert [*map(described, batch.values())] == [*map(described, expected.values())]
    for value in batch.values():
        value[...] = 7
    assert repr(rows) == before


def test_a_long_row_widens_the_batch_with_one_warning(bert):
    collator = DataCollatorWithExtraFields(bert, "max_length", 4, return_tensors="np")
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(2):
            assert collator([bert("猫"), bert("我喜欢猫")])["pinyin_ids"].shape == (2, 6, 8)
    (warning,) = caught
    assert "6 tokens, more than max_length=4" in str(warning.message)
    assert collator([bert("猫")])["pinyin_ids"].shape == (1, 4, 8)


@pytest.mark.filterwarnings("ignore:A row of")
@pytest.mark.parametrize(("lengths", "width"), [([9], 9), ([9, 9], 9), ([9, 3], 16), ([7, 7], 8)])
def test_long_rows_round_up_unless_the_parent_leaves_them(stock, lengths, width):
    with_own_rules = transformers.LayoutLMv2Tokenizer(vocab=stock.vocab)
    rows = [{"input_ids": [5] * length, "bbox": [[1, 2, 3, 4]] * length} for length in lengths]
    for tokenizer in (stock, with_own_rules):
        batch = DataCollatorWithExtraFields(tokenizer, "max_length", 4, 8, "np")(rows)
        assert {value.shape[1] for value in batch.values()} == {width}


def test_a_tokenizer_that_pads_by_its_own_rules(bert_folder):
    tokenizer = transformers.LayoutLMv2Tokenizer(
        vocab=BertTokenizer.from_pretrained(bert_folder).vocab
    )
    tokenizer.pad_token_box = [9, 9, 9, 9]
    rows = [
        dict(tokenizer(words, boxes=[[1, 2, 3, 4]] * len(words), word_labels=[1] * len(words)))
        for words in (["ok"], ["ok", "playing"])
    ]
    expected = DataCollatorWithPadding(tokenizer, return_tensors="np")(copy.deepcopy(rows))
    rows = [row | {"weights": [0.5] * len(row["input_ids"])} for row in rows]
    batch = DataCollatorWithExtraFields(tokenizer, return_tensors="np")(rows)
    assert batch.pop("weights")[0].tolist() == [0.5, 0.5, 0.5, 0, 0]
    assert batch["bbox"][0, -1].tolist() == [9, 9, 9, 9]
    assert {k: v.tolist() for k, v in batch.items()} == {k: v.tolist() for k, v in expected.items()}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"return_tensors": "jax"}, "return_tensors must be"),
        ({"per_token": ["labels"]}, "per_token must be a mapping"),
        ({"padding": "wide"}, "not a valid PaddingStrategy"),
    ],
)
def test_a_wrong_option_is_refused(bert, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        DataCollatorWithExtraFields(bert, **options)([bert("猫")])


@pytest.mark.slow
def test_all_of_chnsenticorp_goes_through_map_into_batches(real_bert):
    collator, seen = DataCollatorWithExtraFields(real_bert, return_tensors="np"), 0
    for split in ("train", "dev"):
        dataset = Dataset.from_dict(reference.reviews(split)).map(
            lambda rows: real_bert(rows["text"], truncation=True), batched=True, num_proc=2
        )
        for rows in dataset.iter(32):
            batch = collator(rows)
            assert batch["pinyin_ids"].shape == (*batch["input_ids"].shape, 8)
            length = batch["attention_mask"][0].sum()
            assert batch["pinyin_ids"][0, :length].tolist() == rows["pinyin_ids"][0]
            seen += len(batch["labels"])
    assert seen == 9600 + 1200
