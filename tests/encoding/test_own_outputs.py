"""A tokenizer of a user's own: each kind of output, on every way from texts to a batch."""

import copy

import numpy as np
import pytest
from datasets import Dataset
from hypothesis import given, strategies as st
from transformers import BertTokenizer, RobertaTokenizer

from extra_tokenizers import (
    DataCollatorWithExtraFields,
    ExtraTokenizer,
    TokenOutput,
    encode_dataset,
    encode_entities,
)
from extra_tokenizers.encoding.joining import with_spaces
from tests.support import strategies
from tests.support.process import needs_torch
from tests.support.samples import SENTENCES

VECTORS = [[0, 0], [1, 2], [3, 4]]
FRACTIONS = [0.0, 0.5, -1.25]


def previous_codes(text):
    """It depends on the context, and is too large for 16 bits at an emoji."""
    return [ord(char) for char in f"^{text}"[:-1]]


def thirds(text):
    return [index % 3 for index in range(len(text))]


def are_odd(text):
    return [index % 2 == 1 for index in range(len(text))]


def matches(text):
    return [[index, 300 * index] for index in range(len(text))]


def weights(text):
    return np.arange(len(text)) % 3 / 4


class Outputs:
    def extra_outputs(self):
        ids = np.arange(len(self))
        return [
            TokenOutput("large", by_id=ids + 20_000, padding=-1),
            TokenOutput("pairs", by_id=np.stack([ids, -ids], 1), special=[7, 7], padding=[8, 9]),
            TokenOutput("previous", by_character=previous_codes, special=5),
            TokenOutput("vectors", by_character=thirds, entries=VECTORS, dtype="int8"),
            TokenOutput("fractions", by_character=thirds, entries=FRACTIONS, dtype="float32"),
            TokenOutput("is_odd", by_character=are_odd, dtype=bool),
            TokenOutput("matches", by_character=matches, shape=(2,), padding=-1),
            TokenOutput("weights", by_character=weights, by_id=ids / 2, dtype="float32"),
        ]


class OnBert(Outputs, ExtraTokenizer, BertTokenizer):
    pass


class OnRoberta(Outputs, ExtraTokenizer, RobertaTokenizer):
    pass


PADDING = {
    "large": -1,
    "pairs": [8, 9],
    "previous": 0,
    "vectors": [0, 0],
    "fractions": 0.0,
    "is_odd": False,
    "matches": [-1, -1],
    "weights": 0.0,
}


def entries(token_id, text, start):
    """What a token must get. `text` is None for a special token that the call adds."""
    by_id = {"large": token_id + 20_000, "pairs": [token_id, -token_id], "weights": token_id / 2}
    if text is None:
        return PADDING | by_id | {"pairs": [7, 7], "previous": 5}
    return by_id | {
        "previous": ord(text[start - 1] if start else "^"),
        "vectors": VECTORS[start % 3],
        "fractions": FRACTIONS[start % 3],
        "is_odd": start % 2 == 1,
        "matches": [start, 300 * start],
        "weights": start % 3 / 4 or token_id / 2,
    }


def written(words):
    """How words are joined has tests of its own."""
    return "".join(with_spaces(words))


def expected(stock, rows, **options):
    """The stock tokenizer's result, with entries that are found from its offsets."""
    encoded = stock(*map(list, zip(*rows, strict=True)), **options)
    result = dict(encoded) | {name: [] for name in PADDING}
    owners = encoded.get("overflow_to_sample_mapping", range(len(rows)))
    for encoding, owner in zip(encoded.encodings, owners, strict=True):
        tokens = []
        for index, token_id in enumerate(encoding.ids):
            start, side = encoding.offsets[index][0], encoding.sequence_ids[index]
            text = None
            if not encoding.special_tokens_mask[index]:
                text = rows[owner][side]
                if not isinstance(text, str):
                    word = encoding.word_ids[index]
                    start += len(written(text[: word + 1])) - len(text[word])
                    text = written(text)
            is_padding = not encoding.attention_mask[index]
            tokens.append(PADDING if is_padding else entries(token_id, text, start))
        for name in PADDING:
            result[name].append([token[name] for token in tokens])
    return result


