"""CharacterBERT's `input_ids`, in which each token is 50 ids."""

import numpy as np
import pytest

from extra_tokenizers import Field

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
DECLARED = {"fields": {"input_ids": Field(None)}, "pad_to_multiple_of": None}


def rows_of(*lengths, container=list, names=("attention_mask", "labels")):
    return [
        {"input_ids": container([[9] * 50] * length)}
        | {name: container([1] * length) for name in names}
        for length in lengths
    ]


@pytest.mark.parametrize("from_dataset", [False, True])
@pytest.mark.parametrize("container", [list, np.array])
def test_declared_as_one_axis_they_are_padded_by_token(make, container, from_dataset):
    rows = rows_of(3, 5, container=container)
    batch = make(rows if from_dataset else None, **DECLARED)(rows)
    assert batch["input_ids"].tolist() == [[[9] * 50] * 3 + [[1] * 50] * 2, [[9] * 50] * 5]
    assert batch["attention_mask"].tolist() == [[1, 1, 1, 0, 0], [1] * 5]
    assert batch["labels"].tolist() == [[1, 1, 1, -100, -100], [1] * 5]


def test_a_missing_mask_counts_tokens(make):
    batch = make(side="left", **DECLARED)(rows_of(3, 5, names=()))
    assert batch["attention_mask"].tolist() == [[0, 0, 1, 1, 1], [1] * 5]


@pytest.mark.parametrize(
    ("options", "width"),
    [({"pad_to_multiple_of": 8}, 8), ({"padding": "max_length", "max_length": 6}, 6)],
)
def test_the_collators_options_apply_to_the_tokens(make, options, width):
    assert make(**DECLARED | options)(rows_of(3, 5))["input_ids"].shape == (2, width, 50)


@pytest.mark.parametrize("from_dataset", [False, True])
@pytest.mark.parametrize(
    "rows",
    [rows_of(3, 5), rows_of(3, 3), rows_of(1), rows_of(3, 5, names=())],
    ids=["unequal", "equal", "one token", "no mask"],
)
def test_undeclared_the_error_gives_the_declaration(make, rows, from_dataset):
    with pytest.raises(ValueError, match=r"fields=\{'input_ids': Field\(None\)\}"):
        make(rows if from_dataset else None)(rows)
