"""Annotation files as people publish them: offsets that are off, nesting, and tag schemes."""

import pytest
from datasets import ClassLabel, Dataset, Features, List, Value

from extra_tokenizers import (
    decode_entities,
    encode_dataset,
    encode_entities,
    encode_questions,
    score_entities,
)
from tests.spans.conftest import byte_level
from tests.support.round_trips import tag_logits

BIO = ["O", "B-LOC", "I-LOC"]
pytestmark = pytest.mark.filterwarnings("error")


def round_trip(text, entities, tokenizer, labels=BIO, **options):
    rows = [{"text": text, "entities": entities}]
    windows = encode_entities(rows, tokenizer, labels, **options)
    (found,) = decode_entities(rows, windows, tag_logits(windows, len(labels)), labels)
    return [(each["start"], each["end"], each["label"]) for each in found]


def quoting(start, end, text):
    return [{"start": start, "end": end, "label": "LOC", "text": text}]


@pytest.mark.parametrize(
    ("text", "given", "right"),
    [
        ("我在重庆", (2, 3, "重庆"), (2, 4)),  # An inclusive end.
        ("京在京", (2, 2, "京"), (2, 3)),
        ("😀我在成都吃饭", (4, 6, "成都"), (3, 5)),  # UTF-16 offsets.
        ("😀😀成都", (4, 6, "成都"), (2, 4)),
        ("重庆 和 重庆", (6, 8, "重庆"), (5, 7)),  # Counted from 1.
        ("12点，2点", (-1, -1, "2点"), (4, 6)),
        (["我", "在", "new", "york"], (2, 3, "new york"), (2, 4)),
        (["重庆", "在", "重", "庆"], (3, 5, "重庆"), (2, 4)),
    ],
)
def test_a_span_moves_to_its_text(bert, text, given, right):
    with pytest.warns(UserWarning, match="^[^.]*moved to it: 1, the first in row 0.$") as caught:
        assert round_trip(text, quoting(*given), bert) == [(*right, "LOC")]
    assert caught[0].filename == __file__


@pytest.mark.parametrize("quoted", ["重庆", " 重庆 ", "", None])
def test_a_span_that_holds_its_text_stays(bert, quoted):
    assert round_trip("重庆在重庆", quoting(3, 5, quoted), bert) == [(3, 5, "LOC")]


@pytest.mark.parametrize("text", ["我在重庆", [*"我在重庆"]])
def test_a_text_that_occurs_nowhere_leaves_the_offsets(bert, text):
    with pytest.warns(UserWarning, match="^[^.]*keep their offsets: 1, the first in row 0.$"):
        assert round_trip(text, quoting(2, 4, "上海"), bert) == [(2, 4, "LOC")]


def test_nested_entities_need_the_option(bert):
    spans = [(0, 2, "LOC"), (1, 5, "LOC"), (2, 3, "LOC"), (5, 7, "LOC"), (6, 8, "LOC")]
    with pytest.raises(ValueError, match='overlaps="longest"'):
        round_trip("北京是中国的首都", spans, bert)
    with pytest.warns(UserWarning, match="overlap a longer or an earlier one.*: 3,"):
        found = round_trip("北京是中国的首都", spans, bert, overlaps="longest")
    assert found == [(1, 5, "LOC"), (5, 7, "LOC")]
    with pytest.raises(ValueError, match="overlaps must be"):
        round_trip("猫", [], bert, overlaps="first")


