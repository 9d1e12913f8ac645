"""`load_dataset("json")` stores values of mixed types as serialized JSON, which must be decoded."""

import json
from datetime import date

import pytest
from datasets import load_dataset

from extra_tokenizers import (
    DataCollatorWithExtraFields,
    encode_dataset,
    encode_entities,
    encode_questions,
    score_entities,
)

LABELS = ["O", "B-LOC", "I-LOC"]


@pytest.fixture(params=["table", "stream"])
def load(request, tmp_path):
    def load(*rows):
        path = tmp_path / "rows.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        is_stream = request.param == "stream"
        return load_dataset("json", data_files=str(path), split="train", streaming=is_stream)

    return load


def test_a_number_among_texts_is_refused_by_its_row(bert, load):
    dataset = load({"text": "重庆"}, {"text": 2009})
    with pytest.raises(TypeError, match="text, row 1: expected a string, but found int 2009"):
        list(encode_dataset(dataset, bert))
    (row,) = encode_dataset(dataset.take(1), bert)
    assert row == {"text": "重庆", **bert("重庆")}
    table = next(dataset.with_format("arrow").iter(1))
    assert bert(table["text"]) == bert(["重庆"])
    assert bert.encode_columns(table["text"]).to_pydict() == bert(["重庆"]).data


@pytest.mark.parametrize(
    "spans",
    [
        [[1, 3, "LOC"]],
        [
            {"start": 0, "end": 1, "label": "LOC"},
            {"start": 1, "end": 3, "label": "LOC", "text": "重庆"},
        ],
    ],
)
def test_entities(bert, load, spans):
    rows = [{"text": "在重庆", "label": spans, "id": "a"}, {"text": "猫", "label": [], "id": 7}]
    dataset = load(*rows)
    windows = list(encode_entities(dataset, bert, LABELS, entities="label"))
    assert windows == list(encode_entities(rows, bert, LABELS, entities="label"))
    assert [window["id"] for window in windows] == ["a", 7]
    assert windows[0]["labels"][2:] == [1, 2, -100]
    assert score_entities(dataset, [spans, []], entities="label")["f1"] == 1


def test_a_numeric_answer_among_strings(bert, load):
    rows = [
        {
            "question": "在",
            "context": "重庆 12",
            "answers": {"text": [text], "answer_start": [start]},
        }
        for text, start in (("重庆", 0), (12, 3))
    ]
    windows = list(encode_questions(load(*rows), bert))
    assert windows == list(encode_questions(rows, bert))
    assert [window["start_positions"] for window in windows] == [3, 5]


def test_the_collator_reads_a_table(bert, load):
    table = next(
        load({"input_ids": [5], "id": "a"}, {"input_ids": [6], "id": 7})
        .with_format("arrow")
        .iter(2)
    )
    table = table.append_column("pinyin_ids", [[[[0] * 8]] * 2])
    assert DataCollatorWithExtraFields(bert, return_tensors="np")(table)["id"] == ["a", 7]


def test_an_unused_column_of_a_list_keeps_its_values(bert):
    values = ["12", 12, None, {"a": [1, "b"]}]
    rows = [{"text": "猫", "entities": [], "other": value} for value in values]
    assert encode_entities(rows, bert, LABELS)["other"][:] == values
    rows[0]["other"] = date(2020, 1, 1)
    with pytest.raises(TypeError, match=r"'other' cannot be stored.*remove_columns"):
        encode_entities(rows, bert, LABELS)
    assert len(encode_entities(rows, bert, LABELS, remove_columns=["other"])) == 4
