"""The methods that spelling correction needs."""

import copy
from collections import Counter

import numpy as np
import pytest
import transformers
from datasets import Dataset
from hypothesis import assume, given, strategies as st

from extra_tokenizers import ChineseBertTokenizer
from extra_tokenizers.pinyin.han import count_han, is_han
from tests.support import reference
from tests.support.process import needs_torch
from tests.support.samples import SENTENCES, row, rows, wordpieces
from tests.support.strategies import ANY_TEXT, CHINESE

VOCAB = {t: i for i, t in enumerate([*wordpieces(), *"买了天气汽器七氣迄航杭型形虫众毛"])}
KINDS = ["list", "np", pytest.param("pt", marks=needs_torch)]


@pytest.fixture(scope="module")
def speller():
    return ChineseBertTokenizer(VOCAB)


@pytest.fixture(scope="module", params=["exact", "loose", "none"])
def in_context(request):
    tokenizer = ChineseBertTokenizer(VOCAB, context=request.param, phrases={"单老": "shan4 lao3"})
    tokenizer.add_tokens(["长在"])
    return tokenizer


def as_kind(values, kind):
    if kind == "pt":
        import torch

        return torch.tensor(values)
    return np.array(values) if kind == "np" else values


def check_same(result, expected, kind):
    assert type(result) is type(as_kind([1], kind))
    assert (result if kind == "list" else result.tolist()) == expected
    assert kind == "list" or "int64" in str(result.dtype)


@given(st.lists(st.sampled_from([*SENTENCES, *"".join(SENTENCES), "a〇", "[MASK]", "playing"])))
def test_ids_are_read_as_their_text_is(in_context, parts):
    encoded = in_context("".join(parts), "行长", padding="max_length", max_length=40)
    assume(in_context.unk_token_id not in encoded["input_ids"])
    assert in_context.convert_ids_to_pinyin_ids(encoded["input_ids"]) == encoded["pinyin_ids"]


def test_ids_of_real_texts_are_read_as_the_authors_read_them(real_bert):
    compared = 0
    for record in reference.records("chinesebert-corpus.jsonl.gz"):
        tokens = real_bert.convert_ids_to_tokens(record["input_ids"][1:-1])
        if "".join(token.removeprefix("##") for token in tokens) == record["text"].lower():
            compared += 1
            found = real_bert.convert_ids_to_pinyin_ids(np.array(record["input_ids"]))
            assert found.ravel().tolist() == np.ravel(record["pinyin_ids"]).tolist()
    assert compared > 2000


@pytest.mark.parametrize("kind", KINDS)
def test_ids_in_any_shape(speller, kind):
    yin, hang, mask = speller.convert_tokens_to_ids(["银", "行", "[MASK]"])
    ids = [[[yin, hang, yin], [hang, yin, -100]], [[yin, -100, hang], [yin, mask, hang]]]
    expected = [[rows("yin2 hang2 yin2"), rows("xing2 yin2 _")], [rows("yin2 _ xing2")] * 2]
    convert = speller.convert_ids_to_pinyin_ids
    check_same(convert(as_kind(ids, kind)), expected, kind)
    check_same(convert(as_kind(hang, kind)), row("xing2"), kind)
    check_same(convert(as_kind([[], []], kind)), [[], []], kind)
    check_same(convert(as_kind([], kind)), [], kind)
    ragged = convert([as_kind([yin, hang], kind), as_kind([hang], kind)])
    check_same(ragged[0], rows("yin2 hang2"), kind)
    check_same(ragged[1], rows("xing2"), kind)


def test_tokens_added_later_are_read(speller):
    tokenizer = copy.deepcopy(speller)
    assert tokenizer.homophones("猫") == ["毛"]
    tokenizer.add_tokens(["茅"])
    assert tokenizer.convert_ids_to_pinyin_ids([len(tokenizer) - 1]) == rows("mao2")
    assert tokenizer.homophones("猫") == ["毛", "茅"]


def test_encode_pinyin_inverts_decode_pinyin(speller):
    ids = speller(SENTENCES)["pinyin_ids"]
    assert speller.encode_pinyin(speller.decode_pinyin(ids)) == ids
    every = speller._transcriber.entries
    assert speller.encode_pinyin(speller.decode_pinyin(every)) == every
    assert speller.encode_pinyin("mao1") == row("mao1")
    assert speller.encode_pinyin(["de", "de5", "di", "di5"]) == rows("de5 de5 di di")
    array = speller.encode_pinyin(np.array([["nv3", None], ["a", "nv3"]]))
    check_same(array, [rows("nv3 _"), rows("a5 nv3")], "np")
    assert speller.encode_pinyin(np.array([], str)).shape == (0, 8)