@pytest.mark.parametrize(
    ("text", "tags", "right"),
    [
        ("读MBA", "O B-EDU M-EDU E-EDU", [(1, 4, "EDU")]),
        ("张三在京", "I-PER I-PER O I-LOC", [(0, 2, "PER"), (3, 4, "LOC")]),
        ("京沪广州", "E-LOC E-LOC I-LOC E-LOC", [(0, 1, "LOC"), (1, 2, "LOC"), (2, 4, "LOC")]),
        ("哈尔滨京", "B I E S", [(0, 3, ""), (3, 4, "")]),
        ("哈尔滨京", "B M E S", [(0, 3, ""), (3, 4, "")]),
        ("北京上海", "LOC-B LOC-I LOC-B LOC-I", [(0, 2, "LOC"), (2, 4, "LOC")]),
        ("北京上海", "b-loc i-loc b-loc i-loc", [(0, 2, "loc"), (2, 4, "loc")]),
        ("北京上海", "e-mail e-mail name name", [(0, 2, "e-mail"), (2, 4, "name")]),
        ("北京上海", "S S P P", [(0, 2, "S"), (2, 4, "P")]),
    ],
)
def test_labels_that_are_just_the_files_tags(bert, text, tags, right):
    labels = sorted({"O", *tags.split(), *["B-LOC"] * ("I-PER" in tags)})
    assert round_trip(text, tags.split(), bert, labels) == right


def test_tags_may_be_spelled_otherwise_than_the_labels(bert):
    assert round_trip("在北京", ["o", "LOC_B", "LOC_I"], bert) == [(1, 3, "LOC")]
    labels = ["[PAD]", "O", "LOC-B", "LOC-I"]
    assert round_trip("在北京", ["O", "B-LOC", "I-LOC"], bert, labels) == [(1, 3, "LOC")]


@pytest.mark.parametrize("labels", [["O", "LOC"], ["O", "I-LOC"]])
def test_merged_entities_are_counted(bert, labels):
    spans = [(0, 2, "LOC"), (2, 4, "LOC"), (5, 7, "LOC")]
    with pytest.warns(UserWarning, match="are merged: 1,"):
        assert round_trip("北京上海和重庆", spans, bert, labels) == [(0, 4, "LOC"), (5, 7, "LOC")]


@pytest.mark.parametrize(("text", "right"), [("在王\ue863说", (1, 2)), ("在\u200b王说", (2, 3))])
def test_narrowed_entities_are_counted(bert, text, right):
    with pytest.warns(UserWarning, match="are narrowed: 1,"):
        assert round_trip(text, [(1, 3, "LOC")], bert) == [(*right, "LOC")]


@pytest.mark.parametrize("by_column", [False, True])
def test_a_class_label_inside_spans(bert, by_column):
    span = {"start": Value("int32"), "end": Value("int32"), "label": ClassLabel(names=["X", "LOC"])}
    feature, entry = List(span), [{"start": 1, "end": 3, "label": 1}]
    if by_column:
        feature = {key: List(kind) for key, kind in span.items()}
        entry = {key: [value] for key, value in entry[0].items()}
    features = Features({"text": Value("string"), "entities": feature})
    data = Dataset.from_list([{"text": "在重庆", "entities": entry}], features)
    assert encode_entities(data, bert, BIO)["labels"] == [[-100, 0, 1, 2, -100]]


@pytest.mark.parametrize("text", ["猫", ["猫"]])
def test_one_row_in_place_of_a_list(bert, text):
    row = {"text": text, "entities": [], "question": "猫", "context": "猫"}
    for call in (
        lambda: encode_entities(row, bert, BIO),
        lambda: encode_questions(row, bert, answers=None),
        lambda: decode_entities(row, [], [], BIO),
    ):
        with pytest.raises(TypeError, match=r"not a dict\. For one row, pass a list"):
            call()
    with pytest.raises(TypeError, match="but got a dict"):
        encode_dataset(row, bert)


@pytest.mark.parametrize(
    "span",
    [
        {"start": 1, "end": 3, "text": "重庆", "labels": ["LOC"]},
        {"id": "a", "value": {"start": 1, "end": 3, "text": "重庆", "labels": ["LOC"]}},
        {"id": 7, "start_offset": 1, "end_offset": 3, "label": "LOC"},
        [1, 3, "LOC", "重庆"],
    ],
)
def test_the_exports_of_annotation_tools(bert, span):
    assert round_trip("在重庆", [span], bert) == [(1, 3, "LOC")]


