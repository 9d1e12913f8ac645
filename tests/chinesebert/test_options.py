"""`context` and `join_han`."""

import copy
import pickle
from unittest import mock

import pytest
from datasets.fingerprint import Hasher
from hypothesis import given, strategies as st
from transformers import AutoTokenizer, PreTrainedTokenizerFast, pipeline

from extra_tokenizers import ChineseBertTokenizer
from extra_tokenizers.encoding import plan
from tests.support import reference
from tests.support.oracle import check_call
from tests.support.samples import SENTENCES, wordpieces
from tests.support.strategies import ADDED, ANY_TEXT, CHINESE

VOCAB = {token: i for i, token in enumerate([*wordpieces(), *"銀樂慶乾淨隆髮发天雨带伞"])}
PHRASES = {"单老师": "shan4 lao3 shi1", "银行": "yin1 hang1"}


def make(**options):
    return ChineseBertTokenizer(VOCAB, **options)


def read(tokenizer, text, **options):
    ids = tokenizer(text, add_special_tokens=False, **options)["pinyin_ids"]
    return " ".join(syllable or "_" for syllable in tokenizer.decode_pinyin(ids))


@pytest.mark.parametrize(
    ("context", "text", "expected"),
    [
        ("exact", "銀行的音樂", "yin2 xing2 de5 yin1 le4"),
        ("loose", "銀行的音樂", "yin2 hang2 de5 yin1 yue4"),
        ("exact", "银 行 在 重 庆", "yin2 xing2 zai4 zhong4 qing4"),
        ("loose", "银 行 在 重 庆", "yin2 hang2 zai4 chong2 qing4"),
        ("loose", "銀\u3000\t行，重\n慶", "yin2 hang2 _ zhong4 qing4"),
        ("loose", "乾淨，乾隆，乾", "gan1 jing4 _ qian2 long2 _ qian2"),
        ("none", "银行的音乐", "yin2 xing2 de5 yin1 le4"),
        ("exact", "狗a〇，〇", "gou3 _ ling2 _ ling2"),
        ("none", "狗a〇，〇", "_ _ _ _ ling2"),  # [UNK] and a ## piece.
    ],
)
def test_readings(context, text, expected):
    tokenizer = make(context=context)
    assert read(tokenizer, text) == expected
    assert read(tokenizer, text, return_offsets_mapping=True) == expected


def test_words_and_pieces_follow_the_context():
    words = {"text": ["銀", "行"], "is_split_into_words": True}
    assert read(make(context="loose"), **words) == "yin2 hang2"
    assert [each.reading for each in make(context="loose").pre_tokenize("銀 行")][1] == "hang2"
    pieces = make(context="none").pre_tokenize("银行狗")
    assert [each.reading for each in pieces] == ["yin2", "xing2", None]


def test_fixed_phrases_win_in_every_context():
    assert read(make(context="none", phrases=PHRASES), "银行，行") == "yin1 hang1 _ xing2"
    loose = make(context="loose", phrases=PHRASES | {"行": "heng2", "髮": "fa4", "发": "fa2"})
    assert read(loose, "銀 行，行髮发") == "yin1 hang1 _ heng2 fa4 fa2"


@pytest.fixture(scope="module", params=[{}, PHRASES], ids=["", "phrases"])
def tokenizers(request):
    return {name: make(context=name, phrases=request.param) for name in ("loose", "none")}


@pytest.mark.parametrize("context", ["loose", "none"])
@given(
    texts=st.lists(CHINESE | ANY_TEXT | st.text("銀行樂音 \n"), min_size=1, max_size=3),
    added=st.lists(ADDED.filter(lambda token: token.content.strip()), max_size=1),
    short=st.sampled_from([0, 10**6]),
)
def test_every_path_agrees(tokenizers, context, texts, added, short):
    tokenizer = copy.deepcopy(tokenizers[context]) if added else tokenizers[context]
    tokenizer.add_tokens(added)
    with mock.patch.object(plan, "SHORT", short):
        for each in (texts, *texts):
            check_call(tokenizer, each)
    by_stock = tokenizer([*texts, ("猫", "猫")])["pinyin_ids"][:-1]  # For a mixture of pairs.
    assert tokenizer.encode_columns(texts)["pinyin_ids"].to_pylist() == by_stock


