"""The ordinary call equals the stock tokenizer's, whichever path answers it."""

import copy
import pickle
from unittest import mock

import pytest
from hypothesis import given, strategies as st
from tokenizers import Tokenizer, models, normalizers, processors
from transformers import BatchEncoding, PreTrainedTokenizerFast

from extra_tokenizers import ChineseBertTokenizer
from extra_tokenizers.encoding import engine, plan
from extra_tokenizers.utils import caching
from tests.support.oracle import TENSORS, check_call, encodings_of, expected, observe
from tests.support.process import needs_torch
from tests.support.samples import SENTENCES
from tests.support.strategies import ADDED, ANY_TEXT, CAPTION, CHINESE, SIDES, TRUNCATION, examples

SWITCH = st.none() | st.booleans()
OPTIONS = st.fixed_dictionaries(
    {},
    optional={
        "add_special_tokens": st.booleans(),
        "split_special_tokens": st.booleans(),
        "padding": st.sampled_from([False, True, "longest", "max_length"]),
        "max_length": st.integers(1, 24),
        "padding_side": SIDES,
        "pad_to_multiple_of": st.sampled_from([None, 1, 4]),
        "return_tensors": st.sampled_from(TENSORS),
        "return_token_type_ids": SWITCH,
        "return_attention_mask": SWITCH,
        "return_special_tokens_mask": st.booleans(),
        "return_offsets_mapping": st.booleans(),
        "return_length": st.booleans(),
    },
)
PATHS = {"plain Python": 10**6, "NumPy": 0}


@pytest.mark.filterwarnings("ignore:`max_length` is ignored")
@pytest.mark.parametrize("path", PATHS)
@given(
    data=st.data(),
    split=st.booleans(),
    single=st.booleans(),
    truncation=TRUNCATION,
    truncation_side=SIDES,
    added=st.lists(ADDED, max_size=2, unique_by=str),
    options=OPTIONS,
)
@pytest.mark.filterwarnings("ignore:The normalizer runs first")
def test_any_texts_under_any_options(
    kind, tokenizer, path, data, split, single, truncation, truncation_side, added, options
):
    text = (CHINESE if kind == "chinesebert" else CAPTION) | ANY_TEXT
    rows = data.draw(examples(text, split))
    if added:
        tokenizer = copy.deepcopy(tokenizer)
        tokenizer.add_tokens(added)
    tokenizer, options = copy.copy(tokenizer), options | truncation | {"is_split_into_words": split}
    tokenizer.truncation_side = truncation_side
    rows = rows[:1] if path == "plain Python" and not single else rows  # It takes one example.
    with mock.patch.object(plan, "SHORT", PATHS[path]):
        for texts in rows if single else [[*map(list, zip(*rows, strict=True))]]:
            check_call(tokenizer, *texts, **options)


@given(st.lists(CAPTION | ANY_TEXT, min_size=1, max_size=4), st.sampled_from([*PATHS.values()]))
def test_captions_that_are_not_normalized(dalle, texts, short):
    tokenizer = copy.copy(dalle)
    tokenizer.normalize_text = False
    texts += [f" {text}" for text in texts]
    with mock.patch.object(plan, "SHORT", short):
        for each in (texts, *texts):
            check_call(tokenizer, each)


def test_blocks_and_a_full_word_cache_change_nothing(tokenizer, texts, monkeypatch):
    texts = [f"{text} w{number} [MASK]"[: 99 - number] for number in range(99) for text in texts]
    monkeypatch.setattr(engine, "_BLOCK_CHARS", 500)
    monkeypatch.setattr(caching, "_CACHED_CHARS", 50)
    tokenizer = copy.deepcopy(tokenizer)
    check_call(tokenizer, texts)


