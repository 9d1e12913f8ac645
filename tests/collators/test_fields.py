"""What becomes of each kind of field."""

import copy

import numpy as np
import pytest
from transformers import BertTokenizer

from extra_tokenizers import DataCollatorWithExtraFields
from tests.support.process import needs_torch
from tests.support.samples import rows as pinyin

PAD = 1
IDS = [[5, 6], [5, 6, 7]]


@pytest.fixture(scope="module")
def collate(bert_folder):
    stock = BertTokenizer.from_pretrained(bert_folder, pad_token="[unused1]")

    def collate(input_ids=IDS, *, options=(), side="right", **fields):
        tokenizer = copy.copy(stock)
        tokenizer.padding_side = side
        columns = {"input_ids": input_ids} | fields
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        return DataCollatorWithExtraFields(tokenizer, **{"return_tensors": "np", **dict(options)})(
            rows
        )

    return collate


@pytest.mark.parametrize(
    ("name", "entry", "fill"),
    [
        ("pinyin_ids", [3] * 8, [0] * 8),
        ("offset_mapping", (1, 2), [0, 0]),
        ("weights", 0.5, 0),
        ("keep", True, False),
        ("pos_ids", 4, 0),
        ("boxes", [[1, 2], [3, 4]], [[0, 0], [0, 0]]),
        ("labels", 4, -100),
        ("labels", 0.5, -100),
        ("ner_labels", 4, -100),
        ("word_ids", 0, -100),
        ("special_tokens_mask", 0, 1),
    ],
)
@pytest.mark.parametrize("side", ["left", "right"])
def test_per_token_fields_are_padded_in_step(collate, name, entry, fill, side):
    options = {"pad_to_multiple_of": 4}
    padded = collate(options=options, side=side, **{name: [[entry] * 2, [entry] * 3]})[name]
    entry, step = np.array(entry), 1 if side == "right" else -1
    assert padded[0, ::step].tolist() == [entry.tolist()] * 2 + [fill] * 2
    assert padded.dtype == entry.dtype


def test_none_in_word_ids(collate):
    batch = collate(word_ids=[[None, None], [None, 0, None]])
    assert batch["word_ids"].tolist() == [[-100] * 3, [-100, 0, -100]]


def test_sequences_with_their_own_length(collate):
    batch = collate(
        [[5] * 3, [5] * 5],
        labels=[[9] * 8, [9] * 11],
        query_input_ids=[[7], [7, 8]],
        query_attention_mask=[[1], [1, 1]],
        candidate_ids=[[], [7]],
        options={"pad_to_multiple_of": 6},
    )
    assert batch["input_ids"].shape == (2, 6)
    assert batch["labels"].tolist() == [[9] * 8 + [-100] * 3, [9] * 11]
    assert batch["query_input_ids"].tolist() == [[7, PAD], [7, 8]]
    assert batch["query_attention_mask"].tolist() == [[1, 0], [1, 1]]
    assert batch["candidate_ids"].tolist() == [[PAD], [7]]


def test_scalars_and_targets_are_stacked_and_objects_passed_on(collate):
    objects = {"text": ["a", "b"], "meta": [{"k": 1}, None], "words": [["a"], ["b", "c"]]}
    batch = collate(label=[[1.0, 0.0], [0.0, 0.5]], index=[np.int8(3), 4], **objects)
    assert batch["labels"].tolist() == [[1, 0], [0, 0.5]]
    assert (batch["index"].tolist(), batch["index"].dtype) == ([3, 4], np.int64)
    assert {name: batch[name] for name in objects} == objects


def test_multiple_choice(collate):
    ids = [[[5], [5, 6]], [[5, 6, 7], [5]]]
    nested = [[pinyin("a1 " * len(choice)) for choice in row] for row in ids]
    flat = [[np.ravel(choice).tolist() for choice in row] for row in nested]
    for given in (nested, flat):
        batch = collate(ids, pinyin_ids=given, label=[0, 1])
        assert batch["input_ids"][0].tolist() == [[5, PAD, PAD], [5, 6, PAD]]
        assert batch["attention_mask"][1].tolist() == [[1, 1, 1], [1, 0, 0]]
        assert batch["pinyin_ids"][0].tolist() == [pinyin("a1 _ _"), pinyin("a1 a1 _")]
        assert (batch["pinyin_ids"].shape, batch["labels"].shape) == ((2, 2, 3, 8), (2,))


