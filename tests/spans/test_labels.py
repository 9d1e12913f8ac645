"""`predict_labels` gives what the text-classification pipeline gives."""

import copy
import warnings

import numpy as np
import pytest
import transformers
from datasets import Dataset

from extra_tokenizers import (
    ChineseBertConfig,
    ExtraTokenizer,
    TokenOutput,
    predict_entities,
    predict_labels,
)
from extra_tokenizers.runtime.interface import IGNORE_PADDING
from tests.support import samples
from tests.support.samples import SENTENCES

torch = pytest.importorskip("torch", reason="needs the train extra")
PAIRS = list(zip(SENTENCES, reversed(SENTENCES), strict=True))
PAIR_ROWS = [{"text": first, "text_pair": second} for first, second in PAIRS]
LONG = "".join(SENTENCES)


def build(model_type, task="SequenceClassification", **settings):
    sizes = samples.bert_config() | {"vocab_size": 300, "num_labels": 3, "pad_token_id": 0}
    del sizes["model_type"], sizes["architectures"]
    if model_type == "xlnet":
        sizes["d_head"] = 8
    if model_type == "modernbert":  # One layer with global attention, and one with local.
        sizes["num_hidden_layers"] = 2
    config = transformers.AutoConfig.for_model(model_type, **sizes | settings)
    transformers.set_seed(0)
    return getattr(transformers, f"AutoModelFor{task}").from_config(config).eval()


def by_pipeline(data, model, tokenizer, **options):
    classify = transformers.pipeline(
        "text-classification", model, tokenizer=tokenizer, device="cpu"
    )
    return roughly(classify(data, **options))


def roughly(results):
    if isinstance(results, list):
        return [*map(roughly, results)]
    return results | {"score": pytest.approx(results["score"], abs=1e-5)}


@pytest.fixture(scope="module")
def classifier():
    return build(ChineseBertConfig.model_type)


@pytest.fixture(scope="module")
def stock(bert):
    names = ["input_ids", "attention_mask"]
    return transformers.BertTokenizer(bert.get_vocab(), model_input_names=names)


@pytest.mark.parametrize("options", [{}, {"top_k": 1}, {"top_k": 2}, {"top_k": 9}, {"top_k": None}])
@pytest.mark.parametrize(
    ("problem_type", "num_labels"),
    [
        (None, 1),
        (None, 3),
        ("single_label_classification", 3),
        ("multi_label_classification", 3),
        ("regression", 1),
        ("regression", 3),
    ],
)
def test_scores_equal_the_pipelines(bert, problem_type, num_labels, options):
    model = build("chinesebert", problem_type=problem_type, num_labels=num_labels)
    expected = by_pipeline(SENTENCES, model, bert, **options)
    assert predict_labels(SENTENCES, model, bert, batch_size=3, **options) == expected


@pytest.mark.parametrize("data", [SENTENCES, PAIR_ROWS], ids=["texts", "pairs"])
def test_each_kind_of_tokenizer_equals_the_pipeline(any_tokenizer, data):
    model = build("chinesebert" if "pinyin_ids" in any_tokenizer.model_input_names else "bert")
    assert predict_labels(data, model, any_tokenizer) == by_pipeline(data, model, any_tokenizer)


def test_a_tokenizer_that_normalizes_equals_the_pipeline(dalle):
    model = build("bert", vocab_size=len(dalle))
    expected = by_pipeline(samples.CAPTIONS, model, dalle)
    assert predict_labels(samples.CAPTIONS, model, dalle) == expected


@pytest.mark.parametrize(
    ("model_type", "settings"),
    [
        *((model_type, {}) for model_type in sorted(IGNORE_PADDING - {"chinesebert"})),
        ("deberta-v2", {"conv_kernel_size": 3}),
        ("convbert", {}),
        ("fnet", {}),
        ("xlnet", {}),
        ("gpt2", {"pad_token_id": None}),
        ("gpt2", {"pad_token_id": 7}),
    ],
)
def test_a_label_does_not_depend_on_the_batch(stock, model_type, settings):
    model = build(model_type, **settings)
    texts = SENTENCES * 2
    expected = by_pipeline(texts, model, stock, top_k=None)
    assert predict_labels(texts, model, stock, top_k=None) == expected


@pytest.mark.parametrize("model_type", ["convbert", "fnet"])
def test_an_entity_does_not_depend_on_the_batch(stock, model_type):
    model = build(model_type, "TokenClassification")
    model.config.id2label = dict(enumerate(["O", "B-LOC", "I-LOC"]))
    alone = [predict_entities(text, model, stock) for text in SENTENCES]
    assert predict_entities(SENTENCES, model, stock) == roughly(alone)


