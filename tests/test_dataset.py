import numpy as np
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, IterableDataset, load_from_disk

from extra_tokenizers import DataCollatorWithExtraFields, encode_dataset, encode_entities
from tests.support.process import needs_torch


@pytest.fixture
def dataset(texts):
    columns = {"text": texts, "other": texts[::-1], "label": [1] * len(texts)}
    return Dataset.from_dict(columns).cast_column("label", ClassLabel(names=["bad", "good"]))


@pytest.mark.parametrize("options", [{}, {"num_proc": 2}, {"batch_size": 2}])
def test_equals_map_with_the_ordinary_call(tokenizer, dataset, options):
    dataset, cut = dataset.shuffle(seed=0), {"truncation": True, "max_length": 9}
    expected = dataset.map(lambda rows: tokenizer(rows["text"], rows["other"], **cut), batched=True)
    encoded = encode_dataset(dataset, tokenizer, text_pair="other", **cut, **options)
    assert list(encoded) == list(expected)
    assert encoded.features["label"] == dataset.features["label"]
    collator = DataCollatorWithExtraFields(tokenizer, return_tensors="np")
    np.testing.assert_equal(collator(list(encoded)).data, collator(list(expected)).data)


@pytest.mark.parametrize("form", ["numpy", "pandas", pytest.param("torch", marks=needs_torch)])
def test_the_format_is_kept(tokenizer, dataset, form):
    encoded = encode_dataset(dataset.with_format(form, ["label"]), tokenizer)
    assert encoded.format["type"] == form
    assert set(encoded[:2].keys()) == {"label", *tokenizer.model_input_names}
    assert "text" in encoded.column_names
    if form != "pandas":
        batch = DataCollatorWithExtraFields(tokenizer, return_tensors="np")(list(encoded))
        for name, expected in tokenizer(dataset["text"], padding=True).items():
            assert (batch[name].tolist(), batch[name].dtype) == (expected, np.int64)


def test_a_transform_is_kept(tokenizer, dataset):
    dataset = dataset.with_transform(lambda rows: {"size": [*map(len, rows["input_ids"])]})
    text = dataset.with_format(None)[0]["text"]
    assert encode_dataset(dataset, tokenizer)[0] == {"size": len(tokenizer.encode(text))}


def test_dicts_streams_and_empty_splits(tokenizer, dataset):
    expected = encode_dataset(dataset, tokenizer, remove_columns="other")
    splits = DatasetDict(train=dataset, none=dataset.select([]))
    encoded = encode_dataset(splits, tokenizer, remove_columns=["other"])
    assert type(encoded) is DatasetDict
    assert list(encoded["train"]) == list(expected)
    assert (len(encoded["none"]), encoded["none"].features) == (0, expected.features)

    unknown = IterableDataset.from_generator(lambda rows=tuple(dataset): iter(rows))
    for stream in (dataset.to_iterable_dataset(2), unknown):
        streamed = encode_dataset(stream, tokenizer, remove_columns="other", batch_size=3)
        assert list(streamed) == list(expected)
    streamed = encode_dataset(dataset.to_iterable_dataset().with_format("numpy"), tokenizer)
    assert streamed.features["label"] == dataset.features["label"]
    assert next(iter(streamed))["input_ids"].tolist() == expected[0]["input_ids"]


def test_the_cache_is_used_only_for_the_same_output(tokenizer, dataset, tmp_path):
    dataset.save_to_disk(tmp_path)

    def written(**options):
        (file,) = encode_dataset(load_from_disk(tmp_path), tokenizer, **options).cache_files
        return file["filename"], (tmp_path / file["filename"]).stat().st_mtime_ns

    assert written() == written()
    assert written()[0] != written(truncation=True, max_length=4)[0]


def test_errors(tokenizer, dataset):
    with pytest.raises(ValueError, match="no column 'review'"):
        encode_dataset(dataset, tokenizer, "review")
    with pytest.raises(TypeError, match="needs a ChineseBertTokenizer, a DalleBartTokenizer or"):
        encode_dataset(dataset, str.split)
    broken = Dataset.from_dict({"review": ["a"] * 7 + [None]})
    for options in ({}, {"num_proc": 2}):
        with pytest.raises(TypeError, match="review, row 7: expected a string, but found None"):
            encode_dataset(broken, tokenizer, "review", batch_size=3, **options)