@pytest.mark.parametrize("context", ["loose", "none"])
def test_ordinary_text_stays_on_the_fast_path(context):
    tokenizer = make(context=context)
    with mock.patch.object(PreTrainedTokenizerFast, "_encode_plus", None):
        assert len(tokenizer(SENTENCES * 50)["pinyin_ids"]) == len(SENTENCES) * 50
        assert len(tokenizer("銀 行")["pinyin_ids"]) == 4


def test_without_context_each_token_is_read_as_pypinyin_reads_it():
    from pypinyin import Style, pinyin

    folder = reference.path("chinesebert-tokenizer")
    tokenizer = ChineseBertTokenizer.from_pretrained(folder, context="none", readings="pypinyin")
    encoded = tokenizer(" ".join(tokenizer.get_vocab()), verbose=False)
    tokens = tokenizer.convert_ids_to_tokens(encoded["input_ids"])
    for token, row in zip(tokens, encoded["pinyin_ids"], strict=True):
        found = pinyin(token, Style.TONE3, errors="ignore") if len(token) == 1 else []
        expected = found[0][0] if found and found[0][0].isascii() else None
        assert row == tokenizer.encode_pinyin(expected), token


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("天雨， 带伞", "天雨，带伞"),
        ("ok abc 天 play，ok ok。", "ok abc天play，ok ok。"),
        ("playing ok", "playing ok"),
    ],
)
def test_join_han(text, expected):
    plain, joining = make(), make(join_han=True)
    ids = plain.encode(text)
    assert joining.decode(ids, skip_special_tokens=True) == expected
    assert joining.batch_decode([ids], skip_special_tokens=True) == [expected]
    assert joining.convert_tokens_to_string(plain.tokenize(text)) == expected
    assert plain.decode(ids[1:-1], join_han=True) == expected
    assert plain.decode(plain.encode("天雨")) == "[CLS] 天 雨 [SEP]"


def test_join_han_in_pipelines(model_folder):
    import extra_tokenizers as ours

    tokenizer = ChineseBertTokenizer.from_pretrained(model_folder, join_han=True)
    model = ours.ChineseBertForMaskedLM.from_pretrained(model_folder)
    (filled,) = pipeline("fill-mask", model, tokenizer=tokenizer)("我喜欢[MASK]。", targets="猫")
    assert filled["sequence"] == "我喜欢猫。"
    model = ours.ChineseBertForTokenClassification.from_pretrained(model_folder, num_labels=1)
    tag = pipeline("ner", model, tokenizer=tokenizer, aggregation_strategy="simple")
    assert [entity["word"] for entity in tag("北京，中国")] == ["北京，中国"]


DEFAULTS = {"context": "exact", "join_han": False}


@pytest.mark.parametrize(
    "options", [DEFAULTS, {"context": "loose"}, {"context": "none"}, {"join_han": True}]
)
def test_options_are_saved_pickled_and_hashed(options, tmp_path):
    tokenizer = make(**options)
    tokenizer.save_pretrained(tmp_path)
    for again in (AutoTokenizer.from_pretrained(tmp_path), pickle.loads(pickle.dumps(tokenizer))):
        assert {name: getattr(again, name) for name in options} == options
        assert again("銀 行，银行").data == tokenizer("銀 行，银行").data
    assert (Hasher.hash(tokenizer) == Hasher.hash(make())) == (options == DEFAULTS)
    assert AutoTokenizer.from_pretrained(tmp_path, **DEFAULTS).context == "exact"


def test_bad_options_are_refused(bert):
    with pytest.raises(ValueError, match="context must be 'exact', 'loose' or 'none', not None"):
        make(context=None)
    with pytest.raises(TypeError, match="join_han must be True or False"):
        make(join_han="false")
    with pytest.raises(TypeError, match="'context' is an option of the tokenizer"):
        bert("猫", context="loose")