def test_ordinary_text_does_not_reach_the_stock_code(tokenizer, texts, monkeypatch):
    monkeypatch.setattr(PreTrainedTokenizerFast, "_encode_plus", None)
    options = {"padding": True, "truncation": True, "max_length": 7, "return_tensors": "np"}
    for batch in (texts[:1], texts * 50):
        assert len(tokenizer(batch)["input_ids"]) == len(batch)
        assert tokenizer(batch, batch, **options)["input_ids"].shape == (len(batch), 7)
        assert len(tokenizer.encode_columns(batch)) == len(batch)


@pytest.fixture
def backend_texts(monkeypatch):
    """Records every text that any backend is given to encode."""
    texts, encode, encode_batch = [], Tokenizer.encode, Tokenizer.encode_batch

    def record_one(backend, text, *arguments, **options):
        texts.append(text)
        return encode(backend, text, *arguments, **options)

    def record_batch(backend, batch, **options):
        texts.extend(batch)
        return encode_batch(backend, batch, **options)

    monkeypatch.setattr(Tokenizer, "encode", record_one)
    monkeypatch.setattr(Tokenizer, "encode_batch", record_batch)
    return texts


def test_positions_do_not_reach_the_backend(bert, backend_texts):
    options = {"truncation": True, "max_length": 6, "stride": 1, "return_overflowing_tokens": True}
    words = [["银", "行 playing", "在重庆"]] * 2
    encoded = bert(words, is_split_into_words=True, return_offsets_mapping=True, **options)
    assert encoded.word_ids(0) == [None, 0, 1, 1, 1, None]
    assert encoded.sequence_ids(-1) == [None, 0, 0, 0, 0, None]
    assert encoded["offset_mapping"][1] == [(0, 0), (6, 9), (0, 1), (1, 2), (2, 3), (0, 0)]
    assert bert("银行 playing", "猫").word_ids() == [None, 0, 1, 2, 2, None, 0, None]
    assert bert("银行 playing", "猫").sequence_ids() == [None, 0, 0, 0, 0, None, 1, None]
    assert {*backend_texts} <= {"a"}  # The layout of the special tokens is read off this text.


@pytest.mark.parametrize("odd", ["한", "[SEP]", "\u0903"])
def test_only_the_odd_word_of_a_long_text_goes_to_the_backend(bert, backend_texts, odd):
    text = "我喜欢猫" * 500 + odd + "银行" * 500
    bert(text, truncation=True)
    assert {*backend_texts} - {"a"} == {f"猫{odd}银"}
    check_call(bert, text, return_offsets_mapping=True, verbose=False)


def test_chinese_words_that_are_added_do_not_go_to_the_backend(bert, backend_texts):
    tokenizer = copy.deepcopy(bert)
    tokenizer.add_tokens(["喜欢", "银行", "银行行长", "我们"])
    tokenizer(SENTENCES * 9)
    assert {*backend_texts} <= {"a"}
    check_call(tokenizer, SENTENCES * 9, return_offsets_mapping=True)


def swap_two_tokens(tokenizer):
    vocab = tokenizer.backend_tokenizer.get_vocab(False)
    vocab["我"], vocab["猫"] = vocab["猫"], vocab["我"]
    tokenizer.backend_tokenizer.model = models.WordPiece(vocab, unk_token="[UNK]")