@pytest.mark.parametrize("form", ["table", "processes", "stream", "unknown stream"])
def test_windows_repeat_the_other_columns_and_count_the_datasets_rows(tokenizer, dataset, form):
    options = {"truncation": True, "max_length": 5, "stride": 1, "return_overflowing_tokens": True}
    right = tokenizer(dataset["text"], **options)
    given = {
        "stream": dataset.to_iterable_dataset(),
        "unknown stream": IterableDataset.from_generator(lambda rows=(*dataset,): iter(rows)),
    }.get(form, dataset)
    options |= {"batch_size": 2, "return_word_ids": True}
    options |= {"num_proc": 2} if form == "processes" else {}
    owners = right["overflow_to_sample_mapping"]
    assert list(encode_dataset(given, tokenizer, **options)) == [
        dataset[owner]
        | {name: right[name][row] for name in right}
        | {"word_ids": right.word_ids(row)}
        for row, owner in enumerate(owners)
    ]


def test_splits_never_share_a_cache_file(bert, tmp_path):
    sizes = {"train": 9, "test": 3}
    splits = DatasetDict(
        {name: Dataset.from_dict({"text": ["猫"] * n}) for name, n in sizes.items()}
    )
    with pytest.raises(ValueError, match="cache_file_names="):
        encode_dataset(splits, bert, cache_file_name=str(tmp_path / "one.arrow"))
    files = {name: str(tmp_path / f"{name}.arrow") for name in sizes}
    encoded = encode_dataset(splits, bert, cache_file_names=files)
    assert encoded.num_rows == sizes
    assert {name: part.cache_files[0]["filename"] for name, part in encoded.items()} == files
    with pytest.raises(ValueError, match="a file of its own"):
        encode_dataset(splits, bert, cache_file_names=dict.fromkeys(sizes, files["test"]))


@pytest.mark.parametrize("batch_size", [1, 9])
def test_a_stream_with_unknown_features_keeps_its_other_columns(bert, batch_size):
    rows = [{"text": "猫", "note": note} for note in (None, "a", 1, 0.5)]
    stream = IterableDataset.from_generator(lambda: iter(rows))
    encoded = encode_dataset(stream, bert, batch_size=batch_size)
    assert repr(list(encoded)) == repr([row | bert("猫").data for row in rows])


@pytest.mark.parametrize("option", [{"padding": "max_length"}, {"return_tensors": "np"}])
def test_padding_is_left_to_the_collator(tokenizer, dataset, option):
    for call in (
        lambda: encode_dataset(dataset, tokenizer, **option),
        lambda: encode_entities(dataset, tokenizer, ["O"], entities=None, **option),
        lambda: tokenizer.encode_columns(["a"], **option),
    ):
        with pytest.raises(TypeError, match="Padding is the collator's job"):
            call()


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("form", ["table", "stream", "stream without features"])
def test_a_prefix_keeps_two_encodings_apart(tokenizer, dataset, texts, packed, form):
    if form == "stream":
        dataset = dataset.to_iterable_dataset()
    elif form != "table":
        dataset = IterableDataset.from_generator(dataset.to_list().__iter__)
    options = {"packed": packed, "return_sequence_ids": True}
    encoded = encode_dataset(dataset, tokenizer, "text", prefix="query_", **options)
    encoded = encode_dataset(encoded, tokenizer, "other", prefix="document_", **options)
    collator = DataCollatorWithExtraFields(tokenizer, pad_to_multiple_of=8, return_tensors=None)
    batch = collator(list(encoded))
    for prefix, column in (("query_", texts), ("document_", texts[::-1])):
        for name, expected in tokenizer(column, padding=True, pad_to_multiple_of=8).items():
            assert batch[prefix + name] == expected
        assert np.shape(batch[f"{prefix}sequence_ids"]) == np.shape(batch[f"{prefix}input_ids"])
    assert "input_ids" not in batch


def test_a_prefix_with_windows_and_a_bad_one(bert, dataset):
    options = {"max_length": 6, "truncation": True, "return_overflowing_tokens": True}
    plain = encode_dataset(dataset, bert, **options)
    encoded = encode_dataset(dataset, bert, prefix="a_", **options)
    assert encoded["a_overflow_to_sample_mapping"][:] == plain["overflow_to_sample_mapping"][:]
    assert encoded["text"][:] == plain["text"][:]
    with pytest.raises(ValueError, match="must end with an underscore"):
        encode_dataset(dataset, bert, prefix="query")
