"""A caller's own values for an output, by word or by character, on the fast and the stock path."""

import numpy as np
import pyarrow as pa
import pytest
from datasets import Dataset
from hypothesis import given, strategies as st
from tokenizers.pre_tokenizers import ByteLevel
from transformers import BertTokenizer, GPT2Tokenizer, RobertaTokenizer

from extra_tokenizers import (
    DalleBartTokenizer,
    ExtraTokenizer,
    TokenOutput,
    encode_dataset,
    encode_entities,
    encode_questions,
)
from extra_tokenizers.encoding import engine
from tests.support import strategies
from tests.support.own_fields import call_with_tags, expected, subclass_of, tags_for

WORDS = [["playing", "猫"], ["ok", "", "playing", "银行"]]
SPLIT = {"is_split_into_words": True}
BARE = SPLIT | {"add_special_tokens": False}


@pytest.fixture(scope="module", params=["fast path", "stock path"])
def base(request, bert_folder, tmp_path_factory):
    if request.param == "fast path":
        return BertTokenizer, bert_folder
    merges = [("Ġ", "a"), ("o", "k"), ("Ġ", "ok"), ("p", "l"), ("i", "n"), ("in", "g")]
    tokens = ["<s>", "<pad>", "</s>", *sorted(ByteLevel.alphabet()), *map("".join, merges)]
    folder = tmp_path_factory.mktemp("roberta")
    vocab = {token: index for index, token in enumerate(tokens)}
    RobertaTokenizer(vocab, merges).save_pretrained(folder)
    return RobertaTokenizer, folder


@pytest.fixture(scope="module")
def stock(base):
    stock_class, folder = base
    return stock_class.from_pretrained(folder)


@pytest.fixture(scope="module")
def mine(base):
    stock_class, folder = base
    return subclass_of(stock_class).from_pretrained(folder)


@pytest.fixture
def with_output(base):
    stock_class, folder = base

    def load(**description):
        class One(ExtraTokenizer, stock_class):
            def extra_outputs(self):
                return [TokenOutput("mine", **description)]

        return One.from_pretrained(folder)

    return load


def by_word(encoded, values):
    return [values[word] for word in encoded.word_ids()]


@given(
    st.data(),
    st.booleans(),
    st.sampled_from([{}, {"truncation": True, "max_length": 9}]),
    st.sampled_from([{}, {"padding": True}, {"padding": True, "padding_side": "left"}]),
)
def test_values_follow_their_tokens(mine, stock, data, split, cut, padding):
    rows = data.draw(strategies.examples(strategies.CHINESE, split).filter(all_have_words))
    sides = [*map(list, zip(*rows, strict=True))]
    options = cut | padding | {"is_split_into_words": split}
    assert call_with_tags(mine, *sides, **options) == expected(stock, *sides, **options)


@given(
    strategies.examples(strategies.CHINESE, True),
    st.sampled_from([{}, {"truncation": True, "max_length": 9}]),
    st.sampled_from([{}, {"padding": True, "padding_side": "left"}]),
)
def test_values_by_word_need_no_offsets(mine, stock, rows, cut, padding):
    sides = [[[*words, "a"] for words in side] * 2 for side in zip(*rows, strict=True)]
    wanted = expected(stock, *sides, **SPLIT, **cut, **padding)
    del wanted["codes"]
    assert call_with_tags(mine, *sides, return_codes=False, **SPLIT, **cut, **padding) == wanted


def all_have_words(rows):
    return all(side or side == "" for row in rows for side in row)


def test_every_token_of_a_word_gets_its_value(bert_folder):
    tokenizer = subclass_of(BertTokenizer).from_pretrained(bert_folder)
    assert tokenizer(["playing", "ok"], tags=[5, 6], **SPLIT)["tags"] == [-4, 5, 5, 6, -4]


def test_columns_in_several_blocks_have_the_windows_of_the_call(mine, stock, monkeypatch):
    monkeypatch.setattr(engine, "_BLOCK_CHARS", 9)
    texts = WORDS * 5
    options = SPLIT | {"truncation": True, "max_length": 5, "return_overflowing_tokens": True}
    table = mine.encode_columns(texts, tags=pa.array(tags_for(texts)), **options)
    assert table.to_pydict() == expected(stock, texts, **options)


def test_a_batch_may_mix_texts_and_pairs(mine):
    encoded = mine(["a", ("a", "a")], tags=[[1], [2]], tags_pair=[None, [3]])
    assert [[tag for tag in row if tag > 0] for row in encoded["tags"]] == [[1], [2, 3]]


@pytest.mark.parametrize(
    ("description", "values", "entries"),
    [
        ({"dtype": "float32"}, [0.5, 0], [0.5, 0.0]),
        ({"dtype": bool}, [True, False], [True, False]),
        ({"shape": (2,)}, np.array([[0, 0], [3, 4]]), [[0, 0], [3, 4]]),
        ({"entries": [[1, 2], [3, 4]]}, [1, 0], [[3, 4], [1, 2]]),
        ({"by_id": [7] * 999}, [0, None], [0, 7]),
        ({"by_id": [[7, 7]] * 999}, [None, [0, 0]], [[7, 7], [0, 0]]),
        ({"by_character": lambda text: [0.5] * len(text), "dtype": "f4"}, [None, 2], [0.5, 2.0]),
    ],
)
def test_each_kind_of_output_takes_values(with_output, description, values, entries):
    encoded = with_output(**description)(WORDS[0], mine=values, **BARE)
    assert encoded["mine"] == by_word(encoded, entries)


