"""Annotation tools' exports, as they really are."""

import json

import pytest
from datasets import Dataset, load_dataset

from extra_tokenizers import (
    decode_entities,
    encode_entities,
    encode_questions,
    entity_labels,
    score_answers,
    score_entities,
)
from tests.support.round_trips import tag_logits

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
BIO = ["O", "B-LOC", "I-LOC"]


def round_trip(rows, tokenizer, labels=BIO, **options):
    windows = encode_entities(rows, tokenizer, labels, **options)
    logits = tag_logits({"labels": [row["labels"] for row in windows]}, len(labels))
    return decode_entities(rows, windows, logits, labels)


def texts_of(found):
    return [[entity["text"] for entity in row] for row in found]


@pytest.fixture
def through_json(tmp_path):
    def load(rows, **options):
        (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return load_dataset(
            "json", data_files=str(tmp_path / "rows.jsonl"), split="train", **options
        )

    return load


DOCCANO = [
    ("label", [3, 5, "LOC"]),
    ("entities", {"start_offset": 3, "end_offset": 5, "label": "LOC"}),
]


@pytest.mark.parametrize(("column", "span"), DOCCANO)
def test_doccanos_span_after_an_emoji_needs_a_unit(bert, column, span):
    rows = [{"text": "猫", column: []}, {"text": "🎉在重庆好", column: [span]}]
    with pytest.raises(ValueError, match=r'row 1: .*UTF-16.*offset_unit="utf-16"'):
        encode_entities(rows, bert, BIO, entities=column)
    with pytest.raises(ValueError, match=r"row 1: .*UTF-16"):
        score_entities(rows, [[], []], entities=column)


@pytest.mark.parametrize(("column", "span"), DOCCANO)
@pytest.mark.parametrize(("unit", "expected"), [("utf-16", "重庆"), ("characters", "庆好")])
def test_the_unit_of_offsets(bert, column, span, unit, expected):
    rows = [{"text": "🎉在重庆好", column: [span]}]
    found = round_trip(rows, bert, entities=column, offset_unit=unit)
    assert texts_of(found) == [[expected]]
    assert score_entities(rows, found, entities=column, offset_unit=unit)["f1"] == 1


@pytest.mark.parametrize(
    ("column", "text", "start"), [("entities", "🎉在重庆", 2), ("label", "在重庆🎉", 1)]
)
def test_spans_that_need_no_unit(bert, column, text, start):
    rows = [{"text": text, column: [[start, start + 2, "LOC"]]}]
    assert texts_of(round_trip(rows, bert, entities=column)) == [["重庆"]]


@pytest.fixture(params=["list", "dataset", "stream", "json stream"])
def in_each_form(request, through_json):
    return {
        "list": list,
        "dataset": through_json,
        "stream": lambda rows: through_json(rows).to_iterable_dataset(),
        "json stream": lambda rows: through_json(rows, streaming=True),
    }[request.param]


def intent_rows(cats, start):
    return [{"text": "😀我去重庆玩", "cats": cats, "entities": [[start, start + 2, "LOC"]]}]


@pytest.mark.parametrize("cats", [["go"], []])
def test_doccanos_slots_need_a_unit_to_be_encoded(bert, in_each_form, cats):
    with pytest.raises(ValueError, match='offset_unit="utf-16"'):
        list(encode_entities(in_each_form(intent_rows(cats, 4)), bert, BIO))


def test_doccanos_slots_need_a_unit_to_be_scored(in_each_form):
    with pytest.raises(ValueError, match='offset_unit="utf-16"'):
        score_entities(in_each_form(intent_rows(["go"], 4)), [[]])


def test_doccanos_slots_with_their_unit(bert, in_each_form):
    rows = in_each_form(intent_rows(["go"], 4))
    assert texts_of(round_trip(rows, bert, offset_unit="utf-16")) == [["重庆"]]


def test_spacys_triples_beside_a_dict_of_cats_count_characters(bert, in_each_form):
    rows = in_each_form(intent_rows({"go": 1.0}, 3))
    assert texts_of(round_trip(rows, bert)) == [["重庆"]]


GRAPHEMES = ["👍🏽", "😀", "👨\u200d👩\u200d👧", "🇨🇳", "❤\ufe0f", "e\u0301", "\r\n"]


@pytest.mark.parametrize("grapheme", [*GRAPHEMES, "猫"])
def test_offsets_in_graphemes(bert, grapheme):
    rows = [{"text": f"{grapheme}我去重庆", "label": [[3, 5, "LOC"]]}]
    options = {"entities": "label", "offset_unit": "graphemes"}
    found = round_trip(rows, bert, **options)
    assert texts_of(found) == [["重庆"]]
    assert score_entities(rows, found, **options)["f1"] == 1


@pytest.mark.parametrize("grapheme", GRAPHEMES)
def test_doccanos_span_after_a_cluster_is_refused_with_graphemes_as_a_choice(bert, grapheme):
    rows = [{"text": f"{grapheme}我去重庆", "label": [[3, 5, "LOC"]]}]
    with pytest.raises(ValueError, match='offset_unit="graphemes"'):
        encode_entities(rows, bert, BIO, entities="label")


def test_a_span_past_the_last_grapheme_is_refused(bert):
    rows = [{"text": "👍🏽我去重庆", "entities": [[4, 6, "LOC"]]}]
    with pytest.raises(ValueError, match="outside its text"):
        encode_entities(rows, bert, BIO, offset_unit="graphemes")


def test_prodigys_rejected_span_is_no_entity(bert, in_each_form):
    spans = [
        {"start": 0, "end": 2, "label": "PER", "answer": "reject"},
        {"start": 1, "end": 3, "label": "LOC", "answer": "accept"},
    ]
    rows = in_each_form([{"text": "在重庆", "entities": spans, "answer": "accept"}])
    assert entity_labels(rows) == BIO
    found = round_trip(rows, bert)
    assert texts_of(found) == [["重庆"]]
    assert score_entities(rows, found)["recall"] == 1


TAXONOMY = {"start": 1, "end": 3, "text": "重庆", "taxonomy": [["Thing", "Place", "LOC"]]}
OF_THE_WHOLE_TEXT = {"type": "taxonomy", "value": {"taxonomy": [["Topic", "Travel"]]}}


@pytest.mark.parametrize(
    "results", [[{"type": "taxonomy", "value": TAXONOMY}, OF_THE_WHOLE_TEXT], [TAXONOMY]]
)
def test_label_studios_taxonomy_gives_the_last_name_of_its_path(bert, in_each_form, results):
    rows = in_each_form([{"text": "在重庆", "entities": results}])
    assert entity_labels(rows) == BIO
    assert texts_of(round_trip(rows, bert)) == [["重庆"]]


def test_each_path_of_a_taxonomy_is_a_label():
    value = TAXONOMY | {"taxonomy": [["Place", "LOC"], ["ORG"]]}
    rows = [{"text": "在重庆", "entities": [{"type": "taxonomy", "value": value}]}]
    assert entity_labels(rows) == [*BIO, "B-ORG", "I-ORG"]


@pytest.mark.parametrize(
    ("kind", "content"),
    [("choices", ["good"]), ("rating", 3), ("unheard", "x"), ("taxonomy", []), ("taxonomy", [[]])],
)
def test_label_studios_unreadable_span_is_refused(bert, kind, content):
    result = {"type": kind, "value": {"start": 0, "end": 3, kind: content}}
    with pytest.raises(ValueError, match=f"row 0: .*'{kind}'"):
        encode_entities([{"text": "在重庆", "entities": [result]}], bert, BIO)


@pytest.mark.parametrize("form", ["list", "dataset", "stream", "json stream"])
def test_prodigys_rejected_rows(bert, through_json, form):
    span = {"start": 1, "end": 3, "label": "LOC"}
    verdicts = ["reject", "accept", "ignore"]
    rows = [{"text": "在重庆", "spans": [span], "answer": verdict} for verdict in verdicts]
    data = {
        "list": lambda: rows,
        "dataset": lambda: Dataset.from_list(rows),
        "stream": lambda: Dataset.from_list(rows).to_iterable_dataset(),
        "json stream": lambda: through_json(rows, streaming=True),
    }[form]()
    with pytest.warns(UserWarning, match="'reject' or 'ignore'.*: 2.*the first in row 0"):
        found = round_trip(data, bert, entities="spans")
    assert texts_of(found) == [[], ["重庆"], []]
    with pytest.warns(UserWarning, match="'reject' or 'ignore'.*: 2"):
        assert score_entities(data, found, entities="spans")["f1"] == 1


@pytest.mark.parametrize("as_dataset", [False, True])
@pytest.mark.parametrize(("line_end", "written"), [("\n", r"\n"), ("\r\n", r"\n\n")])
def test_label_studios_other_results(bert, through_json, as_dataset, line_end, written):
    value = {"start": 1, "end": 3 + len(line_end), "text": f"重{written}庆", "labels": ["LOC"]}
    results = [
        {"from_id": "a", "to_id": "b", "type": "relation", "labels": ["in"]},
        {"value": {"choices": ["good"]}, "type": "choices"},
        {"value": value, "type": "labels"},
    ]
    rows = [{"text": f"在重{line_end}庆", "entities": results}]
    rows = through_json(rows) if as_dataset else rows
    assert entity_labels(rows) == BIO
    assert texts_of(round_trip(rows, bert)) == [[f"重{line_end}庆"]]


@pytest.mark.parametrize("quoted", ["2024", "1.50"])
def test_strings_that_datasets_has_made_numbers(bert, through_json, quoted):
    rows = through_json([{"text": f"在 {quoted}", "entities": [[0, 4, "1", quoted]]}])
    labels = entity_labels(rows)
    assert labels == ["O", "B-1", "I-1"]
    with pytest.warns(UserWarning, match="moved to it"):
        assert texts_of(round_trip(rows, bert, labels)) == [[quoted]]


@pytest.mark.parametrize(
    "answers", [["1.50", 7, "很差"], {"text": ["1.50", 7, "很差"], "answer_start": [1, 0, 0]}]
)
def test_an_answer_that_has_become_a_number_scores(through_json, answers):
    rows = through_json([{"context": "是1.50的", "answers": answers}])
    assert score_answers(rows, ["1.50"])["exact_match"] == 1


@pytest.mark.parametrize(
    "answers",
    [[{"text": "1.50", "start": 1, "end": 5}], {"text": [1.5], "answer_start": [1]}],
)
def test_other_forms_of_answers_encode(bert, answers):
    (window,) = encode_questions(
        [{"question": "猫", "context": "是1.50的", "answers": answers}], bert
    )
    assert (window["start_positions"], window["end_positions"]) == (4, 7)


def test_a_span_may_quote_its_text_as_value(bert):
    rows = [
        {"text": "在重庆", "entities": [{"start": 0, "end": 2, "label": "LOC", "value": "重庆"}]}
    ]
    with pytest.warns(UserWarning, match="moved to it"):
        assert texts_of(round_trip(rows, bert)) == [["重庆"]]


@pytest.mark.parametrize(
    ("text", "entities"),
    [
        ("在 重庆 好", [(1, 5, "LOC")]),
        ("在\u200b重庆", [(1, 4, "LOC")]),
        ("在 重庆", ["O", "B-LOC", "I-LOC", "I-LOC"]),
        ("猫重庆，的的重庆", [(4, 6, "LOC", "重庆")]),
    ],
)
def test_a_perfect_predictor_of_repaired_spans_scores_1(any_tokenizer, text, entities):
    rows = [{"text": text, "entities": entities}]
    with pytest.warns(UserWarning, match="narrowed|moved"):
        assert score_entities(rows, round_trip(rows, any_tokenizer))["f1"] == 1


def test_an_entity_across_an_empty_line_is_counted(bert):
    with pytest.warns(UserWarning, match="across an empty line.*: 1"):
        encode_entities([{"text": "重\n\n庆", "entities": [(0, 4, "LOC")]}], bert, BIO)


def test_prefix_is_refused_by_name(bert):
    with pytest.raises(TypeError, match="prefix is an option of encode_dataset only"):
        encode_entities([{"text": "猫", "entities": []}], bert, BIO, prefix="a_")
