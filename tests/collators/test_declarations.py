"""Declared fields, known names, and the warnings of a guess."""

import copy

import numpy as np
import pytest
from transformers import DataCollatorWithPadding

from extra_tokenizers import DataCollatorWithExtraFields, Field

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*WordPiece.__init__:DeprecationWarning")
IDS, PAD = [5, 6, 7], 1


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
