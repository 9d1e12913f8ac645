"""`compute_metrics` on any split, and the labels of a dataset."""

import copy

import numpy as np
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, IterableDataset, List
from transformers import EvalPrediction

from extra_tokenizers import (
    DataCollatorWithExtraFields,
    answer_metrics,
    decode_entities,
    encode_entities,
    encode_questions,
    entity_labels,
    entity_metrics,
)

BIO = ["O", "B-LOC", "I-LOC"]
TEXTS = {"train": ["北京"] * 3, "dev": ["我在北京", "北京好"], "test": ["在北京的", "猫在北京"]}


def entity_rows(texts):
    return [{"text": t, "entities": [(t.index("北"), t.index("北") + 2, "LOC")]} for t in texts]


def perfect_result(bert, windows):
    batch = DataCollatorWithExtraFields(bert, return_tensors="np")(list(windows))
    if "labels" in batch:
        return EvalPrediction(np.eye(3)[batch["labels"].clip(0)], batch["labels"])
    positions = batch["start_positions"], batch["end_positions"]
    width = batch["input_ids"].shape[1]
    return EvalPrediction(tuple(np.eye(width)[each] for each in positions), positions)


def test_entities_of_any_split(bert):
    data = {split: entity_rows(texts) for split, texts in TEXTS.items()}
    windows = encode_entities(data, bert, BIO)
    results = {split: perfect_result(bert, windows[split]) for split in data}
    compute_metrics = entity_metrics(data, windows, BIO, detailed=True)
    for split, result in results.items():
        scores = compute_metrics(result)
        assert (scores["f1"], scores["LOC_support"]) == (1, len(data[split]))

    only_dev = entity_metrics(data["dev"], windows["dev"], BIO)
    assert only_dev(results["dev"])["f1"] == 1
    for other in ("train", "test"):
        with pytest.raises(ValueError, match="may be another split's"):
            only_dev(results[other])
        with pytest.raises(ValueError, match="may be another split's"):
            decode_entities(data["dev"], windows["dev"], results[other], BIO)
    with pytest.raises(ValueError, match=r"none of the splits \['dev'\]"):
        entity_metrics(data, {"dev": windows["dev"]}, BIO)(results["test"])
    with pytest.raises(TypeError, match="both be one split"):
        entity_metrics(data, windows["dev"], BIO)


def test_answers_of_any_split(bert):
    def row(text):
        answers = {"text": ["北京"], "answer_start": [text.index("北")]}
        return {"question": "在", "context": text, "answers": answers}

    data = DatasetDict({split: Dataset.from_list([*map(row, TEXTS[split])]) for split in TEXTS})
    windows = encode_questions(data, bert)
    for split in data:
        result = perfect_result(bert, windows[split])
        assert answer_metrics(data, windows)(result) == {"exact_match": 1, "f1": 1}


@pytest.mark.filterwarnings("ignore:Entities that cut")
def test_splits_that_cannot_be_told_apart(bert):
    data = {end: [{"text": "play", "entities": [(0, end, "LOC")]}] for end in (2, 4)}
    windows = encode_entities(data, bert, BIO)
    with pytest.raises(ValueError, match="have the same label_ids"):
        entity_metrics(data, windows, BIO)(perfect_result(bert, windows[2]))


def test_labels_are_found_in_every_form_and_sorted():
    expected = ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]
    spans = [
        {"entities": [(0, 1, "PER")]},
        {},
        {"entities": [{"start": 0, "end": 1, "label": "LOC"}]},
    ]
    tags = {"a": [{"entities": ["S-PER", "O"]}], "b": [{"entities": ["E-LOC"]}]}
    feature = List(ClassLabel(names=["B-PER", "O", "I-LOC"]))
    ids = Dataset.from_dict({"entities": [[0, 1], [2]]}).cast_column("entities", feature)
    for data in (spans, spans[::-1], tags, ids, ids.to_iterable_dataset()):
        assert entity_labels(data) == expected
    with pytest.raises(ValueError, match="No row has a value for 'spans'"):
        entity_labels(spans, entities="spans")


@pytest.mark.parametrize("dev_is_stream", [False, True])
def test_an_endless_training_stream_is_not_read_through(bert, dev_is_stream):
    read = []

    def train():
        for number in range(100_000):
            read.append(number)
            yield {"text": "北京", "entities": ["B-LOC", "I-LOC"]}

    dev = Dataset.from_list([{"text": "在北京", "entities": ["O", "B-LOC", "I-LOC"]}] * 2)
    data = {"train": IterableDataset.from_generator(train)}
    data["dev"] = dev.to_iterable_dataset() if dev_is_stream else dev
    windows = encode_entities(data, bert, BIO)
    assert entity_metrics(data, windows, BIO)(perfect_result(bert, windows["dev"]))["f1"] == 1
    assert len(read) <= (1001 if dev_is_stream else 0)


def test_an_unlabelled_split_with_as_many_windows(bert):
    data = {"dev": entity_rows(TEXTS["dev"]), "test": [{"text": text} for text in TEXTS["dev"]]}
    windows = {"dev": encode_entities(data["dev"], bert, BIO)}
    windows["test"] = encode_entities(data["test"], bert, BIO, entities=None)
    assert entity_metrics(data, windows, BIO)(perfect_result(bert, windows["dev"]))["f1"] == 1


@pytest.mark.parametrize(("options", "expected"), [({}, 1), ({"allow_no_answer": False}, 0)])
def test_no_answer_is_allowed_if_the_gold_data_has_it(bert, options, expected):
    rows = [{"question": "在", "context": "北京", "answers": []}]
    windows = encode_questions(rows, bert)
    assert answer_metrics(rows, windows, **options)(perfect_result(bert, windows))["f1"] == expected


def test_a_dropped_last_batch_is_named(bert):
    data = {"train": entity_rows(TEXTS["train"])}
    windows = encode_entities(data, bert, BIO)
    with pytest.raises(ValueError, match="dataloader_drop_last=True"):
        entity_metrics(data, windows, BIO)(perfect_result(bert, windows["train"].select([0, 1])))


def test_left_padding_and_argmax_ids_from_several_processes(bert):
    """Each process pads on the left. `Trainer` then fills the narrower batch up on the right."""
    tokenizer = copy.copy(bert)
    tokenizer.padding_side = "left"
    rows = entity_rows(["北京", "在北京", "我喜欢在北京"])
    windows = encode_entities(rows, tokenizer, BIO)
    narrow, wide = (perfect_result(tokenizer, windows.select(some)) for some in ([0, 1], [2]))
    labels = np.concatenate(
        [np.pad(narrow.label_ids, ((0, 0), (0, 3)), constant_values=-100), wide.label_ids]
    )
    ids = labels.clip(0)
    assert entity_metrics(rows, windows, BIO)(EvalPrediction(ids, labels))["f1"] == 1
    with pytest.raises(ValueError, match="padded on the left, and with several processes"):
        decode_entities(rows, windows, ids, BIO)