def test_none_keeps_a_rows_default(with_output):
    encoded = with_output(by_id=[7] * 999)(["a", "a"], mine=[None, [1]], add_special_tokens=False)
    assert encoded["mine"] == [[7], [1]]


def test_values_do_not_outlast_their_call(with_output):
    tokenizer = with_output(by_id=[0.5] * 999, dtype="float32")
    tokenizer("a", mine=[2])
    assert set(tokenizer("a")["mine"]) == {0.5}


def test_a_value_that_a_packed_row_cannot_hold_is_refused(with_output):
    with pytest.raises(ValueError, match="packed=True cannot store"):
        with_output(by_id=[[1, 2]] * 999).encode_columns(["a"], mine=[[[1, 300]]], packed=True)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({}, TypeError, "'tags' has no table and no function, so it needs tags="),
        ({"tags": [[1, 2], [3]]}, ValueError, "tags, row 1: .* each of the 4 words, but got 1"),
        ({"tags": [[1, 2]]}, ValueError, "tags needs one item for each of the 2 texts"),
        ({"tags": [1, 2]}, ValueError, "tags, row 0: .* but got a int"),
        ({"tags": [[1, 2], None]}, ValueError, "tags, row 1: a value is missing"),
        ({"tags": [[1, 2], [*"abcd"]]}, ValueError, "tags, row 1 must hold numbers"),
        ({"tags": [[1, 2.5], [1] * 4]}, ValueError, "cannot hold the 2.5 from tags, row 0"),
        ({"tags": tags_for(WORDS), "text_pair": WORDS}, TypeError, "needs tags_pair="),
        ({"return_tags": False, "code": []}, TypeError, "Did you mean 'codes'"),
    ],
)
def test_wrong_values_are_refused(mine, options, error, message):
    with pytest.raises(error, match=message):
        mine(WORDS, **SPLIT, **options)


def test_a_normalizing_tokenizer_takes_no_values_by_character(dalle_folder):
    class Tagged(DalleBartTokenizer):
        def extra_outputs(self):
            return [TokenOutput("tags")]

    with pytest.raises(ValueError, match="cannot place values by character"):
        Tagged.from_pretrained(dalle_folder)("A!", tags=[1, 2])


def test_a_character_that_bpe_skips_is_refused_where_offsets_place_values():
    tokenizer = subclass_of(GPT2Tokenizer)(vocab={"a": 0, "b": 1}, merges=[])
    with pytest.raises(ValueError, match="text, row 1: the tokenizer has no token for 'x'"):
        tokenizer(["ab", "axb"], return_tags=False)


def test_targets_need_no_values(mine, stock):
    encoded = mine("a", text_target="playing ok", tags=[5])
    assert encoded["labels"] == stock.encode("playing ok")


def test_an_output_that_is_left_out_needs_no_values(mine):
    assert "tags" not in mine("a", return_tags=False)


def test_an_empty_batch_has_the_output(mine):
    assert mine([], tags=[], return_tensors="np")["tags"].size == 0


@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize("column", ["pos", "tags"])
def test_encode_dataset_takes_a_columns_name(mine, stock, is_stream, column):
    data = Dataset.from_dict({"words": WORDS, column: tags_for(WORDS)})
    data = data.to_iterable_dataset() if is_stream else data
    encoded = encode_dataset(data, mine, "words", tags=column, **SPLIT)
    assert [row["tags"] for row in encoded] == expected(stock, WORDS, **SPLIT)["tags"]


def test_encode_dataset_names_the_row_with_a_wrong_count(mine):
    data = Dataset.from_dict({"text": ["a"] * 3, "pos": [[1], [1], [1, 2]]})
    with pytest.raises(ValueError, match=r"tags, row 2: .* each of the 1 characters"):
        encode_dataset(data, mine, tags="pos", batch_size=2)


def test_encode_entities_takes_a_columns_name(mine, stock):
    rows = [{"text": ["playing", " ok"], "entities": [], "pos": [1, 2]}]
    encoded = encode_entities(rows, mine, labels=["O", "B-PER", "I-PER"], tags="pos")
    assert list(encoded["tags"]) == expected(stock, [["playing", " ok"]], **SPLIT)["tags"]


def test_encode_questions_takes_a_column_for_each_text(mine, stock):
    answers = {"text": ["ok"], "answer_start": [0]}
    rows = [{"question": "a", "context": "ok a", "answers": answers, "q": [1], "c": [1, 2, 3, 4]}]
    encoded = encode_questions(rows, mine, tags="q", tags_pair="c")
    assert list(encoded["tags"]) == expected(stock, ["a"], ["ok a"])["tags"]


@pytest.mark.parametrize(
    ("words", "text"),
    [
        (["I", "love", "New", "York"], "I love New York"),
        (["我", "用", "iPhone", "12", "拍照"], "我用iPhone 12拍照"),
        (["OK", "，", "go"], "OK，go"),
        (["ฉัน", "รัก", "ねこ"], "ฉันรักねこ"),
        (["나는", "간다"], "나는 간다"),
        (["a", "", " b"], "a b"),
    ],
)
def test_a_function_reads_words_as_they_are_written(with_output, words, text):
    seen = []
    with_output(by_character=lambda text: seen.append(text) or [0] * len(text))(words, **SPLIT)
    assert seen == [text]


@pytest.mark.parametrize("copies", [1, 99])
def test_a_token_that_starts_with_a_blank_gets_its_first_letters_value(bert_folder, copies):
    tokenizer = subclass_of(BertTokenizer).from_pretrained(bert_folder)
    tokenizer.add_tokens([" ok"])
    encoded = tokenizer(["a ok"] * copies, return_tags=False, add_special_tokens=False)
    assert encoded["codes"][0] == [ord("a"), ord("o")]
