import copy
import warnings

import numpy as np
import pytest
from datasets import ClassLabel, Dataset, DatasetDict, List
from hypothesis import given, settings, strategies as st
from transformers import PreTrainedTokenizerFast

from extra_tokenizers import DataCollatorWithExtraFields, decode_entities, encode_entities
from tests.support import samples
from tests.support.round_trips import tag_logits

BIO = ["O", "B-LOC", "I-LOC", "B-ORG", "I-ORG"]
BIOES = ["O", *(f"{place}-{kind}" for kind in ("LOC", "ORG") for place in "BIES")]
pytestmark = pytest.mark.filterwarnings("error")


def row(text, *spans):
    keys = ("start", "end", "label")
    return {"text": text, "entities": [dict(zip(keys, span, strict=True)) for span in spans]}


def spans_of(decoded):
    return [[(e["start"], e["end"], e["label"]) for e in each] for each in decoded]


def round_trip(rows, tokenizer, labels=BIO, **options):
    windows = encode_entities(rows, tokenizer, labels, **options)
    return decode_entities(rows, windows, tag_logits(windows, len(labels)), labels)


def tags(windows, labels=BIO):
    return [" ".join("_" if i < 0 else labels[i] for i in each) for each in windows["labels"]]


def test_digits_merge_and_spaces_vanish(bert):
    rows = [row("112 在重庆 playing", (5, 7, "LOC"), (8, 15, "ORG"))]
    windows = encode_entities(rows, bert, BIO)
    assert tags(windows) == ["_ O _ O B-LOC I-LOC B-ORG _ _"]
    assert windows["pinyin_ids"] == [bert(rows[0]["text"])["pinyin_ids"]]
    assert round_trip(rows, bert)[0][0] == {
        **{"start": 5, "end": 7, "label": "LOC", "text": "重庆"},
        "score": pytest.approx(1, abs=1e-3),
    }


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (BIO, "B-ORG I-ORG I-ORG B-LOC"),
        (BIOES, "B-ORG I-ORG E-ORG S-LOC"),
        (["O", "B_ORG", "M_ORG", "E_ORG", "S_LOC"], "B_ORG M_ORG E_ORG S_LOC"),
        (["O", "B-ORG", "I-ORG", "L-ORG", "U-LOC"], "B-ORG I-ORG L-ORG U-LOC"),
        (["LOC", "ORG", "O"], "ORG ORG ORG LOC"),
    ],
)
@pytest.mark.parametrize(
    "entry",
    [
        row("", (3, 4, "LOC"), (0, 3, "ORG"))["entities"],
        {"start": [0, 3], "end": [3, 4], "label": ["ORG", "LOC"]},
        [(0, 3, "ORG"), (3, 4, "LOC")],
        ["B-ORG", "I-ORG", "I-ORG", "B-LOC"],
        ["B-ORG", "I-ORG", "E-ORG", "S-LOC"],
    ],
)
def test_the_labels_decide_the_scheme(bert, entry, labels, expected):
    rows = [{"text": "银行长京", "entities": entry}]
    id2label = {str(index): name for index, name in reversed([*enumerate(labels)])}
    assert tags(encode_entities(rows, bert, id2label), labels) == [f"_ {expected} _"]
    assert spans_of(round_trip(rows, bert, labels)) == [[(0, 3, "ORG"), (3, 4, "LOC")]]


def test_integer_tags_follow_the_columns_own_names(bert):
    data = Dataset.from_dict({"text": ["重庆"], "entities": [[1, 2]]})
    assert tags(encode_entities(data, bert, BIO)) == ["_ B-LOC I-LOC _"]
    data = data.cast_column("entities", List(ClassLabel(names=["O", "B-ORG", "I-ORG"])))
    assert tags(encode_entities(data, bert, BIO)) == ["_ B-ORG I-ORG _"]


def test_words_have_a_tag_each(any_tokenizer):
    words = ["ok", "", "重庆", "银行", "a.1", "playing", "猫"]
    rows = [{"text": words, "entities": ["O", "O", "B-ORG", "I-ORG", "B-LOC", "I-LOC", "O"]}]
    for options in ({}, {"max_length": 4, "stride": 1}):
        (found,) = round_trip(rows, any_tokenizer, BIOES, **options)
        assert [(e["start"], e["end"], e["text"]) for e in found] == [
            (2, 4, "重庆银行"),
            (4, 6, "a.1 playing"),
        ]


def test_han_and_punctuation_start_words_inside_a_clause(pieces):
    windows = encode_entities([row("银行在重庆，ab.", (3, 5, "LOC"), (6, 8, "ORG"))], pieces, BIO)
    tokens = pieces.convert_ids_to_tokens(windows["input_ids"][0])
    assert tokens == ["<s>", "▁", "银行", "在", "重庆", "，", "a", "b", ".", "</s>"]
    assert tags(windows) == ["_ _ O O B-LOC O B-ORG _ O _"]