def test_several_labels_on_one_span_overlap(bert):
    with pytest.raises(ValueError, match="overlap"):
        round_trip("在重庆", [{"start": 1, "end": 3, "labels": ["LOC", "ORG"]}], bert)


@pytest.mark.parametrize("kind", [list, Dataset.from_list])
def test_a_row_without_the_key_has_no_entities(bert, kind):
    rows = [{"text": "重庆", "spans": [{"start": 0, "end": 2, "label": "LOC"}]}, {"text": "猫"}]
    with pytest.warns(UserWarning, match="taken to have none: 1, the first in row 1"):
        windows = encode_entities(kind(rows), bert, BIO, entities="spans")
    assert windows["labels"][1] == [-100, 0, -100]
    with pytest.warns(UserWarning, match="taken to have none: 1"):
        assert score_entities(kind(rows), [rows[0]["spans"], []], entities="spans")["f1"] == 1
    for data in (rows[1:], [{"text": "猫", "spans": None}]):
        with pytest.raises(ValueError, match=r"(No row has a value for|no column) 'spans'"):
            encode_entities(kind(data), bert, BIO, entities="spans")


@pytest.mark.parametrize(
    ("text", "given", "right"),
    [
        ("🎉🎉🎉去苏州，苏州很美", [(7, 9), (10, 12)], [4, 7]),
        ("🎉🎉🎉去苏州，苏州很美", [(7, 8), (10, 11)], [4, 7]),
        ("\r\n\r\n\r\n苏州，苏州", [(3, 5), (6, 8)], [6, 9]),
        ("🎉🎉🎉🎉🎉\r\n苏州，苏州", [(11, 13), (14, 16)], [7, 10]),
    ],
)
def test_one_way_of_counting_is_found_for_all_of_a_rows_spans(bert, text, given, right):
    with pytest.warns(UserWarning, match="moved to it: 2,"):
        found = round_trip(text, [(*span, "LOC", "苏州") for span in given], bert)
    assert found == [(start, start + 2, "LOC") for start in right]


@pytest.mark.parametrize("shift", ["UTF-16", "none fits"])
def test_a_text_with_very_many_moved_spans(bert, shift):
    """So many would take hours if each were compared with every occurrence."""
    count = 10_000
    starts = [4 * n + n + 2 if shift == "UTF-16" else 4 * n + 2 for n in range(count)]
    with pytest.warns(UserWarning, match="moved to it: 10,000"):
        found = round_trip("🎉苏州，" * count, [(s, s + 2, "LOC", "苏州") for s in starts], bert)
    assert [start for start, _, _ in found] == [*range(1, 4 * count, 4)]


@pytest.mark.parametrize(
    ("text", "span"), [("トヨタはアメリカで売る", (4, 8)), ("ฉันรักไทยมาก", (6, 9))]
)
def test_each_token_starts_a_word_in_a_script_without_spaces(text, span):
    assert round_trip(text, [(*span, "LOC")], byte_level()) == [(*span, "LOC")]


@pytest.mark.parametrize("odd", ["E-MAIL", "B-CELL"])
def test_a_type_that_looks_like_a_tag_among_plain_names(bert, odd):
    tags, right = [odd, odd, "O", "O"], [(0, 2, odd)]
    assert round_trip("北京上海", tags, bert, ["O", odd, "PHONE"]) == right
    assert round_trip("北京上海", tags, bert, ["O", f"B-{odd}", f"I-{odd}"]) == right


def test_mistakes_are_named(bert):
    with pytest.raises(ValueError, match="as label2id does"):
        encode_entities([], bert, {"O": 0, "B-LOC": 1})
    rows = [
        {
            "question": "在",
            "context": "重庆",
            "answers": {"text": ["重庆"], "answer_start": [start]},
        }
        for start in (0.0, float("inf"))
    ]
    with pytest.raises(ValueError, match="row 1: answer_start must be a whole number, not inf"):
        encode_questions(rows, bert)