@pytest.mark.parametrize("store", [list, lambda ids: np.array(ids, np.int8)])
def test_flat_pinyin(collate, store):
    flat = [store(np.ravel(pinyin("a1 " * len(ids))).tolist()) for ids in IDS]
    padded = collate(pinyin_ids=flat)["pinyin_ids"]
    assert (padded.tolist(), padded.dtype) == ([pinyin("a1 a1 _"), pinyin("a1 a1 a1")], np.int64)


@needs_torch
def test_torch_types(collate):
    batch = collate(
        options={"return_tensors": "pt"},
        small=[np.ones(2, np.int8), np.ones(3, np.int8)],
        weights=[[1, 0.5], [1, 1, 1]],
        keep=[[True] * 2, [False] * 3],
    )
    types = [str(batch[name].dtype) for name in ("small", "weights", "keep")]
    assert types == ["torch.int64", "torch.float32", "torch.bool"]


def test_pad_values(collate):
    fills = {"weights": 0.25, "labels": -1, "box": [0, 9]}
    batch = collate(
        options={"pad_values": fills},
        weights=[[1, 1], [1, 1, 1]],
        label=[[2, 2], [2, 2, 2]],
        box=[[[1, 2]] * 2, [[1, 2]] * 3],
    )
    assert {name: batch[name][0, -1].tolist() for name in fills} == fills


@pytest.mark.filterwarnings("ignore:The lengths cannot tell")
@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(
    ("name", "values", "declared", "width"),
    [
        ("labels", [1, 0, 1], None, 8),
        ("labels", [1.0, 0.0, 1.0], None, 3),
        ("labels", [True, False, True], None, 3),
        ("label", [1, 0, 1], None, 3),
        ("weights", [0.5, 0.5, 0.5], None, 8),
        ("labels", [1, 0, 1], False, 3),
        ("labels", [1.0, 0.0, 1.0], True, 8),
        ("label", [1, 0, 1], True, 8),
        ("features", [0.5, 0.5, 0.5], False, 3),
    ],
)
def test_where_lengths_cannot_tell_the_rule_or_a_declaration_does(
    collate, count, name, values, declared, width
):
    options = {"pad_to_multiple_of": 8, "per_token": {} if declared is None else {name: declared}}
    batch = collate([[5, 6, 7]] * count, options=options, **{name: [values] * count})
    assert batch["labels" if name == "label" else name].shape == (count, width)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"attention_mask": [[1, 1], [1, 1]]}, "'attention_mask' has 2 entries in row 1.* has 3"),
        ({"pinyin_ids": [pinyin("a a"), pinyin("a")]}, "'pinyin_ids' has 1 entries in row 1.* 3"),
        ({"pinyin_ids": [[[1] * 8] * 2, [[1] * 7] * 3]}, r"'pinyin_ids': row 1 .*\[7\], not \[8\]"),
        ({"pinyin_ids": [[1, 1], [1, 1, 1]]}, r"'pinyin_ids': row 0 .*\[\], not \[8\]"),
        ({"tags": [[1], [1]], "options": {"per_token": {"tags": True}}}, "'tags' has 1 .* row 0"),
        ({"label": [1, [1, 2]]}, "'label' is a single number in row 0, but has 2 entries in row 1"),
        ({"input_ids": [[[5], [6]], [[5]]]}, "2 choices in row 0.* row 1 has 1"),
        ({"input_ids": []}, "batch is empty"),
    ],
)
def test_errors_name_the_field_the_row_and_the_sizes(collate, fields, message):
    with pytest.raises(ValueError, match=message):
        collate(**fields)


def test_missing_keys(bert):
    collator = DataCollatorWithExtraFields(bert, return_tensors="np")
    with pytest.raises(ValueError, match=r"'label' is missing from row 0.* 1 of the 2 fields"):
        collator([{"input_ids": [5]}, {"input_ids": [5], "label": 1}])
    with pytest.raises(ValueError, match="no 'input_ids'"):
        collator([{"text": "猫"}])