def test_a_stripped_accent_stays_in_its_span(bert):
    assert round_trip([row("cafe\u0301猫", (0, 5, "LOC"))], bert)[0][0]["text"] == "cafe\u0301"


UNITS = st.sampled_from(["猫", "我", "都", "，", " ok ", " playing ", " 112 ", "\u3000好", "\n"])


@settings(max_examples=40)
@given(
    st.lists(
        st.lists(
            st.tuples(st.lists(UNITS, max_size=6), st.sampled_from([None, "LOC", "ORG"])),
            max_size=5,
        ),
        max_size=3,
    ),
    st.sampled_from([BIO, BIOES]),
    st.integers(0, 4),
    st.integers(1, 6),
)
def test_any_spans_come_back_once_and_whole(any_tokenizer, texts, labels, stride, step):
    rows, expected = [], []
    for parts in texts:
        text, spans = "", []
        for units, label in parts:
            part = "".join(units)
            text += part
            if label and part.strip() and "\n\n" not in part:  # No entity has an empty line.
                start = len(text) - len(part.lstrip())
                spans.append((start, start + len(part.strip()), label))
        rows, expected = [*rows, row(text, *spans)], [*expected, spans]
    found = round_trip(rows, any_tokenizer, labels, max_length=2 + stride + step, stride=stride)
    assert spans_of(found) == expected


def test_windows_are_the_calls(any_tokenizer):
    texts, options = [*samples.SENTENCES, ""], {"max_length": 8, "stride": 2}
    rows = [{"text": text} for text in texts]
    windows = encode_entities(rows, any_tokenizer, BIO, entities=None, **options).to_dict()
    expected = any_tokenizer(texts, truncation=True, return_overflowing_tokens=True, **options)
    assert {name: windows[name] for name in expected} == expected.data
    assert "labels" not in windows


def test_a_token_follows_the_window_with_most_context(bert):
    rows = [{"text": "北京是中国的"}]
    windows = encode_entities(rows, bert, BIO, entities=None, max_length=6, stride=2)
    logits = np.eye(5)[[[2] * 6, [4] * 6]]
    for order in ([0, 1], [1, 0]):
        found = decode_entities(rows, windows.select(order), logits[order], BIO)
        assert spans_of(found) == [[(0, 3, "LOC"), (3, 6, "ORG")]]


@pytest.mark.parametrize("options", [{}, {"num_proc": 2, "batch_size": 1}])
def test_one_warning_counts_what_is_widened_or_lost(bert, options):
    rows = [row("猫"), row("在playing", (1, 3, "LOC"), (3, 5, "ORG")), row("abc", (1, 2, "LOC"))]
    data = DatasetDict(train=Dataset.from_list(rows), dev=Dataset.from_list(rows[2:]))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        windows = encode_entities(data, bert, BIO, **options)
    (message,) = [str(each.message) for each in caught if each.category is UserWarning]
    assert "widened to it: 3, the first in row 1 of train." in message
    assert "left out: 1, the first in row 1 of train." in message
    assert tags(windows["train"]) == ["_ O _", "_ O B-LOC _ _", "_ B-LOC _"]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ([(1, 3, "LOC")], "the span 1 to 3 is empty, or outside a text of 2"),
        ([(-1, 1, "LOC")], "the span -1 to 1"),
        ([(1, 1, "LOC")], "the span 1 to 1 is empty"),
        ([(0, 1, "PER")], "the label 'PER' is none of"),
        (["O", "B-PER"], "the label 'PER' is none of"),
        ([(0, 2, "LOC"), (1, 2, "ORG")], "the spans .* overlap"),
        (["O"], "there are 1 tags, but the text's length is 2"),
        ([0, 9], "the tag 9 is no name"),
        (["O", None], "the tag None"),
        ([{"start": 0, "end": 1}], "expected a span like"),
        (7, "expected a list of spans or of tags"),
        ([(0, 2, "ORG")], "labels lacks the tag 'I-ORG'"),
    ],
)
def test_a_bad_entry_names_its_row(bert, entry, cause):
    rows = [row("猫")] * 1001 + [{"text": "重庆", "entities": entry}]
    with pytest.raises(ValueError, match=f"entities, row 1001: {cause}"):
        encode_entities(rows, bert, BIO[:-1])


