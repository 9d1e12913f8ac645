"""`compute_metrics` on any split, and the labels of a dataset."""

import numpy as np
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, List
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
