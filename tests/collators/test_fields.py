"""What becomes of each kind of field: undeclared, declared, and whichever rows share a batch."""

import copy
from contextlib import nullcontext

import numpy as np
import pytest
from datasets import Dataset
from hypothesis import given, settings, strategies as st
from transformers import DataCollatorWithPadding

from extra_tokenizers import DataCollatorWithExtraFields, Field
from tests.support.oracle import TENSORS
from tests.support.process import needs_torch
from tests.support.samples import rows as pinyin

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*WordPiece.__init__:DeprecationWarning")
IDS, PAD = [5, 6, 7], 1
KNOWS_PINYIN = {"knows_pinyin": True}


@pytest.fixture(scope="module")
def collate(make):
    """Collates columns, with no multiple, beside ids of two and three tokens."""

    def collate(input_ids=(IDS[:2], IDS), *, options=(), side="right", **fields):
        collator = make(side=side, **{"pad_to_multiple_of": None, **dict(options)})
        columns = {"input_ids": input_ids} | fields
        return collator(
            [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        )

    return collate


# By lengths alone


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
    for stored in (nested, flat):
        batch = collate(ids, pinyin_ids=stored, label=[0, 1], options=KNOWS_PINYIN)
        assert batch["input_ids"][0].tolist() == [[5, PAD, PAD], [5, 6, PAD]]
        assert batch["attention_mask"][1].tolist() == [[1, 1, 1], [1, 0, 0]]
        assert batch["pinyin_ids"][0].tolist() == [pinyin("a1 _ _"), pinyin("a1 a1 _")]
        assert (batch["pinyin_ids"].shape, batch["labels"].shape) == ((2, 2, 3, 8), (2,))


@pytest.mark.parametrize("store", [list, lambda ids: np.array(ids, np.int8)])
def test_flat_pinyin(collate, store):
    flat = [store(np.ravel(pinyin("a1 " * len(ids))).tolist()) for ids in (IDS[:2], IDS)]
    padded = collate(pinyin_ids=flat, options=KNOWS_PINYIN)["pinyin_ids"]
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
    with pytest.warns(UserWarning, match="cannot tell") if declared is None else nullcontext():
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
        collate(**{"options": KNOWS_PINYIN} | fields)


@pytest.mark.parametrize("entry", [4, [4, 5, 6]])
def test_a_stock_tokenizers_own_pinyin_ids_keep_their_shape(collate, entry):
    padded = collate(pinyin_ids=[[entry] * 2, [entry] * 3])["pinyin_ids"]
    assert padded.tolist() == [[entry, entry, np.zeros_like(entry).tolist()], [entry] * 3]


def test_missing_keys(bert):
    collator = DataCollatorWithExtraFields(bert, return_tensors="np")
    with pytest.raises(ValueError, match=r"'label' is missing from row 0.* 1 of the 2 fields"):
        collator([{"input_ids": [5]}, {"input_ids": [5], "label": 1}])
    with pytest.raises(ValueError, match="no 'input_ids'"):
        collator([{"text": "猫"}])


# Declarations, known names, and the warnings of a guess


def shapes(batch):
    return {name: value.shape for name, value in batch.items() if name != "attention_mask"}


@pytest.mark.parametrize(
    ("name", "value", "shape"),
    [
        ("pixel_values", np.ones((3, 32, 32)), (1, 3, 32, 32)),
        ("pixel_mask", np.ones((3, 3), int), (1, 3, 3)),
        ("input_features", np.ones((3, 5)), (1, 3, 5)),
        ("spans", np.zeros((0, 2)), (1, 0, 2)),
        ("position_ids", np.ones((4, 3), int), (1, 4, 8)),
        ("attention_mask", np.ones((3, 3), int), (1, 8, 8)),
        ("attention_mask", [[1] * 3] * 3, (1, 8, 8)),
    ],
)
def test_what_names_and_shapes_decide(make, name, value, shape):
    assert make()([{"input_ids": IDS, name: value}])[name].shape == shape


@pytest.mark.parametrize(
    ("labels", "ids"),
    [
        ("labels", "decoder_input_ids"),
        ("chosen_labels", "chosen_input_ids"),
        ("labels_chosen", "input_ids_chosen"),
    ],
)
def test_labels_follow_their_own_ids(make, labels, ids):
    rows = [{"input_ids": IDS[:n], ids: IDS[:n], labels: IDS[:n]} for n in (3, 2)]
    assert make()(rows[:1])[labels].shape == make()(rows[:1])[ids].shape == (1, 3)
    assert make()(rows)[labels].tolist() == [IDS, [5, 6, -100]]


def test_teacher_logits(make):
    rows = [{"input_ids": IDS[:n], "teacher_logits": [0.1, 0.2, 0.7]} for n in (3, 2)]
    collator = make()
    with pytest.warns(UserWarning, match=r"fields=\{'teacher_logits': Field\(None") as caught:
        assert [collator(rows[:1])["teacher_logits"].shape for _ in range(2)] == [(1, 8)] * 2
    assert len(caught) == 1
    for collator in (make(fields={"teacher_logits": Field()}), make(rows)):
        assert collator(rows[:1])["teacher_logits"].shape == (1, 3)
    assert make(pad_to_multiple_of=None)(rows[:1])["teacher_logits"].shape == (1, 3)


def test_a_grid(make):
    rows = [{"input_ids": IDS[:n], "grid_labels": np.ones((n, n), int)} for n in (3, 2)]
    with pytest.warns(UserWarning, match=r"Field\('input_ids', 'input_ids', fill=-100\)"):
        make()(rows[:1])
    with pytest.raises(ValueError, match=r"'grid_labels': row 1 .*\[2\], not \[3\].*declared"):
        make()(rows)
    grid = Field("input_ids", "input_ids", fill=-100)
    assert make(fields={"grid_labels": grid})(rows[:1])["grid_labels"].shape == (1, 8, 8)
    batch = make(fields={"grid_labels": grid}, side="left", pad_to_multiple_of=None)(rows)
    assert batch["grid_labels"][1].tolist() == [[-100] * 3, [-100, 1, 1], [-100, 1, 1]]


def test_square_masks_and_stacked_positions_without_a_multiple(make):
    collator = make(pad_to_multiple_of=None)
    rows = [{"input_ids": [5] * n, "attention_mask": np.ones((n, n), int)} for n in (3, 7)]
    mask = collator(rows)["attention_mask"]
    assert (mask.shape, mask[0].sum(), mask[0, :3, :3].sum()) == ((2, 7, 7), 9, 9)
    rows = [{"input_ids": [5] * 4, "position_ids": np.arange(12).reshape(3, 4)}] * 2
    parent = make(kind=DataCollatorWithPadding, pad_to_multiple_of=None)
    np.testing.assert_equal(collator(rows).data, parent(rows).data)


def test_a_field_that_is_read_differently_from_an_earlier_batch(make):
    first, second = (
        [
            {"input_ids": IDS[:2], "target_ids": [9] * count},
            {"input_ids": IDS, "target_ids": [9] * 3},
        ]
        for count in (2, 1)
    )
    collator = make()
    collator(first)
    with pytest.warns(UserWarning, match="'target_ids' is read as .* in an earlier one"):
        collator(second)
    settled = make(first + second)
    assert [settled(rows)["target_ids"][0].tolist() for rows in (first, second)] == [
        [9, 9, PAD],
        [9, PAD, PAD],
    ]


def test_ordinary_labels_are_quiet_until_a_row_is_misaligned(make):
    rows = [{"input_ids": IDS[:n], "labels": [1] * n} for n in (3, 2)]
    collator = make()
    assert collator(rows)["labels"].shape == (2, 8)
    assert collator(rows[:1])["labels"].shape == (1, 8)  # An epoch's last batch.
    with pytest.warns(UserWarning, match="misaligned"):
        collator([rows[0], {"input_ids": IDS[:2], "labels": [1]}])


def test_positions_move_with_left_padding(bert):
    tokenizer = copy.copy(bert)
    tokenizer.padding_side = "left"
    rows = [
        {**tokenizer("哪", "重庆"), "start_positions": 3, "end_positions": 4},
        {**tokenizer("哪", "银行行长在重庆"), "start_positions": -100, "end_positions": 0},
    ]
    batch = DataCollatorWithExtraFields(tokenizer, pad_to_multiple_of=8, return_tensors="np")(rows)
    span = slice(batch["start_positions"][0], batch["end_positions"][0] + 1)
    assert tokenizer.decode(batch["input_ids"][0, span]) == "重 庆"
    assert (batch["start_positions"][1], batch["end_positions"][1]) == (-100, 5)


def test_other_positions(make):
    heads = Field("input_ids", fill=-100, points_into="input_ids")
    fields = {"heads": heads, "spans": Field(None, fill=-1, points_into="input_ids")}
    rows = [
        {
            "input_ids": IDS,
            "heads": [-1, 0, 1],
            "spans": [[0, 1], [1, 2]],
            "end_positions": [0, 1, 0],
        },
        {"input_ids": IDS[:2], "heads": [1, -1], "spans": [[0, 1]], "end_positions": [1, 0]},
    ]
    batch = make(side="left", pad_to_multiple_of=None, fields=fields)(rows)
    assert batch["heads"].tolist() == [[-1, 0, 1], [-100, 2, -1]]
    assert batch["spans"].tolist() == [[[0, 1], [1, 2]], [[-1, -1], [1, 2]]]
    assert batch["end_positions"].tolist() == [[0, 1, 0], [0, 1, 0]]  # A flag for each token.
    choices = [{"input_ids": [IDS, IDS[:1]], "mc_token_ids": [2, 0]}]
    assert make(side="left")(choices)["mc_token_ids"].tolist() == [[7, 7]]


def test_labels_that_are_none(make):
    assert shapes(make()([{"input_ids": IDS, "label": None}] * 2)) == {"input_ids": (2, 8)}
    with pytest.raises(ValueError, match="'label' is None in row 1, but not in row 0"):
        make()([{"input_ids": IDS, "label": label} for label in (1, None)])


@pytest.mark.parametrize(
    ("options", "widths"),
    [
        ({}, (8, 8)),
        ({"pad_to_multiple_of": None}, (3, 2)),
        ({"padding": "max_length", "max_length": 9}, (16, 16)),
    ],
)
def test_rows_without_plain_ids(make, options, widths):
    pairs = [{"chosen_input_ids": IDS[:n], "rejected_input_ids": IDS[1:n]} for n in (3, 2)]
    assert [*shapes(make(**options)(pairs)).values()] == [(2, width) for width in widths]
    towers = [{"query": {"input_ids": IDS[:n]}, "passage": {"input_ids": IDS[1:n]}} for n in (3, 2)]
    for tower, width in zip(make(**options)(towers).values(), widths, strict=True):
        assert tower["input_ids"].shape == tower["attention_mask"].shape == (2, width)


def test_a_nested_encoding_beside_plain_ids_must_be_declared(make):
    rows = [{"input_ids": IDS, "other": {"input_ids": IDS[:2], "tags": [4, 4]}}]
    assert make()(rows)["other"] == [rows[0]["other"]]
    batch = make(fields={"other": {"tags": Field("input_ids", fill=9)}})(rows)
    assert batch["other"]["tags"].tolist() == [[4, 4, *[9] * 6]]
    with pytest.warns(UserWarning, match=r"fields=\{'other': \{'tags': Field\('input_ids'"):
        make(fields={"other": {}})(rows)


def test_ragged_choices(make):
    rows = [{"input_ids": [IDS, IDS[:1]]}, {"input_ids": [IDS[:2]]}]
    batch = make(fields={"input_ids": Field(None, None)}, pad_to_multiple_of=None)(rows)
    assert batch["input_ids"][1].tolist() == [[5, 6, PAD], [PAD] * 3]
    assert batch["attention_mask"][1].tolist() == [[1, 1, 0], [0] * 3]


@pytest.mark.parametrize("option", ["fields", "pad_values", "per_token"])
def test_a_name_that_the_rows_lack(make, option):
    collator = make(**{option: {"lables": Field() if option == "fields" else 1}})
    with pytest.warns(UserWarning, match="'lables' is named in") as caught:
        assert collator([{"input_ids": IDS}]).keys() == collator([{"input_ids": IDS}]).keys()
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("field", "values", "message"),
    [
        (Field("input_ids"), [IDS, [1]], "'x' has 1 entries in row 1, but 'input_ids' has 3"),
        (Field("input_ids", "input_ids"), [[IDS] * 3, [IDS, [1], IDS]], "1 entries in row 1.* 3"),
        (Field(), [[1, 2], [1]], r"'x': row 1 .*\[1\], not \[2\]"),
        (Field(), [1, None], "'x' is None in row 1"),
        (Field(None), [[1], 2], "'x' has the value 2 in row 1"),
        (Field(None, None), [[[1]], [1]], "'x' has the value 1 in row 1"),
        (Field("entity_ids"), [[1], [1]], "'x' is declared to follow 'entity_ids'"),
        ({}, [{"input_ids": IDS}, 5], "'x' is declared as a nested encoding, but in row 1"),
    ],
)
def test_a_declared_field_that_does_not_fit(make, field, values, message):
    with pytest.raises(ValueError, match=message):
        make(fields={"x": field})([{"input_ids": IDS, "x": value} for value in values])


def test_wrong_declarations(make):
    with pytest.raises(TypeError, match="must be a Field"):
        make(fields={"x": "input_ids"})
    with pytest.raises(TypeError, match="name of a field or None"):
        Field(3)
    with pytest.raises(ValueError, match="in a circle"):
        make(fields={"a": Field("b"), "b": Field("a")})([{"input_ids": IDS, "a": [1], "b": [1]}])


# Types, empty entries and static shapes, which must not depend on the batch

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
