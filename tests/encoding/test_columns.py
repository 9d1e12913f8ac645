"""`encode_columns` always equals what the backend gives."""

import copy
import sys

import pyarrow as pa
import pytest
from hypothesis import given, strategies as st
from tokenizers import normalizers

from extra_tokenizers import ChineseBertTokenizer
from tests.support import reference
from tests.support.backend import on_backend
from tests.support.samples import SENTENCES
from tests.support.strategies import ADDED, ANY_TEXT, CAPTION, CHINESE, SIDES, TRUNCATION, outcome


def check(tokenizer, *sides, **options):
    expected = outcome(on_backend(tokenizer), *sides, **options)
    table = outcome(tokenizer.encode_columns, *sides, **options)
    assert (table is None) == (expected is None)
    if table is not None:
        table.validate(full=True)
        assert table.column_names == list(expected)
        wanted = pa.table(expected.data, table.schema)
        if not table.equals(wanted):
            for row in zip(table.to_pylist(), wanted.to_pylist(), *sides, strict=True):
                assert row[0] == row[1], ascii(row[2:])


def test_the_reference_corpus(kind, real_bert, real_dalle):
    records = reference.corpus(kind)
    tokenizer = real_bert if kind == "chinesebert" else real_dalle
    table = tokenizer.encode_columns([record["text"] for record in records])
    for name in {"input_ids", "pinyin_ids"} & records[0].keys():
        assert table[name].to_pylist() == [record[name] for record in records]


@pytest.mark.exhaustive
@pytest.mark.parametrize("form", ["{}", "a{}b"])
def test_every_code_point(request, form):
    tokenizer = copy.deepcopy(request.getfixturevalue("real_bert" if reference.given() else "bert"))
    for first in range(0, sys.maxunicode, 0x8000):
        codes = [code for code in range(first, first + 0x8000) if not 0xD800 <= code < 0xE000]
        check(tokenizer, [form.format(chr(code)) for code in codes], add_special_tokens=False)


@pytest.mark.filterwarnings("ignore:The normalizer runs first")
@given(
    data=st.data(),
    sides=st.sampled_from([1, 2]),
    truncation=TRUNCATION,
    side=SIDES,
    added=st.lists(ADDED, max_size=2),
    options=st.fixed_dictionaries(
        {
            "add_special_tokens": st.booleans(),
            "return_token_type_ids": st.none() | st.booleans(),
            "return_attention_mask": st.none() | st.booleans(),
        }
    ),
)
def test_any_texts_under_any_options(
    kind, tokenizer, data, sides, truncation, side, added, options
):
    text = CHINESE if kind == "chinesebert" else CAPTION
    rows = data.draw(st.lists(st.tuples(*[text | ANY_TEXT] * sides), min_size=1, max_size=6))
    columns = [*map(list, zip(*rows, strict=True))]
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.truncation_side = side
    check(tokenizer, *columns, **truncation, **options)
    tokenizer.add_tokens(added)
    check(tokenizer, *columns, **truncation, **options)


@pytest.mark.parametrize("strategy", ["longest_first", "only_first", "only_second"])
@pytest.mark.parametrize("max_length", range(3, 13))
def test_every_way_to_share_the_room(bert, strategy, max_length):
    for first in range(11):
        for second in range(11):
            pair = ["一二三四五六七八九十"[:first]], ["甲乙丙丁戊己庚辛壬癸"[:second]]
            check(bert, *pair, truncation=strategy, max_length=max_length)


@pytest.mark.parametrize(
    "settings",
    [
        {"do_lower_case": False},
        {"strip_accents": False},
        {"tokenize_chinese_chars": False},
        {"split_special_tokens": True},
        {"phrases": {"银": "yin1"}, "model_max_length": 6},
        {"model_input_names": ["input_ids", "pinyin_ids"]},
    ],
)
@given(texts=st.lists(CHINESE, min_size=1, max_size=6))
def test_odd_settings(bert, settings, texts):
    check(ChineseBertTokenizer(bert.get_vocab(), **settings), texts, truncation=True)


def test_a_backend_changed_after_use(bert):
    tokenizer = copy.deepcopy(bert)
    check(tokenizer, SENTENCES)
    tokenizer.backend_tokenizer.normalizer.lowercase = False
    check(tokenizer, SENTENCES)
    tokenizer.backend_tokenizer.normalizer = normalizers.Replace("猫", "我")
    check(tokenizer, SENTENCES)


def test_arrow_input_of_any_form(tokenizer, texts):
    expected = tokenizer.encode_columns(texts)
    for column in (
        pa.array(texts),
        pa.array(texts, pa.large_string()),
        pa.array(texts, pa.string_view()),
        pa.array(texts).dictionary_encode(),
        pa.chunked_array([texts[:1], [], texts[1:]]),
        pa.array([None, *texts, "x"])[1:-1],
    ):
        assert tokenizer.encode_columns(column).equals(expected)
    assert tokenizer.encode_columns([]).schema == expected.schema
    with pytest.raises(TypeError, match="texts, row 1: expected a string, but found None"):
        tokenizer.encode_columns(pa.array(["a", None]))
    with pytest.raises(TypeError, match="must be a list or array"):
        tokenizer.encode_columns("one text")
    with pytest.raises(ValueError, match="2 texts but 1 second"):
        tokenizer.encode_columns(["a", "b"], ["c"])


def test_the_columns_are_compact(bert):
    assert bert.encode_columns(["猫"]).schema.types == [
        pa.list_(pa.int32()),
        pa.list_(pa.int8()),
        pa.list_(pa.int8()),
        pa.list_(pa.list_(pa.int8(), 8)),
    ]