@pytest.mark.parametrize("kind", KINDS)
def test_split_pinyin(speller, kind):
    ids = [rows("mao1 an1 nv3"), rows("di de5 _"), rows("zhuang4 hng5 ve2")]
    expected = [
        [[6, 5, 1], [0, 3, 1], [10, 33, 3]],
        [[8, 11, 5], [8, 6, 5], [0, 0, 0]],
        [[1, 28, 4], [14, 0, 5], [0, 34, 2]],
    ]
    check_same(speller.split_pinyin(as_kind(ids, kind)), expected, kind)
    check_same(speller.split_pinyin(as_kind(row("mao1"), kind)), [6, 5, 1], kind)
    flat = np.reshape(ids, (3, 24)).tolist()
    check_same(speller.split_pinyin(as_kind(flat, kind)), expected, kind)


def test_split_pinyin_reads_ragged_and_packed_rows(speller):
    expected = speller.split_pinyin(speller(SENTENCES)["pinyin_ids"])
    assert expected[0][4] == [6, 5, 1]
    column = Dataset(speller.encode_columns(SENTENCES, packed=True))["pinyin_ids"]
    assert speller.split_pinyin(column) == speller.split_pinyin(column[:]) == expected


def test_homophones(speller):
    assert {*speller.homophones("气")} == {*"汽器七氣迄"}
    assert {*speller.homophones("气", tone=True)} == {*"汽器氣迄"}
    assert speller.homophones("气")[-1] == "氣"
    assert {*speller.homophones("行")} == {*"航杭型形〇"}  # The dictionary has xing1 for 〇.
    assert speller.homophones("矛") == ["毛", "猫"]  # Itself not in the vocabulary.
    assert speller.homophones("a") == []


def test_typos_follow_the_reading_in_context(in_context):
    replaced = [text[1] for text in in_context.add_typos(["银行", "天行"] * 400, rate=1, seed=0)]
    assert {*replaced[::2]} == {*"航杭"}
    assert {*replaced[1::2]} == {*"型形"}


@given(st.lists(CHINESE | ANY_TEXT, max_size=4), st.floats(0, 1), st.integers(0, 9))
def test_typos_change_only_han_characters(speller, texts, rate, seed):
    noisy = speller.add_typos(texts, rate=rate, seed=seed)
    assert noisy == speller.add_typos(texts, rate=rate, seed=seed)
    for text, mistyped in zip(texts, noisy, strict=True):
        for old, new in zip(text, mistyped, strict=True):
            assert old == new or (is_han(old) and new in speller.homophones(old))


def test_typos_have_the_rate_and_prefer_common_characters(speller):
    typos = Counter(speller.add_typos("气" * 4000, rate=0.25, seed=1))
    assert typos["气"] == 3000
    assert typos["器"] > 10 * typos["迄"]
    assert typos["氣"] == 0  # The same character, in its traditional form.
    assert (
        60 < sum(speller.add_typos("气", rate=0.25, seed=seed) != "气" for seed in range(400)) < 140
    )


def test_typos_without_a_seed_follow_set_seed(speller):
    def two():
        transformers.set_seed(3)
        return [speller.add_typos("天气" * 50, rate=0.2) for _ in range(2)]

    first, second = two()
    assert first != second
    assert two() == [first, second]


def test_typos_in_real_texts(real_bert):
    texts = [record["text"] for record in reference.records("chinesebert-corpus.jsonl.gz")]
    clean, noisy = "".join(texts), "".join(real_bert.add_typos(texts, rate=0.2, seed=0))
    changed = sum(old != new for old, new in zip(clean, noisy, strict=True))
    assert changed == pytest.approx(0.2 * count_han(clean), abs=1)


@pytest.mark.parametrize("kind", KINDS)
def test_rewrite(speller, kind):
    text = "我买了iPhone15，天汽 很好"
    ids = as_kind(speller.encode("我买了iphone15，天气很好"), kind)
    assert speller.rewrite(text, ids) == "我买了iPhone15，天气 很好"
    batch = speller(["天气", "银行行长"], padding=True)["input_ids"]
    assert speller.rewrite(["天汽", "银航行长"], as_kind(batch, kind)) == ["天气", "银行行长"]


def test_rewrite_changes_only_single_han_characters(speller):
    ids = speller.convert_tokens_to_ids(["天", "天", "天", "，", "[UNK]", "ok", "气", "天"])
    assert speller.rewrite("A，汽汽汽狗", ids) == "A，汽汽汽气"
    assert speller.rewrite("天汽", [-100] * 4) == "天汽"


def test_rewrite_of_truncated_and_left_padded_rows(speller):
    ids = speller.encode("天气很好", truncation=True, max_length=4)
    assert speller.rewrite("天汽很好", ids) == "天气很好"
    left = copy.copy(speller)
    left.padding_side = "left"
    assert left.rewrite("天汽", left.encode("天气", padding="max_length", max_length=9)) == "天气"