def test_bad_arguments(any_tokenizer):
    rows = [row("重庆")]
    for options, error, message in (
        ({"text": "body"}, ValueError, "Row 0 must be a dict with 'body'"),
        ({"max_length": 8, "stride": 8}, ValueError, "stride=8 must be from 0 to less"),
        ({"truncation": True}, TypeError, "always cut into windows"),
        ({"max_lenght": 8}, TypeError, "max_lenght"),
    ):
        with pytest.raises(error, match=message):
            encode_entities(rows, any_tokenizer, BIO, **options)
    with pytest.raises(ValueError, match="with 'O' among them"):
        encode_entities(rows, any_tokenizer, {0: "LABEL_0", 1: "LABEL_1"})
    with pytest.raises(TypeError, match="text, row 1: expected a string, but found None"):
        encode_entities([*rows, row(None)], any_tokenizer, BIO)


def test_normalized_offsets_are_refused(dalle):
    with pytest.raises(ValueError, match="as lists of words"):
        encode_entities([row("A Fox")], dalle, BIO)
    rows = [{"text": ["A", "Fox"], "entities": ["O", "B-LOC"]}]
    for data in (rows, Dataset.from_list(rows)):
        assert spans_of(round_trip(data, dalle)) == [[(1, 2, "LOC")]]


def test_a_character_that_bpe_skips_is_refused(dalle):
    raw = copy.copy(dalle)
    raw.normalize_text = False
    generic = PreTrainedTokenizerFast(tokenizer_object=dalle.backend_tokenizer)
    for tokenizer in (raw, generic):
        assert round_trip([row("in paris", (3, 8, "LOC"))], tokenizer)[0][0]["text"] == "paris"
        with pytest.raises(ValueError, match=r"text, row 1: .* no token for 'P'"):
            encode_entities([row("in"), row("in Paris", (3, 8, "LOC"))], tokenizer, BIO)


@pytest.mark.parametrize("form", ["list", "dataset", "numpy", "stream", "unknown stream"])
def test_every_kind_of_data_gives_the_same_batch(bert, form):
    rows = [
        row("银行行长在重庆", (5, 7, "LOC")) | {"id": 7, "own": None},
        row("猫") | {"id": 8, "own": "miao1"},
    ]
    data = Dataset.from_list(rows)
    stream = data.to_iterable_dataset()
    forms = {"list": rows, "dataset": data, "numpy": data.with_format("numpy"), "stream": stream}
    data = forms.get(form, stream.map(dict))
    windows = encode_entities(data, bert, BIO, max_length=7, stride=1, packed=True, pinyin="own")
    batch = DataCollatorWithExtraFields(bert, return_tensors="np", pad_to_multiple_of=8)([*windows])
    assert batch["id"].tolist() == [7, 7, 8]
    assert batch["overflow_to_sample_mapping"].tolist() == [0, 0, 1]
    assert bert.decode_pinyin(batch["pinyin_ids"][1:, 1:3]) == [["zai4", "chong2"], ["miao1", None]]
    found = decode_entities(data, windows, np.eye(5)[batch["labels"].clip(0)], BIO)
    assert spans_of(found) == [[(5, 7, "LOC")], []]


def test_a_stream_warns_once(bert):
    stream = Dataset.from_list([row("abc", (1, 2, "LOC"))] * 3).to_iterable_dataset()
    with pytest.warns(UserWarning, match="widened to it: 1 so far") as caught:
        assert len([*encode_entities(stream, bert, BIO, batch_size=1)]) == 3
    assert len(caught) == 1


def test_left_padded_logits_as_trainer_joins_them(pads_left):
    rows = [row("重庆", (0, 2, "LOC")), row("我在重庆", (2, 4, "LOC"))]
    windows = encode_entities(rows, pads_left, BIO)
    batch = DataCollatorWithExtraFields(pads_left, return_tensors="np")([*windows])
    logits = np.pad(
        np.eye(5)[batch["labels"].clip(0)], [(0, 0), (0, 3), (0, 0)], constant_values=-100
    )
    assert spans_of(decode_entities(rows, windows, logits, BIO)) == [
        [(0, 2, "LOC")],
        [(2, 4, "LOC")],
    ]


def test_logits_or_data_that_do_not_fit_are_refused(bert):
    rows = [row("我在重庆"), row("猫")]
    windows, logits = encode_entities(rows, bert, BIO), np.zeros((2, 6, 5))
    for data, wrong, message in (
        (rows, logits[:1], "2 windows, but 1 rows"),
        (rows, logits[:, :5], r"Window 0 needs logits of the shape \[6, 5\]"),
        (rows, logits[..., :4], "Window 0 needs"),
        (rows, logits[..., 0], "Window 0 needs"),
        (rows, logits.argmax(-1) + 5, "ids must be from 0 to 4"),
        (rows, logits * np.nan, "NaN"),
        (rows[:1], logits, "data has 1 rows"),
        (rows[::-1], logits, "Row 0 has a text of length 1"),
    ):
        with pytest.raises(ValueError, match=message):
            decode_entities(data, windows, wrong, BIO)