@pytest.fixture(scope="module")
def own(bert_folder):
    return OnBert.from_pretrained(bert_folder)


@pytest.fixture(scope="module")
def stock(bert_folder):
    return BertTokenizer.from_pretrained(bert_folder)


def listed(encoded):
    return {name: np.asarray(rows).tolist() for name, rows in encoded.items()}


@given(
    st.data(),
    st.booleans(),
    st.sampled_from([1, 12]),
    st.sampled_from([{}, {"truncation": True, "max_length": 9}]),
    st.sampled_from([{}, {"padding": True}, {"padding": True, "return_tensors": "np"}]),
    strategies.SIDES,
    st.booleans(),
)
def test_the_call(own, stock, data, split, copies, cut, padding, side, specials):
    rows = data.draw(strategies.examples(strategies.CHINESE, split).filter(all_have_words)) * copies
    options = cut | padding | {"is_split_into_words": split, "padding_side": side}
    options["add_special_tokens"] = specials
    result = own(*map(list, zip(*rows, strict=True)), **options)
    wanted = expected(stock, rows, **options)
    if "return_tensors" in options:
        result, wanted = listed(result), listed(wanted)
    assert dict(result) == wanted


def all_have_words(rows):
    return all(side or side == "" for row in rows for side in row)


@pytest.mark.parametrize("copies", [1, 12])
def test_windows_and_columns(own, stock, copies):
    rows = [("银行", text) for text in SENTENCES[1:3]] * copies
    options = {"truncation": "only_second", "max_length": 8, "stride": 1}
    options["return_overflowing_tokens"] = True
    wanted = expected(stock, rows, **options)
    assert len(wanted["input_ids"]) > 2 * len(rows)
    sides = [*map(list, zip(*rows, strict=True))]
    assert dict(own(*sides, **options)) == wanted
    assert own.encode_columns(*sides, **options).to_pydict() == wanted


@given(strategies.CHINESE)
def test_one_text(own, stock, text):
    assert dict(own(text)) == {name: rows[0] for name, rows in expected(stock, [(text,)]).items()}


def test_a_bert_like_tokenizer_takes_the_fast_path(own, monkeypatch):
    wanted = own(SENTENCES * 9)
    monkeypatch.setattr("extra_tokenizers.encoding.stock.encode", None)
    assert own(SENTENCES * 9) == wanted


def test_a_bpe_tokenizer(dalle_folder):
    rows = [("a red fox🚀", "the moon"), ("cat", "at night")]
    own, stock = (each.from_pretrained(dalle_folder) for each in (OnRoberta, RobertaTokenizer))
    result = own(*map(list, zip(*rows, strict=True)), padding=True)
    assert dict(result) == expected(stock, rows, padding=True)
    assert own("a 🚀")["previous"][2:4] == [0, ord(" ")]  # A lone space has empty offsets.


def test_a_table_grows_with_added_tokens(own, stock):
    own, stock = copy.deepcopy((own, stock))
    for each in (own, stock):
        each.add_tokens(["银行"])
    assert dict(own(SENTENCES)) == expected(stock, [(text,) for text in SENTENCES])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("row_format", [None, "numpy"])
def test_stored_rows_are_padded_as_the_call_pads(own, stock, packed, side, row_format):
    own = copy.copy(own)
    own.padding_side = side
    texts = Dataset.from_dict({"text": SENTENCES})
    dataset = encode_dataset(texts, own, "text", packed=packed, remove_columns="text")
    assert isinstance(dataset[0]["vectors"], bytes) == packed
    dataset = dataset.with_format(row_format)
    wanted = expected(stock, [(text,) for text in SENTENCES], padding=True, padding_side=side)
    options = {"return_tensors": "np", "pad_to_multiple_of": None}
    for batch in (
        own.pad(list(dataset), return_tensors="np"),
        DataCollatorWithExtraFields(own, **options)(list(dataset)),
        DataCollatorWithExtraFields.from_dataset(own, dataset, **options)(list(dataset)),
    ):
        assert listed(batch) == wanted
        assert [batch[name].dtype.kind for name in PADDING] == [*"iiiifbif"]