CHANGES = {
    "add_tokens": lambda t: t.add_tokens(["喜欢"]),
    "many added tokens": lambda t: t.add_tokens(["喜欢", *(f"t{i}" for i in range(300))]),
    "the backend's add_tokens": lambda t: t.backend_tokenizer.add_tokens(["a"]),
    "a normalizer's setting": lambda t: setattr(t.backend_tokenizer.normalizer, "lowercase", False),
    "a model's setting": lambda t: setattr(t._tokenizer.model, "max_input_chars_per_word", 2),
    "another model of the same size": swap_two_tokens,
    "another normalizer": lambda t: setattr(t._tokenizer, "normalizer", normalizers.NFD()),
    "another template": lambda t: setattr(
        t._tokenizer, "post_processor", processors.BertProcessing(("[MASK]", 103), ("[UNK]", 100))
    ),
    "model_input_names": lambda t: t.model_input_names.remove("token_type_ids"),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("texts", ["我喜欢猫 Playing", ["我喜欢猫 Playing"] * 50])
def test_a_change_after_use_takes_effect(bert, change, texts):
    tokenizer = copy.deepcopy(bert)
    before = observe(tokenizer(texts))
    CHANGES[change](tokenizer)
    for _ in range(2):
        assert before != observe(tokenizer(texts)) == observe(expected(tokenizer, texts))


def test_a_normalizer_written_in_python(bert):
    class Cats:
        def normalize(self, text):
            text.replace("我", "猫")

    tokenizer = copy.deepcopy(bert)
    tokenizer.backend_tokenizer.normalizer = normalizers.Normalizer.custom(Cats())
    assert tokenizer.encode("我", padding="max_length", max_length=3) == bert.encode("猫")
    assert tokenizer.backend_tokenizer.padding is None


@pytest.mark.parametrize("count", [1, 50])
def test_a_result_describes_the_call_as_it_was_made(bert, count):
    tokenizer, texts = copy.deepcopy(bert), ["银行 Playing 在重庆", "猫"] * count
    options = {"padding": True, "truncation": True, "max_length": 8}
    right = encodings_of(expected(tokenizer, texts, **options))
    results = [tokenizer(texts, **options) for _ in range(5)]
    texts[0] = "别的"
    tokenizer.add_tokens(["银行"])
    tokenizer.padding_side = tokenizer.truncation_side = "left"
    tokenizer.backend_tokenizer.normalizer.lowercase = False
    tokenizer(texts, padding="max_length", max_length=30)
    copiers = (lambda x: x, copy.copy, copy.deepcopy, BatchEncoding.copy, pickle.dumps)
    *copies, pickled = (copier(each) for copier, each in zip(copiers, results, strict=True))
    assert b"extra_tokenizers" not in pickled
    for each in (*copies, pickle.loads(pickled)):
        assert isinstance(each, BatchEncoding)
        assert encodings_of(each) == right
        assert each.word_ids(0) == right[0][3]
        assert (each.char_to_token(0, 3), each[1].tokens[1], each.n_sequences) == (3, "猫", 1)


@needs_torch
def test_a_result_keeps_its_words_on_another_device(bert):
    encoded = bert(SENTENCES * 9, padding=True, return_tensors="pt").to("meta")
    assert encoded["pinyin_ids"].is_meta
    assert encoded.word_ids(0)[:6] == [None, 0, 1, 2, 3, None]


@pytest.mark.parametrize("texts", ["猫猫", ["猫猫"], ["猫猫"] * 50])
@pytest.mark.parametrize("tensors", [None, "np"])
def test_results_share_nothing(bert, texts, tensors):
    def spoil(value):
        if isinstance(value, list) and isinstance(value[0], list):
            assert len({*map(id, value)}) == len(value)
            [*map(spoil, value)]
        else:
            assert 31 not in value
            value[0] = 31

    before = observe(bert(texts, return_tensors=tensors))
    for _ in range(2):
        [*map(spoil, bert(texts, return_tensors=tensors).values())]
    assert observe(bert(texts, return_tensors=tensors)) == before


@pytest.mark.parametrize("length", [20, 2000])
def test_a_row_that_is_too_long_is_still_warned_of(bert, length):
    tokenizer = ChineseBertTokenizer(bert.get_vocab(), model_max_length=9)
    tokenizer("猫")
    assert not tokenizer.deprecation_warnings
    tokenizer("猫" * length)
    assert tokenizer.deprecation_warnings


@pytest.mark.parametrize("given", [SENTENCES[0], SENTENCES, [SENTENCES[0], SENTENCES[1:3]], []])
def test_pinyin_can_be_left_out(bert, given):
    expected = {name: rows for name, rows in bert(given).items() if name != "pinyin_ids"}
    assert bert(given, return_pinyin_ids=False).data == expected
