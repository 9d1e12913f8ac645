"""`predict_*` equal encoding, running each window alone, and decoding."""

import copy
import io
import itertools
import sys

import pytest
import transformers
from datasets import Dataset

from extra_tokenizers import (
    ChineseBertConfig,
    decode_answers,
    decode_entities,
    encode_entities,
    encode_questions,
    predict_answers,
    predict_entities,
)
from tests.support import samples
from tests.support.samples import SENTENCES

torch = pytest.importorskip("torch", reason="needs the train extra")
BIO = ["O", "B-LOC", "I-LOC"]
TEXTS = [*SENTENCES, "", "".join(SENTENCES)]
WINDOWS = {"max_length": 24, "stride": 6}


def build(task, tokenizer, **settings):
    has_pinyin = "pinyin_ids" in tokenizer.model_input_names
    sizes = samples.bert_config() | {"vocab_size": 300, "id2label": dict(enumerate(BIO))} | settings
    del sizes["model_type"], sizes["architectures"]
    config = (ChineseBertConfig if has_pinyin else transformers.BertConfig)(**sizes)
    config.num_labels = 2 if task == "QuestionAnswering" else 3
    transformers.set_seed(0)
    return getattr(transformers, f"AutoModelFor{task}").from_config(config).eval()


def one_by_one(model, tokenizer, windows):
    for window in windows:
        names = filter(window.__contains__, tokenizer.model_input_names)
        yield model(**{name: torch.tensor([window[name]]) for name in names})


def roughly(results):
    if isinstance(results, list):
        return [*map(roughly, results)]
    return results | {"score": pytest.approx(results["score"], abs=1e-4)}


@pytest.fixture
def tagger(bert):
    return build("TokenClassification", bert)


@pytest.mark.parametrize("side", ["left", "right"])
def test_entities(any_tokenizer, side):
    tokenizer, rows = copy.copy(any_tokenizer), [{"text": text} for text in TEXTS if text]
    tokenizer.padding_side = side
    model = build("TokenClassification", tokenizer)
    windows = encode_entities(rows, tokenizer, BIO, entities=None, **WINDOWS)
    logits = [each.logits for each in one_by_one(model, tokenizer, windows)]
    expected = decode_entities(rows, windows, logits, BIO)
    assert any(expected)
    assert predict_entities(rows, model, tokenizer, batch_size=3, **WINDOWS) == roughly(expected)
    assert predict_entities("", model, tokenizer) == predict_entities([], model, tokenizer) == []


@pytest.mark.parametrize(
    "options", [{}, {"top_k": 3, "allow_no_answer": True, "max_answer_length": 2}]
)
def test_answers(any_tokenizer, options):
    tokenizer, rows = any_tokenizer, [{"q": "猫", "c": text} for text in TEXTS]
    model, names = build("QuestionAnswering", tokenizer), {"question": "q", "context": "c"}
    windows = encode_questions(rows, tokenizer, answers=None, **names, **WINDOWS)
    logits = zip(*(each[:2] for each in one_by_one(model, tokenizer, windows)), strict=True)
    expected = roughly(decode_answers(rows, windows, *logits, context="c", **options))
    options = options | names | WINDOWS
    assert predict_answers(rows, model, tokenizer, **options) == expected
    assert predict_answers(rows[1], model, tokenizer, **options) == expected[1]


def test_every_form_of_data(bert, tagger):
    texts = TEXTS * 5
    expected = roughly([predict_entities(text, tagger, bert) for text in texts])
    assert predict_entities({"text": texts[1]}, tagger, bert) == expected[1]
    data = Dataset.from_dict({"body": texts, "other": texts})
    forms = data, data.with_format("numpy"), data.to_iterable_dataset(), data["body"], iter(texts)
    for form in (*forms, texts, list(data)):
        assert predict_entities(form, tagger, bert, text="body", batch_size=1) == expected
    assert predict_entities([[*texts[1]]], tagger, bert) == expected[1:2]


def test_your_own_readings_reach_the_model(bert, tagger):
    seen = []
    tagger.register_forward_pre_hook(lambda *given: seen.append(given[2]), with_kwargs=True)
    predict_entities({"text": "银行", "own": "yin2 xing2"}, tagger, bert, pinyin="own")
    assert bert.decode_pinyin(seen[0]["pinyin_ids"]) == [[None, "yin2", "xing2", None]]


def test_the_models_mode_is_eval_and_then_restored(bert, tagger):
    expected, seen = predict_entities(TEXTS, tagger, bert), []
    tagger.train().bert.embeddings.eval()
    modes = [module.training for module in tagger.modules()]
    tagger.register_forward_pre_hook(lambda *_: seen.append(torch.is_grad_enabled()))
    assert predict_entities(TEXTS, tagger, bert) == expected
    with pytest.raises(TypeError, match="text, row 40: expected a string"):
        predict_entities(["猫"] * 40 + [None], tagger, bert, batch_size=1)
    assert [module.training for module in tagger.modules()] == modes
    assert set(seen) == {False}


def test_a_forward_without_keywords_gets_only_its_own_inputs(bert, tagger):
    expected, forward = predict_entities(TEXTS, tagger, bert), tagger.forward
    tagger.forward = lambda input_ids, pinyin_ids, attention_mask: forward(
        input_ids, pinyin_ids, attention_mask
    )
    assert predict_entities(TEXTS, tagger, bert) == expected


def test_the_models_dtype_and_length(bert):
    model = build("TokenClassification", bert, max_position_embeddings=20).to(torch.bfloat16)
    assert predict_entities(TEXTS[-1], model, bert)[-1]["end"] > 40