def test_another_tokenizers_collator_unpacks_rows(own, stock):
    dataset = encode_dataset(Dataset.from_dict({"text": SENTENCES}), own, "text", packed=True)
    rows = list(dataset.select_columns(["input_ids", "vectors"]))
    collator = DataCollatorWithExtraFields(stock, return_tensors="np", pad_to_multiple_of=None)
    assert collator(rows)["vectors"].tolist() == own(SENTENCES, padding=True)["vectors"]
    with pytest.raises(ValueError, match="Give the collator the tokenizer that has encoded"):
        collator([row | {"input_ids": [101]} for row in rows])


def test_spans(own, stock):
    data = Dataset.from_dict({"text": SENTENCES, "entities": [[]] * len(SENTENCES)})
    rows = encode_entities(data, own, labels=["O", "B-PER", "I-PER"], packed=False)
    wanted = expected(stock, [(text,) for text in SENTENCES])
    assert {name: list(rows[name]) for name in PADDING} == {name: wanted[name] for name in PADDING}


@needs_torch
@pytest.mark.parametrize("texts", [SENTENCES[0], SENTENCES * 9])
def test_tensor_types(own, texts):
    batch = own(texts, padding=True, return_tensors="pt")
    types = [str(batch[name].dtype).removeprefix("torch.") for name in PADDING]
    assert types == ["int64"] * 4 + ["float32", "bool", "int64", "float32"]


def test_an_output_can_be_left_out(own):
    assert {*own("猫")} - {*own("猫", return_pairs=False)} == {"pairs"}
    assert own.model_input_names[3:] == [*PADDING]


def test_a_description_that_0_6_0_pickled_keeps_its_tables():
    output = TokenOutput("mine", by_character=thirds)
    state = {"_table": np.array([*VECTORS, [8, 9], [7, 7]]), "id_numbers": None, "shape": (2,)}
    output.__setstate__(state | {"_specials_go_by_id": False, "_special_number": 4})
    assert (output.entries.tolist(), output.special.tolist()) == (VECTORS, [7, 7])


def with_output(folder, **options):
    class One(ExtraTokenizer, BertTokenizer):
        def extra_outputs(self):
            return [TokenOutput(**{"name": "mine"} | options)]

    return One.from_pretrained(folder)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by_id": [20_000] * 999, "dtype": "int8"}, "int8, which cannot hold the 20000"),
        ({"by_id": [0.5] * 999}, "int32, which cannot hold the 0.5"),
        ({"by_id": [1e60] * 999, "dtype": "float32"}, "float32, which cannot hold"),
        ({"by_id": [1] * 999, "dtype": "uint8", "padding": -1}, "cannot hold the -1 from padding"),
        ({"by_id": [1] * 9}, "by_id has 9 values, but the vocabulary has"),
        ({"by_id": [[1, 2]] * 999, "special": [1]}, "special must have an entry's shape"),
        ({"by_character": previous_codes, "dtype": "int8"}, "cannot hold the 25105"),
        ({"by_character": lambda text: [1]}, "gave 1 values for the 4 characters"),
        ({"by_character": lambda text: [0.5] * len(text)}, "int32, which cannot hold the 0.5"),
        ({"by_character": lambda text: [[1, 2]] * len(text)}, r"declare the output with shape="),
        ({"by_character": thirds, "shape": (2,)}, r"must hold values of the shape \(2,\)"),
        ({"by_character": thirds, "shape": (2, 2)}, "one number or one vector"),
        ({"by_character": thirds, "name": "stride"}, "taken already"),
        ({"by_character": thirds, "entries": [1, 2]}, "must give rows from 0 to 1"),
        ({"by_character": thirds, "name": "attention_mask"}, "attention_mask"),
    ],
)
@pytest.mark.parametrize("texts", [SENTENCES[0], SENTENCES[:1] * 99])
def test_a_value_that_does_not_fit_is_an_error(bert_folder, options, message, texts):
    with pytest.raises(ValueError, match=message):
        with_output(bert_folder, **options)(texts)
