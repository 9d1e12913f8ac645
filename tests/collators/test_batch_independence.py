"""Types, empty entries and static shapes, which must not depend on which rows share a batch."""

import pickle

import numpy as np
import pytest
from datasets import Dataset
from hypothesis import given, settings, strategies as st
from transformers import DataCollatorWithPadding

from extra_tokenizers import DataCollatorWithExtraFields, Field
from tests.support.oracle import TENSORS
from tests.support.process import needs_torch

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*WordPiece.__init__:DeprecationWarning")
IDS, PAD = [5, 6, 7], 1
FORMATS = [None, "numpy", *["torch"] * ("pt" in TENSORS)]
STATIC = {"padding": "max_length", "max_length": 16, "pad_to_multiple_of": None}


def rows_with(**columns):
    """Rows of 2, 3, 2, ... tokens."""
    values = zip(*columns.values(), strict=True)
    return [
        {"input_ids": IDS[: 2 + row % 2], **dict(zip(columns, each, strict=True))}
        for row, each in enumerate(values)
    ]


@pytest.mark.parametrize("form", [list, iter, Dataset.from_list])
def test_one_float_makes_every_batch_float(make, form):
    rows = rows_with(label=[4] * 777 + [3.5] + [5] * 300)
    collator = make(form(rows))
    assert collator.fields == eval(repr(collator.fields)) == {"label": Field(dtype=float)}
    assert collator(rows[:2])["labels"].dtype == np.float64


def test_empty_rows_keep_their_entrys_shape_and_type(make):
    rows = rows_with(boxes=[[], [], [[0.5] * 64], [[0.5] * 64] * 4], words=[[], [], ["a"], []])
    collator = make(rows)
    assert "Field(None, fill=[0] * 64, dtype=float)" in repr(collator.fields)
    batch = make(fields=eval(repr(collator.fields)))(rows[:2])
    assert (batch["boxes"].shape, batch["boxes"].dtype) == ((2, 0, 64), np.float64)
    assert batch["words"] == [[], []]


@pytest.mark.parametrize("form", FORMATS)
def test_none_among_integers(make, form):
    def collate(labels, **options):
        rows = [{"input_ids": IDS, "labels": labels}] * 2
        collator = make(pad_to_multiple_of=None, **options)
        return collator([*Dataset.from_list(rows).with_format(form)])["labels"]

    labels = collate([None, 1, None])
    assert (labels.tolist(), labels.dtype) == ([[-100, 1, -100]] * 2, np.int64)
    assert collate([1.0, 0.0, 1.0]).dtype == collate([None, 0.5, 1.0]).dtype == np.float64
    assert np.isnan(collate([1.0, float("nan")])[0, 1])  # Targets, of which one is missing.


@pytest.mark.parametrize("form", [list, iter, Dataset.from_list])
@pytest.mark.parametrize("name", ["labels", "tags"])
def test_a_misaligned_row_is_named(make, form, name):
    rows = rows_with(**{name: [[1] * (2 + row % 2 + (row >= 290)) for row in range(300)]})
    with pytest.warns(
        UserWarning, match=f"'{name}' is as long as .* but row 290 has 3 entries for 2"
    ):
        make(form(rows))


def test_static_shapes(make):
    rows = rows_with(
        query_input_ids=[[5] * 6, [5]],
        query_attention_mask=[[1] * 6, [1]],
        labels=[[9], [9] * 4],
        target_ids=[[9], [9] * 5],
        class_labels=[[1.0, 0.0, 0.5, 0.5]] * 2,
        hot_labels=[[1, 0, 0, 1]] * 2,
        pixel_values=[np.ones((3, 2, 2))] * 2,
    )
    fixed = {"class_labels": (4,), "hot_labels": (4,), "pixel_values": (3, 2, 2)}
    declared = make(fields=dict.fromkeys(("labels", "target_ids"), Field(None)), **STATIC)
    batches = [each(some) for each in (declared, make(rows, **STATIC)) for some in (rows[:1], rows)]
    for batch in (*batches, (undeclared := make(**STATIC))(rows)):
        for name, value in batch.items():
            assert value.shape[1:] == fixed.get(name, (16,)), name
    with pytest.warns(UserWarning, match=r"is read as Field\(fill.* but as Field\(None"):
        assert undeclared(rows[:1])["labels"].shape == (1, 1)
    assert make(per_token={"class_labels": False}, **STATIC)(rows)["class_labels"].shape == (2, 4)