@pytest.mark.parametrize("row", [SENTENCES[0], {"text": SENTENCES[0]}, PAIR_ROWS[0], ""])
def test_one_row_gives_one_label(bert, classifier, row):
    assert [predict_labels(row, classifier, bert)] == by_pipeline([row], classifier, bert)


def test_no_rows_give_no_labels(bert, classifier):
    assert predict_labels([], classifier, bert) == []


FORMS = {
    "rows": list,
    "dataset": lambda data: data,
    "numpy format": lambda data: data.with_format("numpy"),
    "stream": Dataset.to_iterable_dataset,
    "pandas": Dataset.to_pandas,
    "tuples": lambda data: iter(PAIRS),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("columns", [{}, {"text": "premise", "text_pair": "hypothesis"}])
def test_pairs_in_each_form(bert, classifier, form, columns):
    data = FORMS[form](Dataset.from_list(PAIR_ROWS).rename_columns(columns))
    expected = by_pipeline(PAIR_ROWS, classifier, bert)
    assert predict_labels(data, classifier, bert, **columns) == expected


def test_the_batch_that_map_passes(bert, classifier):
    labelled = Dataset.from_list(PAIR_ROWS).map(
        lambda batch: {"best": predict_labels(batch, classifier, bert)}, batched=True
    )
    assert list(labelled["best"]) == by_pipeline(PAIR_ROWS, classifier, bert)


def test_pairs_among_single_texts(stock):
    model = build("bert")
    rows = [{"text": "猫", "text_pair": second} for second in ("银行", None, "", "猫", "重庆")]
    rows.append({"text": "银行"})
    assert predict_labels(rows, model, stock) == by_pipeline(rows, model, stock)


@pytest.mark.parametrize("is_returned", [False, True])
@pytest.mark.parametrize("is_ours", [False, True])
def test_token_types_follow_the_option(bert, stock, is_ours, is_returned):
    tokenizer = bert if is_ours else stock
    model = build("chinesebert" if is_ours else "bert")
    options = {"return_token_type_ids": is_returned}
    expected = by_pipeline(PAIR_ROWS, model, tokenizer, **options)
    assert predict_labels(PAIR_ROWS, model, tokenizer, **options) == expected


def test_lists_of_words(bert, classifier):
    texts = ["银行", "我在重庆"]
    expected = by_pipeline(texts, classifier, bert)
    assert predict_labels([list(text) for text in texts], classifier, bert) == expected


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("row", "truncation"),
    [
        ({"text": LONG}, True),
        ({"text": LONG, "text_pair": LONG[3:]}, True),
        ({"text": LONG[:9], "text_pair": LONG}, "only_second"),
    ],
)
@pytest.mark.parametrize("is_ours", [True, False])
def test_a_long_text_is_cut_as_in_the_pipeline(bert, stock, is_ours, row, truncation, side):
    tokenizer = copy.copy(bert if is_ours else stock)
    tokenizer.truncation_side = side
    model = build("chinesebert" if is_ours else "bert", max_position_embeddings=16)
    expected = by_pipeline([row], model, tokenizer, truncation=truncation, max_length=16)
    with pytest.warns(UserWarning, match="more than 16 tokens"):
        assert predict_labels([row], model, tokenizer, truncation=truncation) == expected


def test_all_long_texts_share_one_warning(bert, classifier):
    with pytest.warns(UserWarning, match="cut to that: 40, the first in row 1") as caught:
        predict_labels(["猫", LONG] * 40, classifier, bert, max_length=8, batch_size=1)
    assert [warning.filename for warning in caught] == [__file__]


def test_a_model_with_more_than_512_positions_gets_the_whole_text(stock):
    model = build("bert", max_position_embeddings=600)
    texts = ["猫" * 598]
    expected = by_pipeline(texts, model, stock)
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert predict_labels(texts, model, stock) == expected


def test_your_own_readings_equal_the_pipelines(bert, classifier):
    expected = by_pipeline("银行", classifier, bert, pinyin="yin2 xing2")
    rows = [{"text": "银行", "own": "yin2 xing2"}]
    assert predict_labels(rows, classifier, bert, pinyin="own") == expected


class WithOutputs(ExtraTokenizer, transformers.BertTokenizer):
    def extra_outputs(self):
        vectors = np.arange(2 * len(self)).reshape(-1, 2) / 64
        return [
            TokenOutput("pos_ids"),
            TokenOutput("vectors", by_id=vectors, dtype="float32", padding=[0.5, 0.5]),
        ]


