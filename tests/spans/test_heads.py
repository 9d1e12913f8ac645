"""Heads of one's own, and the tags that a CRF needs."""

from types import SimpleNamespace

import numpy as np
import pytest
from transformers import EvalPrediction

from extra_tokenizers import decode_entities, encode_entities, predict_answers, predict_entities
from tests.support.round_trips import tag_logits

BIO = ["O", "B-LOC", "I-LOC"]
TEXTS = ["我在北京的猫", "北京"]


@pytest.fixture
def head(bert):
    """Makes a model that finds 北京, and returns what `form` makes of its logits and tag ids."""
    torch = pytest.importorskip("torch", reason="needs the train extra")

    class Head(torch.nn.Linear):
        config = SimpleNamespace(id2label=dict(enumerate(BIO)))

        def forward(self, input_ids, attention_mask):
            marks = [9.0 * (input_ids == bert.convert_tokens_to_ids(char)) for char in "北京"]
            logits = torch.stack([torch.ones(input_ids.shape), *marks], -1)
            rows = zip(logits.argmax(-1).tolist(), attention_mask.sum(1), strict=True)
            return self.form(logits, [row[:length] for row, length in rows])

    def make(form, has_crf=False):
        model = Head(1, 1)
        model.form = form
        if has_crf:
            model.transitions = torch.nn.Parameter(torch.zeros(3, 3))
        return model

    return make


def found(model, tokenizer, texts=TEXTS):
    return [[each["text"] for each in row] for row in predict_entities(texts, model, tokenizer)]


LOGITS = {
    "dict": lambda logits, ids: {"loss": None, "logits": logits},
    "another key": lambda logits, ids: {"scores": logits},
    "tensor": lambda logits, ids: logits,
    "after a loss": lambda logits, ids: (logits.sum(), logits),
    "list": lambda logits, ids: [logits],
}
IDS = {
    "ragged": lambda logits, ids: ids,
    "ragged in a tuple": lambda logits, ids: (ids,),
    "padded": lambda logits, ids: {"logits": logits.argmax(-1)},
    "after emissions": lambda logits, ids: {"logits": 0 * logits, "tags": ids},
}


@pytest.mark.parametrize("form", [*LOGITS, *IDS])
@pytest.mark.parametrize("count", [1, 2])
def test_any_form_of_output(head, bert, form, count):
    model = head((LOGITS | IDS)[form], has_crf=form in IDS)
    assert found(model, bert, TEXTS[:count]) == [["北京"]] * count


def test_emissions_alone_are_refused_if_there_is_a_crf(head, bert):
    with pytest.raises(ValueError, match="return the decoded tag ids"):
        found(head(LOGITS["dict"], has_crf=True), bert)


def test_ids_without_the_special_tokens_are_refused(head, bert):
    with pytest.raises(ValueError, match="the special ones included"):
        found(head(lambda logits, ids: [row[1:-1] for row in ids]), bert)


def test_answers_from_a_dict(head, bert):
    model = head(lambda logits, _: {"end_logits": logits[..., 2], "start_logits": logits[..., 1]})
    assert predict_answers({"question": "猫", "context": TEXTS[0]}, model, bert)["text"] == "北京"


@pytest.mark.parametrize("form", ["rows", "batches", "beside emissions"])
def test_decoding_a_crfs_ids(bert, form):
    rows = [{"text": text} for text in TEXTS]
    ids = [[0, 0, 0, 1, 2, 0, 0, 0], [0, 1, 2, 0]]
    padded = np.array([ids[0], ids[1] + [0] * 4])
    given = {
        "rows": ids,
        "batches": [ids],
        "beside emissions": EvalPrediction((np.zeros((2, 8, 3)), padded), None),
    }[form]
    decoded = decode_entities(rows, encode_entities(rows, bert, BIO, entities=None), given, BIO)
    assert [each["text"] for (each,) in decoded] == ["北京"] * 2


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(BIO, "B I O B I I"), (["O", "B-LOC", "I-LOC", "E-LOC", "S-LOC"], "S S O B I E")],
)
def test_label_all_tokens(bert, labels, expected):
    rows = [{"text": "playing 在 playing 猫", "entities": [(0, 7, "LOC"), (10, 19, "LOC")]}]
    (window,) = encode_entities(rows, bert, labels, label_all_tokens=True)
    first, *inner, last = window["labels"]
    assert " ".join(labels[tag_id][0] for tag_id in inner) == expected
    assert first == last == -100


def test_label_all_tokens_leaves_no_gap_and_the_same_entities(any_tokenizer):
    rows = [
        {"text": text, "entities": [(1, 8, "LOC")]} for text in (" playing  在 猫 ", "在playing")
    ]
    windows = encode_entities(rows, any_tokenizer, BIO, label_all_tokens=True)
    for window in windows:
        assert [label == -100 for label in window["labels"]] == window["special_tokens_mask"]
    decoded = decode_entities(rows, windows, tag_logits(windows, 3), BIO)
    assert [each["text"] for (each,) in decoded] == ["playing"] * 2


@pytest.mark.parametrize(
    ("labels", "tags", "expected"),
    [
        (["[PAD]", "O", "B-A", "I-A", "X", "[CLS]"], "X B-A I-A [PAD] O [CLS] X", [(1, 3)]),
        (["O", "I-A", "E-A"], "I-A I-A O I-A E-A I-A O", [(0, 2), (3, 5), (5, 6)]),
        (["O", "X"], "O X X O O O O", [(1, 3)]),
    ],
)
@pytest.mark.parametrize("as_ids", [False, True])
def test_the_spans_that_the_tags_spell(bert, labels, tags, expected, as_ids):
    rows = [{"text": "银行行长在重庆"}]
    ids = np.array([[0, *map(labels.index, tags.split()), 0]])
    windows = encode_entities(rows, bert, labels, entities=None)
    (decoded,) = decode_entities(rows, windows, ids if as_ids else np.eye(len(labels))[ids], labels)
    assert [(each["start"], each["end"]) for each in decoded] == expected
