"""The decoders take what a real `Trainer` returns, and refuse rows that it has mixed up."""

import copy

import numpy as np
import pytest
import transformers

from extra_tokenizers import (
    DataCollatorWithExtraFields,
    decode_answers,
    decode_entities,
    encode_entities,
    encode_questions,
)
from tests.support.round_trips import tag_logits

BIO = ["O", "B-LOC", "I-LOC"]
ROWS = [
    {
        "text": text,
        "entities": [(text.index("北京"), text.index("北京") + 2, "LOC")],
        "question": "在",
        "context": text,
        "answers": {"text": ["北京"], "answer_start": [text.index("北京")]},
    }
    for text in ("北京", "我在北京", "他说北京是中国的首都", "喜欢北京的猫")
]
TASKS = ["entities", "answers"]


def encode(task, tokenizer):
    if task == "entities":
        return encode_entities(ROWS, tokenizer, BIO)
    return encode_questions(ROWS, tokenizer, remove_columns="entities")


def decode(task, windows, *given):
    if task == "entities":
        found = decode_entities(ROWS, windows, *given, BIO)
        return [" ".join(each["text"] for each in row) for row in found]
    return [each["text"] for each in decode_answers(ROWS, windows, *given)]


@pytest.fixture
def predict(bert, tmp_path):
    torch = pytest.importorskip("torch", reason="needs the train extra")

    class Finder(torch.nn.Linear):
        """Finds 北京, wherever the padding is."""

        def mark(self, input_ids):
            ids = bert.convert_tokens_to_ids(["北", "京"])
            self.extra = {"hidden_states": (input_ids.float(),) * 2} if self.hidden else {}
            return [9.0 * (input_ids == each) for each in ids]

    class Tagger(Finder):
        def forward(self, input_ids, pinyin_ids, labels=None):
            logits = torch.stack([torch.ones(input_ids.shape), *self.mark(input_ids)], -1)
            return {"loss": logits.sum(), "logits": logits} | self.extra

    class Answerer(Finder):
        def forward(self, input_ids, pinyin_ids, start_positions=None, end_positions=None):
            starts, ends = self.mark(input_ids)
            return {"loss": starts.sum(), "start_logits": starts, "end_logits": ends} | self.extra

    def predict(task, windows, tokenizer, hidden=False, settings=(), **options):
        model = (Tagger if task == "entities" else Answerer)(1, 1)
        model.hidden = hidden
        labels = ["labels"] if task == "entities" else ["start_positions", "end_positions"]
        settings = {"per_device_eval_batch_size": 2, "label_names": labels, **dict(settings)}
        arguments = transformers.TrainingArguments(tmp_path, use_cpu=True, **settings)
        pad = DataCollatorWithExtraFields(tokenizer)

        def collate(rows):
            return {name: each for name, each in pad(rows).items() if name != "attention_mask"}

        trainer = transformers.Trainer(model, arguments, collate, eval_dataset=windows, **options)
        return trainer.predict(windows)

    return predict


def with_side(tokenizer, side):
    tokenizer = copy.copy(tokenizer)
    tokenizer.padding_side = side
    return tokenizer


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("hidden", [False, True])
@pytest.mark.parametrize("joined", [False, True])
def test_every_form_of_result(predict, bert, task, side, hidden, joined):
    tokenizer, in_metrics = with_side(bert, side), []
    windows = encode(task, tokenizer)
    result = predict(
        *(task, windows, tokenizer, hidden, {"eval_do_concat_batches": joined}),
        compute_metrics=lambda given: in_metrics.append(given) or {},
    )
    for given in (result, *in_metrics, result.predictions):
        assert decode(task, windows, given) == ["北京"] * 4


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("joined", [False, True])
def test_argmax_ids_have_no_score(predict, bert, side, joined):
    tokenizer = with_side(bert, side)
    windows = encode("entities", tokenizer)
    result = predict(
        *("entities", windows, tokenizer, False, {"eval_do_concat_batches": joined}),
        preprocess_logits_for_metrics=lambda logits, labels: logits.argmax(-1),
    )
    found = decode_entities(ROWS, windows, result, BIO)
    assert [(each["text"], each["score"]) for (each,) in found] == [("北京", None)] * 4


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("size", [1, 4])
def test_shuffled_rows_are_refused(predict, bert, task, size):
    windows = encode(task, bert)
    settings = {"train_sampling_strategy": "group_by_length", "per_device_eval_batch_size": size}
    result = predict(task, windows, bert, settings=settings)
    # In one batch, only the labels show it.
    for given in (result, result.predictions) if size == 1 else (result,):
        with pytest.raises(ValueError, match="group_by_length"):
            decode(task, windows, given)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("sides", [("left", "right"), ("right", "left")])
def test_a_changed_padding_side_is_refused(predict, bert, task, sides):
    windows = encode(task, with_side(bert, sides[0]))
    with pytest.raises(ValueError, match="padding_side has changed"):
        decode(task, windows, predict(task, windows, with_side(bert, sides[1])))


def test_two_batches_are_not_taken_for_start_and_end_logits(predict, bert):
    windows = encode("answers", bert)
    result = predict("answers", windows, bert, settings={"eval_do_concat_batches": False})
    with pytest.raises(ValueError, match="4 windows, but 2 rows"):
        decode("answers", windows, *result.predictions)


@pytest.mark.parametrize("kept", [[0, 2, 3], [0, 1, 2], [1, 2, 3], [0, 0, 2, 3]])
def test_a_missing_window_is_refused(bert, kept):
    windows = encode_entities(ROWS[2:3], bert, BIO, max_length=6, stride=2).select(kept)
    with pytest.raises(ValueError, match="Row 0 was cut into 4 windows, but only 3"):
        decode_entities(ROWS[2:3], windows, tag_logits(windows, 3), BIO)


def test_integer_logits_are_not_taken_for_ids(bert):
    windows = encode("entities", bert)
    logits = [each.astype(np.int64) for each in tag_logits(windows, 3)]
    for given in (logits, tuple(logits), [each.tolist() for each in logits]):
        assert decode("entities", windows, given) == ["北京"] * 4
