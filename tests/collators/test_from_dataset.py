import itertools

import numpy as np
import pyarrow as pa
import pytest
from datasets import Dataset, DatasetDict

from extra_tokenizers import DataCollatorForPinyinMaskedLM, DataCollatorWithExtraFields, Field
from tests.support.process import needs_torch

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore:.* gives 'pinyin_ids'")
ROWS = [
    {
        "input_ids": [5] * length,
        "text": "a",
        "words": ["a"] * length,
        "labels": [1] * length,
        "teacher_logits": [0.5] * 3,
        "grid": [[1] * length] * length,
        "spans": [[0, 1]] * count,
        "start_positions": 1,
    }
    for length, count in ((3, 0), (4, 4), (5, 1))
]
SETTLED = {
    "labels": Field("input_ids", fill=-100),
    "teacher_logits": Field(dtype=float),
    "grid": Field("input_ids", "input_ids"),
    "spans": Field(None, fill=[0, 0]),
}
FORMS = {
    "list": list,
    "dataset": Dataset.from_list,
    "shuffled": lambda rows: Dataset.from_list(rows).shuffle(seed=0),
    "numpy": lambda rows: Dataset.from_list(rows).with_format("numpy"),
    "pandas": lambda rows: Dataset.from_list(rows).with_format("pandas"),
    "torch": lambda rows: Dataset.from_list(rows).with_format("torch"),
    "transform": lambda rows: Dataset.from_list(rows).with_transform(dict),
    "stream": lambda rows: Dataset.from_list(rows).to_iterable_dataset(),
}


def settle(tokenizer, dataset, **options):
    options = {"return_tensors": "np", "pad_to_multiple_of": 8} | options
    return DataCollatorWithExtraFields.from_dataset(tokenizer, dataset, **options)


@pytest.mark.parametrize(
    "form", [pytest.param(form, marks=[needs_torch] * (form == "torch")) for form in FORMS]
)
def test_any_dataset_settles_fields_that_can_be_pasted_back(bert, form):
    collator = settle(bert, FORMS[form](ROWS))
    assert collator.fields == eval(repr(collator.fields)) == SETTLED
    batch = collator(ROWS[:1])
    assert [batch[name].shape for name in SETTLED] == [(1, 8), (1, 3), (1, 8, 8), (1, 0, 2)]
    assert list(collator([{"input_ids": [5]}])) == ["input_ids", "attention_mask"]


def test_declarations_win_and_nested_rows_are_settled_too(bert):
    own = {"grid": Field(None, None, fill=float("-inf"))}
    fields = settle(bert, ROWS, fields=own).fields
    assert fields == eval(repr(fields)) == SETTLED | own
    nested = Dataset.from_list([{"query": row} for row in ROWS])
    assert settle(bert, nested).fields == {"query": SETTLED}
    masking = DataCollatorForPinyinMaskedLM.from_dataset(bert, ROWS, segmenter=list)
    assert (type(masking), masking.fields) == (DataCollatorForPinyinMaskedLM, SETTLED)


def test_one_row_in_a_million_tells(bert):
    def column(lengths):
        bounds = np.concatenate([[0], lengths.cumsum()])
        return pa.ListArray.from_arrays(bounds, np.ones(bounds[-1], np.int8))

    lengths = np.arange(10**6) % 2 + 2
    odd = lengths.copy()
    odd[765_431] = 2
    table = pa.table(
        {"input_ids": column(lengths), "tags": column(lengths), "targets": column(odd)}
    )
    dataset = Dataset(table, fingerprint="million").shuffle(seed=0)
    assert settle(bert, dataset).fields == {"tags": Field("input_ids"), "targets": Field(None)}


def test_an_endless_stream_allows_for_lengths_that_it_has_not_seen(bert):
    assert settle(bert, itertools.cycle(ROWS)).fields == SETTLED | {
        "teacher_logits": Field(None, dtype=float)
    }


def test_it_says_when_the_data_cannot_tell(bert):
    with pytest.warns(UserWarning, match="cannot tell how to pad 'weights'") as caught:
        collator = settle(bert, [{"input_ids": [5, 6], "weights": [0.5, 0.5]}] * 9)
    assert (len(caught), collator.fields) == (1, {"weights": Field("input_ids", dtype=float)})


def test_what_is_no_dataset(bert):
    with pytest.raises(TypeError, match="pass one"):
        settle(bert, DatasetDict(train=Dataset.from_list(ROWS)))
    with pytest.raises(TypeError, match="Each row must be a mapping"):
        settle(bert, ["猫"])
    with pytest.raises(ValueError, match="dataset is empty"):
        settle(bert, [])