class UsesOutputs(transformers.BertForSequenceClassification):
    def forward(self, input_ids, attention_mask, token_type_ids, pos_ids, vectors):
        outputs = super().forward(input_ids, attention_mask, token_type_ids)
        features = torch.cat([vectors, pos_ids[..., None]], dim=-1)
        outputs.logits += (features * attention_mask[..., None]).sum(dim=1).sin()
        return outputs


@pytest.mark.filterwarnings("ignore:Texts that have more")
@pytest.mark.parametrize("max_length", [6, 64])
def test_your_own_outputs_equal_the_pipelines(bert, max_length):
    tokenizer = WithOutputs(vocab=bert.get_vocab())
    model = UsesOutputs(build("bert").config).eval()
    rows = [
        {"text": "我在重庆", "text_pair": "银行", "pos_ids": [1, 2, 3, 3], "pos_ids_pair": [4, 4]},
        {"text": "猫", "text_pair": "猫", "pos_ids": [5], "pos_ids_pair": [6]},
        {"text": "银行", "text_pair": None, "pos_ids": [7, 8], "pos_ids_pair": None},
    ]
    options = {"top_k": None, "truncation": True, "max_length": max_length}
    expected = by_pipeline(rows, model, tokenizer, **options)
    columns = {"pos_ids": "pos_ids", "pos_ids_pair": "pos_ids_pair"}
    assert predict_labels(rows, model, tokenizer, **options, **columns) == expected


def test_a_column_that_the_model_would_never_get_is_refused(bert):
    model = build("bert")
    model.forward = lambda input_ids, attention_mask, vectors: None
    row = {"text": "猫", "tags": [1]}
    with pytest.raises(TypeError, match="pos_ids= would have no effect"):
        predict_labels(row, model, WithOutputs(vocab=bert.get_vocab()), pos_ids="tags")


@pytest.mark.parametrize(
    ("data", "options", "error", "message"),
    [
        ([["猫", "银行"]], {}, ValueError, "a pair of texts or a text of two words"),
        (["猫"] * 40 + [None], {"batch_size": 1}, TypeError, "text, row 40: expected a string"),
        (["猫", ("猫", 3)], {}, TypeError, "text_pair, row 1: expected a string"),
        ({"text": "猫"}, {"text_pair": "other"}, ValueError, "must be a dict with 'other'"),
        ({"text": SENTENCES}, {}, ValueError, "several texts"),
        (LONG, {"max_length": 8, "truncation": False}, ValueError, "more than max_length=8"),
        ({"text": "猫", "own": "mao1"}, {"pinyin_pair": "own"}, ValueError, "no second texts"),
        ("猫", {"top_k": 0}, ValueError, "top_k"),
        ("猫", {"max_length": 0}, ValueError, "max_length"),
        ("猫", {"batch_size": 0}, ValueError, "batch_size"),
        ("猫", {"top": 1}, TypeError, "no option 'top'"),
    ],
)
def test_bad_input_is_refused(bert, classifier, data, options, error, message):
    with pytest.raises(error, match=message):
        predict_labels(data, classifier, bert, **options)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (("who is it", "it is me"), "one pair or two texts"),
        ([("who is it", "it is me", "yes")], "Row 0 is a tuple of 3"),
        ([["a", "b", "c"], ["who is it", "it is me"]], "Row 1: A list of two"),
    ],
)
def test_what_may_be_meant_as_a_pair_is_refused(bert, classifier, data, message):
    with pytest.raises(ValueError, match=message):
        predict_labels(data, classifier, bert)


def test_second_texts_in_place_of_a_columns_name_are_refused(bert, classifier):
    with pytest.raises(TypeError, match="text_pair names a column"):
        predict_labels(["a"], classifier, bert, text_pair=["b"])


def test_a_text_without_tokens_is_refused(stock):
    with pytest.raises(ValueError, match="row 1: the text has no tokens"):
        predict_labels(["猫", ""], build("bert"), stock, add_special_tokens=False)


@pytest.mark.parametrize("model_type", ["bert", "roberta"])
@pytest.mark.parametrize("task", ["TokenClassification", "QuestionAnswering", "MultipleChoice"])
def test_a_model_for_another_task_is_refused(stock, model_type, task):
    model = build(model_type, task, num_labels=2)
    with pytest.raises(ValueError, match="not a model for sequence classification"):
        predict_labels(["", ""], model, stock)
