"""`encode_columns` always equals what the stock tokenizer gives."""

import copy
import sys

import pyarrow as pa
import pytest
from hypothesis import given, strategies as st
from tokenizers import normalizers

from extra_tokenizers import ChineseBertTokenizer
from tests.support import reference
from tests.support.oracle import attempt, expected
from tests.support.samples import SENTENCES
from tests.support.strategies import ADDED, ANY_TEXT, CAPTION, CHINESE, SIDES, TRUNCATION, examples


def check(tokenizer, *sides, **options):
    places = [name for name in ("word_ids", "sequence_ids") if options.get(f"return_{name}")]
    of_call = {key: value for key, value in options.items() if key[7:] not in places}
    right = attempt(expected, tokenizer, *sides, **of_call)
    table = attempt(tokenizer.encode_columns, *sides, **options)
    if isinstance(right, str):
        assert table == right
        return
    table.validate(full=True)
    assert [name for name in table.column_names if name not in places] == list(right)
    columns = right.data | {name: [getattr(e, name) for e in right.encodings] for name in places}
    assert table.to_pylist() == pa.table(columns, table.schema).to_pylist()


def test_the_reference_corpus(kind, real_bert, real_dalle):
    records = reference.corpus(kind)
    tokenizer = real_bert if kind == "chinesebert" else real_dalle
    table = tokenizer.encode_columns([record["text"] for record in records])
    for name in {"input_ids", "pinyin_ids"} & records[0].keys():
        assert table[name].to_pylist() == [record[name] for record in records]


@pytest.mark.exhaustive
def test_every_code_point(request):
    """Each stands alone, and inside a word."""
    tokenizer = copy.deepcopy(request.getfixturevalue("real_bert" if reference.given() else "bert"))
    chars = [chr(code) for code in range(sys.maxunicode + 1) if not 0xD800 <= code < 0xE000]
    for first in range(0, len(chars), 0x8000):
        texts = [
            "".join(f"{char} a{char}b " for char in chars[start : start + 256])
            for start in range(first, first + 0x8000, 256)
        ]
        options = {"return_offsets_mapping": True, "return_word_ids": True}
        table = tokenizer.encode_columns(texts, add_special_tokens=False, **options)
        encodings = tokenizer.backend_tokenizer.encode_batch(texts, add_special_tokens=False)
        ours = {"input_ids": "ids", "offset_mapping": "offsets", "word_ids": "word_ids"}
        right = {name: [getattr(each, ours[name]) for each in encodings] for name in ours}
        assert table.select([*ours]).equals(pa.table(right, table.select([*ours]).schema))


@pytest.mark.filterwarnings("ignore:The normalizer runs first")
@given(
    data=st.data(),
    split=st.booleans(),
    truncation=TRUNCATION,
    side=SIDES,
    added=st.lists(ADDED, max_size=2, unique_by=str),
    options=st.fixed_dictionaries(
        {
            "add_special_tokens": st.booleans(),
            "return_token_type_ids": st.none() | st.booleans(),
            "return_attention_mask": st.none() | st.booleans(),
            "return_special_tokens_mask": st.booleans(),
            "return_offsets_mapping": st.booleans(),
            "return_word_ids": st.booleans(),
            "return_sequence_ids": st.booleans(),
        }
    ),
)
def test_any_texts_under_any_options(
    kind, tokenizer, data, split, truncation, side, added, options
):
    text = CHINESE if kind == "chinesebert" else CAPTION
    rows, options = data.draw(examples(text | ANY_TEXT, split)), options | truncation
    options["is_split_into_words"] = split
    columns = [*map(list, zip(*rows, strict=True))]
    tokenizer = copy.deepcopy(tokenizer)
    tokenizer.truncation_side = side
    check(tokenizer, *columns, **options)
    tokenizer.add_tokens(added)
    check(tokenizer, *columns, **options)


@pytest.mark.parametrize("strategy", ["longest_first", "only_first", "only_second"])
@pytest.mark.parametrize("max_length", range(3, 13))
def test_every_way_to_share_the_room(bert, strategy, max_length):
    for first in range(11):
        for second in range(11):
            pair = ["一二三四五六七八九十"[:first]], ["甲乙丙丁戊己庚辛壬癸"[:second]]
            options = {"return_overflowing_tokens": True, "stride": second % 2}
            check(bert, *pair, truncation=strategy, max_length=max_length, **options)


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
def test_odd_settings(bert, settings):
    tokenizer = ChineseBertTokenizer(bert.get_vocab(), **settings)
    options = {"truncation": True, "return_offsets_mapping": True, "return_word_ids": True}

    @given(st.lists(CHINESE, min_size=1, max_size=6))
    def check_texts(texts):
        check(tokenizer, texts, **options)

    check_texts()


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


def test_max_length_alone_truncates_columns_as_it_does_the_call(tokenizer):
    texts = ["今天天气很好"]
    for options, cut in (({}, True), ({"truncation": False}, False)):
        table = tokenizer.encode_columns(texts, max_length=4, **options)
        assert table.to_pydict() == tokenizer(texts, max_length=4, **options).data
        assert (len(table["input_ids"][0]) == 4) == cut
