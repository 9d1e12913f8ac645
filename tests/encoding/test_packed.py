"""`pinyin_ids` as one `bytes` value a row."""

from itertools import chain

import numpy as np
import pyarrow as pa
import pytest
from datasets import Dataset, concatenate_datasets, load_from_disk

from extra_tokenizers import (
    DataCollatorForPinyinMaskedLM,
    DataCollatorWithExtraFields,
    encode_dataset,
)
from tests.support.process import needs_torch
from tests.support.samples import SENTENCES

TEXTS = [*SENTENCES, "", "猫[MASK]"]


@pytest.fixture
def packed(bert):
    dataset = Dataset.from_dict({"text": TEXTS})
    return encode_dataset(dataset, bert, packed=True, remove_columns="text", batch_size=4)


@pytest.mark.parametrize(
    "form", [None, "numpy", "pandas", "arrow", pytest.param("torch", marks=needs_torch)]
)
def test_it_is_read_in_any_format(bert, packed, form):
    assert packed.features.arrow_schema.field("pinyin_ids").type == pa.binary()
    packed, expected = packed.with_format(form), bert(TEXTS, padding=True, return_tensors="np")
    batches = [packed[:]] if form in ("pandas", "arrow") else [packed[:], list(packed)]
    for batch in batches:
        collated = DataCollatorWithExtraFields(bert, return_tensors="np")(batch)
        np.testing.assert_equal(collated.data, expected.data)
        np.testing.assert_equal(bert.pad(batch, return_tensors="np").data, expected.data)
    syllables = bert.decode_pinyin(bert(TEXTS)["pinyin_ids"])
    assert bert.decode_pinyin(packed[:]["pinyin_ids"]) == syllables
    assert bert.decode_pinyin(packed["pinyin_ids"]) == syllables
    assert bert.decode_pinyin(packed[:]["pinyin_ids"][1]) == syllables[1]


def test_it_survives_the_disk_parquet_and_a_stream(bert, packed, tmp_path):
    packed.save_to_disk(tmp_path / "saved")
    packed.to_parquet(tmp_path / "saved.parquet")
    stream = Dataset.from_dict({"text": TEXTS}).to_iterable_dataset()
    for again in (
        load_from_disk(tmp_path / "saved"),
        Dataset.from_parquet(str(tmp_path / "saved.parquet")),
        encode_dataset(stream, bert, packed=True, remove_columns="text"),
    ):
        assert bert.pad(list(again)) == bert(TEXTS, padding=True)


def test_masking_and_one_row(bert, packed):
    def masked(rows):
        return DataCollatorForPinyinMaskedLM(bert, return_tensors="np", segmenter=list, seed=0)(
            rows
        )

    np.testing.assert_equal(masked(list(packed)).data, masked(bert(TEXTS)).data)
    options = {"padding": "max_length", "max_length": 9}
    assert bert.pad(packed[0], **options) == bert(TEXTS[0], **options)


def test_a_cut_row_is_refused(bert, packed):
    row = packed[0]
    with pytest.raises(ValueError, match="cannot be sliced"):
        bert.pad([{name: value[:3] for name, value in row.items()}])
    with pytest.raises(ValueError, match=r"'pinyin_ids' has 6 entries in row 0.* has 3"):
        DataCollatorWithExtraFields(bert)([{**bert("猫"), "pinyin_ids": row["pinyin_ids"]}])


def test_a_tokenizer_without_extra_outputs_has_nothing_to_pack(dalle):
    assert dalle.encode_columns(["a fox"], packed=True) == dalle.encode_columns(["a fox"])


def test_it_survives_a_map_in_numpy_format(bert, packed):
    mapped = packed.with_format("numpy").map(lambda rows: rows, batched=True)
    assert bert.pad(list(mapped.with_format(None))) == bert(TEXTS, padding=True)


def test_one_cast_joins_a_mapped_dataset_to_an_encoded_one(bert):
    dataset = Dataset.from_dict({"text": TEXTS})
    encoded, mapped = encode_dataset(dataset, bert), dataset.map(lambda row: bert(row["text"]))
    assert list(concatenate_datasets([encoded, mapped.cast(encoded.features)])) == [*mapped] * 2


@pytest.mark.parametrize("bytes_per_token", [1, 8])
def test_rows_that_were_joined_and_cut_into_blocks_are_refused(bert, packed, bytes_per_token):
    """As by the `group_texts` of transformers' scripts."""
    joined = {name: [*chain(*packed[name])] for name in ("input_ids", "pinyin_ids")}
    row = {"input_ids": joined["input_ids"][:9]}
    row["pinyin_ids"] = joined["pinyin_ids"][: 9 * bytes_per_token]
    for collate in (bert.pad, DataCollatorWithExtraFields(bert, return_tensors="np")):
        with pytest.raises(ValueError, match="packed=True cannot be sliced or joined"):
            collate([row])


def test_it_survives_json(bert, packed, tmp_path):
    packed.to_json(tmp_path / "saved.jsonl")
    rows = list(Dataset.from_json(str(tmp_path / "saved.jsonl")))
    expected = bert(TEXTS, padding=True)
    assert DataCollatorWithExtraFields(bert, return_tensors=None)(rows) == expected
    assert bert.pad(rows) == expected
    assert bert.decode_pinyin(rows[0]["pinyin_ids"]) == [None, "wo3", "xi3", "huan1", "mao1", None]


def test_a_row_that_a_text_format_has_changed_is_refused_by_its_cause(bert):
    rows = [{**bert("猫"), "pinyin_ids": "AQEBAQEBAQE="}]
    with pytest.raises(ValueError, match="A text format may have changed the packed bytes"):
        DataCollatorWithExtraFields(bert, return_tensors=None)(rows)