def test_rewrite_tells_the_layout_from_the_ids(speller):
    text, stray = "天天天气很好", speller.convert_tokens_to_ids("的")
    left = speller.encode(text, padding="max_length", max_length=10, padding_side="left")
    cut = speller.encode(text, truncation=True, max_length=4)
    for ids in (left, cut + [stray] * 6, cut + [stray] * 4, speller.encode(text, "银行")):
        assert speller.rewrite(text, ids) == text
    assert speller.rewrite("天[SEP]汽", speller.encode("天[SEP]气")) == "天[SEP]气"
    assert speller.rewrite("한天汽", speller.encode("한天气")) == "한天气"


def test_rewrite_refuses_what_the_ids_cannot_tell(speller):
    stray, bare = [speller.convert_tokens_to_ids("的")], speller.encode("天气很好")[1:-1]
    for text, ids in (
        ("天气很好", [*bare, 0, 0]),
        ("天气很好", speller.encode("银行天气很好")),
        ("银行天气很好", speller.encode("天气很好")),
        ("天气很好", stray * 3 + bare + stray),
        ("天气很好银行", stray + bare[:2] + stray * 7),
    ):
        with pytest.raises(ValueError, match="Pass the call's result as encoding="):
            speller.rewrite(text, ids)


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("options", [{}, {"max_length": 6}, {"add_special_tokens": False}])
def test_rewrite_with_arbitrary_predictions_outside_the_text(speller, side, options):
    texts, options = ["天汽", "银航行长很好"], options | {"truncation": True, "padding_side": side}
    options |= {"padding": True, "pad_to_multiple_of": 2, "return_tensors": "np"}
    given = speller(texts, return_offsets_mapping=True, **options)
    ids = speller(["天气", "银行行长很好"], **options)["input_ids"]
    ids[given["offset_mapping"][..., 1] == 0] = speller.convert_tokens_to_ids("的")
    ways = [{"encoding": given}, {"encoding": dict(given)}]
    if "add_special_tokens" not in options:
        ways += [{"attention_mask": given["attention_mask"]}]
    for way in ways:
        assert speller.rewrite(texts, ids, **way) == ["天气", "银行行长很好"]


@pytest.mark.parametrize("stride", [0, 2])
def test_rewrite_puts_each_window_in_its_place(speller, stride):
    options = {"truncation": True, "max_length": 6, "return_overflowing_tokens": True}
    wrong, right = ["银航行长，天汽很好", "天汽"], ["银行行长，天气很好", "天气"]
    for part in (slice(None), 0):
        given, ids = (speller(each[part], stride=stride, **options) for each in (wrong, right))
        assert speller.rewrite(wrong[part], ids["input_ids"], encoding=given) == right[part]
    with pytest.raises(ValueError, match="not those of text 0"):
        speller.rewrite(right[0], ids["input_ids"], encoding=given)
    with pytest.raises(ValueError, match="does not line up"):
        speller.rewrite(wrong[0], ids["input_ids"][1])


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda t: t.convert_ids_to_pinyin_ids([1, 99999]), ValueError, "99999.*not an id"),
        (lambda t: t.convert_ids_to_pinyin_ids([-1]), ValueError, "-1.*not an id"),
        (lambda t: t.convert_ids_to_pinyin_ids(np.ones((2, 3))), TypeError, "integers.*argmax"),
        (lambda t: t.convert_ids_to_pinyin_ids("银行"), TypeError, "must hold integers"),
        (lambda t: t.convert_ids_to_pinyin_ids([1, None]), TypeError, "must hold integers"),
        (lambda t: t.convert_ids_to_pinyin_ids([1, [2]]), TypeError, "must hold integers"),
        (lambda t: t.convert_ids_to_pinyin_ids(t("猫")), TypeError, "must hold integers"),
        (lambda t: t.encode_pinyin("māoo"), ValueError, "not a pinyin syllable"),
        (lambda t: t.encode_pinyin("yin2 hang2"), ValueError, "Spell one syllable"),
        (lambda t: t.encode_pinyin([3]), TypeError, "must be a string"),
        (lambda t: t.split_pinyin([1, 2, 3]), ValueError, "rows of 8"),
        (lambda t: t.split_pinyin([-100] * 8), ValueError, "not in the pinyin alphabet"),
        (lambda t: t.split_pinyin([99] * 8), ValueError, "not in the pinyin alphabet"),
        (lambda t: t.homophones("天气"), ValueError, "one character"),
        (lambda t: t.homophones(5), TypeError, "expected a string"),
        (lambda t: t.add_typos(["天"], rate=20), ValueError, "from 0 to 1"),
        (lambda t: t.add_typos(["天", None], rate=0.1), TypeError, "row 1"),
        (lambda t: t.rewrite("天气很好", [5, 6, 7]), ValueError, "3 ids, but the text has 6"),
        (lambda t: t.rewrite(["天"], [[1], [2]]), ValueError, "1 texts but 2 rows"),
        (lambda t: t.rewrite("天", np.ones((3, 9))), TypeError, "argmax"),
        (lambda t: t.rewrite("天", [101, 99999, 102]), ValueError, "99999"),
    ],
)
def test_bad_input(speller, use, error, message):
    with pytest.raises(error, match=message):
        use(speller)