@pytest.mark.parametrize("name", ["labels", "category_ids"])
def test_equally_long_targets_are_stacked_under_static_padding(make, name):
    rows = rows_with(**{name: [[2, 0], [1, 2]]})
    expected = make(kind=DataCollatorWithPadding, **STATIC)(rows)[name].tolist()
    with pytest.warns(UserWarning, match=rf"cannot tell .* fields=\{{'{name}': Field\(None"):
        assert make(**STATIC)(rows)[name].tolist() == expected == [[2, 0], [1, 2]]
    for collator in (
        make(per_token={name: False}, **STATIC),
        make(rows, **STATIC),
        make(iter(rows * 99), **STATIC),
    ):
        assert collator(rows)[name].tolist() == expected
    assert make(fields={name: Field(None)}, **STATIC)(rows)[name].shape == (2, 16)


def test_a_decoders_labels_get_the_static_width(make):
    rows = rows_with(labels=[[2, 0], [1, 2]], decoder_input_ids=[[5], [5]])
    assert make(**STATIC)(rows)["labels"].shape == (2, 16)


@pytest.mark.parametrize("options", [STATIC, {}, {"padding": False}])
@pytest.mark.parametrize("from_dataset", [False, True])
def test_none_and_booleans_among_targets(make, options, from_dataset):
    def collate(*labels):
        rows = [{"input_ids": IDS, "labels": each} for each in labels]
        return make(rows if from_dataset else None, **options)(rows)["labels"]

    assert collate([1.0, None], [0.0, 1.0]).tolist() == [[1, -100], [0, 1]]
    for count in (1, 2):
        labels = collate(*[[True, False]] * count)
        assert (labels.tolist(), labels.dtype) == ([[1, 0]] * count, np.int64)


@pytest.mark.parametrize(
    "values",
    [
        [1, 2**63],
        [-1, 2**63],
        [1, 2**64],
        [1, -(2**63) - 1],
        [[1], [2**63]],
        np.uint64([[1], [2**63]]),
    ],
)
def test_an_integer_beyond_int64_is_refused(make, values):
    with pytest.raises(ValueError, match="'hash': row 1 has an integer that int64 cannot hold"):
        make()(rows_with(hash=values))
    assert make()(rows_with(hash=[2**63 - 1, -(2**63)]))["hash"].tolist() == [2**63 - 1, -(2**63)]


@pytest.mark.parametrize(
    "names", [("labels", "label"), ("labels", "label_ids"), ("label", "label_ids")]
)
def test_two_kinds_of_labels(make, names):
    for other in ([1, 3], [1, "two"], [[1], [2]]):
        with pytest.raises(ValueError, match="'{}' and '{}' differ in row ".format(*names)):
            make()(rows_with(**dict(zip(names, ([1, 2], other), strict=True))))
    batch = make()(rows_with(**dict(zip(names, ([1, 2], np.array([1, 2])), strict=True))))
    assert (batch["labels"].tolist(), batch.keys() & {"label", "label_ids"}) == ([1, 2], set())


@pytest.mark.parametrize(
    "ner", [[[(1, 2, "LOC")], []], [[(1, 2)], [(1, "a")]], [[1, 1], [1, 1, {}]]]
)
def test_numbers_among_other_things_are_passed_on(make, ner):
    rows = rows_with(ner=ner)
    assert make()(rows)["ner"] == make(rows)(rows)["ner"] == ner


def test_trls_names(make):
    rows = [{"prompt_ids": IDS[:n], "chosen_ids": IDS[1:n], "rejected_ids": [5]} for n in (3, 2)]
    assert make(pad_to_multiple_of=None, return_tensors=None)(rows) == {
        "prompt_ids": [IDS, [5, 6, PAD]],
        "chosen_ids": [[6, 7], [6, PAD]],
        "rejected_ids": [[5], [5]],
    }


