"""What holds for any batch: a row pads alike in all, and we equal the parent or warn."""

import copy
import warnings

import numpy as np
import pytest
from hypothesis import given, strategies as st
from transformers import DataCollatorWithPadding

from extra_tokenizers import Field
from tests.support.strategies import SIDES

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*WordPiece.__init__:DeprecationWarning")
DECLARED = {
    "tags": Field("input_ids", fill=-7),
    "target": Field(),
    "entity_ids": Field(None, fill=-7),
    "entity_tags": Field("entity_ids", fill=-7),
    "spans": Field(None, fill=[-7, -7]),
    "lists": Field(None, None, fill=-7),
    "grid": Field("input_ids", "input_ids", fill=-7),
    "grids": Field(None, "input_ids", "input_ids", fill=-7),
}


def make_row(tokens, entities, lists):
    def numbers(*shape):
        return np.arange(np.prod(shape)).reshape(shape).tolist()

    return {
        "input_ids": [5] * tokens,
        "tags": numbers(tokens),
        "target": [0.5, 1.5, 2.5],
        "entity_ids": numbers(entities),
        "entity_tags": numbers(entities),
        "spans": numbers(entities, 2),
        "lists": [*map(numbers, lists)],
        "grid": numbers(tokens, tokens),
        "grids": numbers(2, tokens, tokens),
    }


ROWS = st.lists(
    st.builds(
        make_row, st.integers(1, 4), st.integers(0, 3), st.lists(st.integers(0, 3), max_size=3)
    ),
    min_size=1,
    max_size=4,
)


def flat(value):
    return [x for item in value for x in flat(item)] if isinstance(value, list) else [value]


@given(ROWS, SIDES, st.sampled_from([None, 8]), st.booleans())
def test_a_row_is_the_same_in_any_batch(make, rows, side, multiple, settled):
    options = {"side": side, "pad_to_multiple_of": multiple}
    if settled:
        dataset = [*rows, make_row(5, 1, [1, 2]), make_row(6, 4, [])]
        collator = make(dataset, pad_values=dict.fromkeys(DECLARED, -7), **options)
    else:
        collator = make(fields=DECLARED, **options)
    ranks = dict(zip(DECLARED, (2, 2, 2, 2, 3, 3, 3, 4), strict=True))
    for some in (rows, *([row] for row in rows)):
        batch = collator(some)
        assert {name: batch[name].ndim for name in DECLARED} == ranks
        assert batch["grids"].shape[2:] == (batch["input_ids"].shape[1],) * 2
        for index, row in enumerate(some):
            assert batch["tags"][index][batch["attention_mask"][index] == 1].tolist() == row["tags"]
            for name in DECLARED:
                assert batch[name][index][batch[name][index] != -7].tolist() == flat(row[name])


@given(
    st.lists(st.integers(1, 4), min_size=1, max_size=3),
    st.sampled_from(["labels", "label", "ner_labels", "target_ids", "weights", "pixel_values"]),
    st.lists(st.integers(1, 4), max_size=2),
    st.sampled_from([1, 0.5, True]),
    st.sampled_from([None, 2, 8]),
)
def test_we_equal_the_parent_or_warn(make, lengths, name, shape, value, multiple):
    rows = [{"input_ids": [5] * n, name: np.full(shape, value).tolist()} for n in lengths]
    expected = make(kind=DataCollatorWithPadding, pad_to_multiple_of=multiple)(copy.deepcopy(rows))
    with warnings.catch_warnings(record=True, action="always") as caught:
        batch = make(pad_to_multiple_of=multiple)(rows)
    if caught:
        assert f"fields={{{name!r}: Field(" in str(caught[0].message)
    else:
        np.testing.assert_equal(batch.data, expected.data)
