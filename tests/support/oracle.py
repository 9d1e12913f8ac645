"""What a call must give: the stock tokenizer's result, with the reference encoder's pinyin."""

import copy
from importlib.util import find_spec

import numpy as np
from transformers import BertTokenizer, RobertaTokenizer

from extra_tokenizers import ChineseBertTokenizer
from tests.support import reference_encoder

TENSORS = [None, "np", *["pt"] * bool(find_spec("torch"))]
_SETTINGS = ("padding_side", "truncation_side", "model_max_length", "split_special_tokens")
_STOCK = {}


def stock_for(tokenizer):
    """transformers' own tokenizer, with this one's backend and settings."""
    kind = BertTokenizer if isinstance(tokenizer, BertTokenizer) else RobertaTokenizer
    stock = copy.copy(_STOCK.get(kind) or _STOCK.setdefault(kind, kind()))
    stock._tokenizer = tokenizer.backend_tokenizer
    stock.model_input_names = [name for name in tokenizer.model_input_names if name != "pinyin_ids"]
    for name in _SETTINGS:
        setattr(stock, name, getattr(tokenizer, name))
    return stock


def pinyin_of(tokenizer, encoding, example):
    """The reference encoder knows only the default options. For others, it just places readings."""
    if tokenizer.context == "exact" and not tokenizer.phrases:
        return reference_encoder.pinyin_ids(encoding, example)
    return reference_encoder.pinyin_ids(
        encoding, example, lambda text: [each or "" for each in tokenizer.transcribe(text)]
    )


def expected(tokenizer, *texts, **options):
    """The stock result, with `pinyin_ids` as lists."""
    is_chinese = isinstance(tokenizer, ChineseBertTokenizer)

    def normalized(text):
        return tokenizer.normalize(text) if isinstance(text, str) else [*map(normalized, text)]

    try:
        encoded = stock_for(tokenizer)(*(texts if is_chinese else normalized(texts)), **options)
    finally:
        tokenizer.backend_tokenizer.no_truncation()
        tokenizer.backend_tokenizer.no_padding()
    if is_chinese:
        split = options.get("is_split_into_words")
        single = isinstance(texts[0], str) or (split and {str}.issuperset(map(type, texts[0])))
        examples = [texts] if single else [*zip(*texts, strict=True)]
        owners = encoded.get("overflow_to_sample_mapping", range(len(examples)))
        pairs = zip(encoded.encodings, owners, strict=True)
        rows = [pinyin_of(tokenizer, encoding, examples[owner]) for encoding, owner in pairs]
        batched = options.get("return_tensors") or options.get("return_overflowing_tokens")
        encoded["pinyin_ids"] = rows[0] if single and not batched else rows
    return encoded


def described(name, value):
    """A value's content and, bar the oracle's own pinyin, its container and type."""
    ragged = isinstance(value, np.ndarray) and value.dtype == object
    content = (
        [row.tolist() for row in value]
        if ragged
        else value.tolist()
        if hasattr(value, "tolist")
        else value
    )
    # `repr` tells an int from a NumPy one, and a tuple from a list.
    return repr(content), name != "pinyin_ids" and (type(value), str(getattr(value, "dtype", "")))


def encodings_of(encoded):
    names = ("ids", "tokens", "offsets", "word_ids", "sequence_ids", "attention_mask", "type_ids")
    return [[getattr(each, name) for name in names] for each in encoded.encodings]


def attempt(function, *arguments, **options):
    """The result, or the kind of error. The backend panics where we name the row."""
    try:
        return function(*arguments, **options)
    except BaseException as error:
        if type(error).__name__ == "PanicException" and function is expected:
            return "cannot truncate"
        if not isinstance(error, Exception):
            raise
        return "cannot truncate" if "Truncation error" in str(error) else repr(error)


def observe(encoded):
    """All that a caller can see of a result."""
    if isinstance(encoded, str):
        return encoded
    rows = range(len(encoded.encodings))
    return (
        [(name, described(name, value)) for name, value in encoded.items()],
        [(encoded.word_ids(row), encoded.sequence_ids(row)) for row in rows],
        (encoded.n_sequences, encoded.is_fast, encodings_of(encoded)),
    )


def check_call(tokenizer, *texts, **options):
    right = observe(attempt(expected, tokenizer, *texts, **options))
    assert observe(attempt(tokenizer, *texts, **options)) == right