@pytest.mark.parametrize("tensors", TENSORS[1:])
def test_rows_made_with_return_tensors(bert, tensors):
    rows = [bert(text, return_tensors=tensors) for text in ("猫", "银行")]
    with pytest.raises(ValueError, match="without return_tensors"):
        DataCollatorWithExtraFields(bert)(rows)


def test_patches_end_to_end(make):
    rows = rows_with(pixel_values=[np.zeros((8, 6), np.float32), np.ones((12, 6), np.float32)])
    batch = make(fields={"pixel_values": eval(repr(Field(concat=True)))})(rows)
    assert batch["pixel_values"].tolist() == [[0] * 6] * 8 + [[1] * 6] * 12
    for collate in (make(), make):
        with pytest.warns(UserWarning, match=r"fields=\{'pixel_values': Field\(concat=True\)\}"):
            collate(rows)


def test_an_output_that_the_rows_lack_is_warned_of_once(bert):
    collator = DataCollatorWithExtraFields(bert, return_tensors="np")
    with pytest.warns(UserWarning, match="ChineseBertTokenizer gives 'pinyin_ids'"):
        collator([{"input_ids": IDS}])
    assert list(pickle.loads(pickle.dumps(collator))([{"input_ids": IDS}])["input_ids"][0]) == IDS


def test_a_stated_type_holds_or_is_refused(make):
    fields = {"a": Field(dtype=np.float16), "b": Field(None, dtype=int)}
    batch = make(fields=eval(repr(fields)))(rows_with(a=[1], b=[[2.0]]))
    assert (batch["a"].dtype, batch["b"].dtype) == (np.float16, np.int64)
    with pytest.raises(ValueError, match=r"'b': it is declared as int64, which cannot hold 2\.5"):
        make(fields=fields)(rows_with(a=[1], b=[[2.5]]))
    with pytest.raises(TypeError, match="dtype must be"):
        Field(dtype=str)


@needs_torch
def test_exact_types_in_torch(make):
    import torch

    fields = {"label": Field(dtype=torch.float64), "a": Field(dtype=float)}
    batch = make(fields=fields, return_tensors="pt")(rows_with(label=[1], a=[1]))
    assert (batch["labels"].dtype, batch["a"].dtype) == (torch.float64, torch.float32)


NUMBER = st.sampled_from([0, 1, 2, 0.5])


@st.composite
def any_row(draw):
    length = draw(st.integers(1, 3))
    return {
        "input_ids": [5] * length,
        "score": draw(NUMBER),
        "tags": draw(st.lists(st.sampled_from([None, 1, 2]), min_size=length, max_size=length)),
        "weights": draw(st.lists(NUMBER, min_size=length, max_size=length)),
        "boxes": draw(st.lists(st.lists(NUMBER, min_size=9, max_size=9), max_size=2)),
        "flags": draw(st.lists(st.booleans(), max_size=2)),
    }


@pytest.mark.filterwarnings("ignore:.* is as long as")
@settings(max_examples=40)
@given(st.lists(any_row(), min_size=1, max_size=4), st.sampled_from(FORMATS))
def test_a_settled_row_is_the_same_in_any_batch_and_format(make, rows, form):
    last = {"input_ids": [5] * 4, "score": 1, "tags": [1] * 4, "weights": [1] * 4}
    rows = [*rows, last | {"boxes": [[1] * 9] * 3, "flags": [True] * 3}]
    formatted = Dataset.from_list(rows).with_format(form)
    whole = make(rows, pad_to_multiple_of=None)(rows)
    for source in (rows, formatted):
        collator = make(source, pad_to_multiple_of=None)
        for index in range(len(rows)):
            for row in (rows[index], formatted[index]):
                for name, alone in collator([row]).items():
                    assert (alone.dtype, alone.ndim) == (whole[name].dtype, whole[name].ndim), name
                    own = whole[name][index][tuple(map(slice, alone.shape[1:]))]
                    assert alone[0].tolist() == own.tolist()