def test_rows_are_read_a_few_at_a_time_and_batched_by_length(bert, tagger):
    read, seen = [], []
    tagger.register_forward_pre_hook(
        lambda *given: seen.append((len(read), given[2]["attention_mask"].all())), with_kwargs=True
    )
    texts = itertools.islice(itertools.cycle(["猫", "猫" * 9]), 256)
    predict_entities((read.append(text) or text for text in texts), tagger, bert, batch_size=2)
    assert seen[0][0] == 64
    assert all(is_unpadded for _, is_unpadded in seen)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_long_job_shows_a_bar_on_a_terminal(bert, tagger, monkeypatch, is_terminal):
    transformers.logging.enable_progress_bar()
    screen, clock = io.StringIO(), itertools.count()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr("tqdm.std.time", lambda: next(clock))
    predict_entities(TEXTS, tagger, bert, batch_size=1)
    assert ("Predicting" in screen.getvalue()) == is_terminal


def test_what_does_not_fit_is_refused(bert, pieces, tagger):
    row = {"question": "猫", "context": "猫"}
    with pytest.raises(ValueError, match="not a model for extractive question answering"):
        predict_answers(row, tagger, bert)
    with pytest.raises(ValueError, match="not a model for token classification"):
        predict_entities("猫", build("SequenceClassification", bert), bert)
    with pytest.raises(ValueError, match="Row 0 must be a dict with 'question'"):
        predict_answers("猫", tagger, bert)
    with pytest.raises(ValueError, match="top_k"):
        predict_answers(row, tagger, bert, top_k=0)
    with pytest.raises(ValueError, match="batch_size"):
        predict_entities("猫", tagger, bert, batch_size=0)
    with pytest.raises(TypeError, match="no option 'pinyin'"):
        predict_entities("猫", tagger, pieces, pinyin="own")
    with pytest.raises(TypeError, match="but got int"):
        predict_entities(7, tagger, bert)


def test_a_batch_by_column(tagger, bert):
    dataset = Dataset.from_dict({"text": SENTENCES})
    expected = predict_entities(SENTENCES, tagger, bert)
    seen = []
    dataset.map(lambda batch: seen.extend(predict_entities(batch, tagger, bert)), batched=True)
    assert seen == predict_entities(dataset.to_pandas(), tagger, bert) == expected
    for texts in (SENTENCES[:2], ["I do", "ok"], [["我"], ["猫"]]):
        with pytest.raises(ValueError, match=r"several texts.*Dataset\.from_dict"):
            predict_entities({"text": texts}, tagger, bert)
    for row in ({"text": ["我", "在", "北京大学"]}, {"text": ["北京大学"], "id": 1}):
        assert [predict_entities(row, tagger, bert)] == predict_entities([row], tagger, bert)


@pytest.mark.parametrize("kind", ["roberta", "mpnet", "mpt"])
def test_windows_fit_the_models_positions(bert, kind):
    sizes = {"vocab_size": 300, "hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes["max_seq_len" if kind == "mpt" else "max_position_embeddings"] = 16
    config = transformers.AutoConfig.for_model(kind, id2label=dict(enumerate(BIO)), **sizes)
    model = transformers.AutoModelForTokenClassification.from_config(config)
    model.classifier.bias.data[1] = 99
    limit = 512 if kind == "mpt" else 16
    tokenizer = transformers.BertTokenizer(bert.get_vocab(), model_max_length=limit)
    tokenizer.model_input_names = ["input_ids", "attention_mask"]
    assert len(predict_entities("猫" * 99, model, tokenizer)) == 99


def test_data_parallel_and_offloaded_embeddings(tagger, bert, tmp_path):
    accelerate = pytest.importorskip("accelerate")
    expected = roughly(predict_entities(TEXTS, tagger, bert))
    assert predict_entities(TEXTS, torch.nn.DataParallel(tagger), bert) == expected
    device_map = {"bert.embeddings": "disk", "bert.encoder": "cpu", "classifier": "cpu"}
    accelerate.dispatch_model(tagger, device_map, offload_dir=tmp_path)
    assert tagger.device.type == "meta"
    assert predict_entities(TEXTS, tagger, bert) == expected


@pytest.mark.integrations
@pytest.mark.parametrize("method", ["PromptTuningConfig", "PrefixTuningConfig"])
def test_virtual_tokens(bert, method):
    peft = pytest.importorskip("peft")
    tokenizer = transformers.BertTokenizer(bert.get_vocab(), model_max_length=16)
    config = getattr(peft, method)(task_type="TOKEN_CLS", num_virtual_tokens=4)
    base = build("TokenClassification", tokenizer, max_position_embeddings=16)
    model = peft.get_peft_model(base, config).eval()
    rows = [{"text": TEXTS[-1]}]
    windows = encode_entities(rows, tokenizer, BIO, entities=None, max_length=12)
    outputs = zip(one_by_one(model, tokenizer, windows), windows["input_ids"], strict=True)
    logits = [output.logits[0, -len(ids) :] for output, ids in outputs]
    assert predict_entities(rows, model, tokenizer) == roughly(
        decode_entities(rows, windows, logits, BIO)
    )


@pytest.mark.parametrize(("model", "advice"), [("a/b", "from_pretrained"), (object(), "ONNX")])
def test_what_is_no_model(bert, model, advice):
    for predict in (predict_entities, predict_answers):
        with pytest.raises(TypeError, match=f"must be a transformers model.*{advice}"):
            predict("猫", model, bert)
