import copy
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import transformers
from hypothesis import given, settings, strategies as st

from extra_tokenizers import SpellingCorrector
from extra_tokenizers.pinyin.han import han_positions, is_han
from extra_tokenizers.spelling import pieces
from extra_tokenizers.spelling.confusions import Confusions, Likeness, script_of
from extra_tokenizers.spelling.draft import Draft
from extra_tokenizers.spelling.terms import Words
from tests.support.process import needs_torch

pytestmark = pytest.mark.filterwarnings("error:.*pinyin")


def test_one_text_gives_one_result_and_a_list_a_list(corrector):
    edit = {"start": 3, "old": "汽", "new": "气", "score": pytest.approx(0.75, abs=0.25)}
    assert corrector("今天天汽很好") == {"text": "今天天气很好", "edits": [edit]}
    results = corrector(np.array(["我很高心", "", "OK 🙂", "他在银行"]))
    assert [each["text"] for each in results] == ["我很高兴", "", "OK 🙂", "他在银行"]
    assert [len(each["edits"]) for each in results] == [1, 0, 0, 0]
    assert corrector([]) == []


def test_keep_and_threshold(corrector):
    for keep in ("高心", ["", "猫", "很高心"], {"心"}):
        assert corrector("我很高心", keep=keep)["edits"] == []
    assert corrector("我很高心", keep=["心高", "很高"])["text"] == "我很高兴"
    assert corrector("我很高心", threshold=1)["edits"] == []


def test_pronouns_and_scripts_stay(corrector):
    assert corrector("她在银行")["edits"] == corrector("我很高興")["edits"] == []
    assert "气" not in corrector("今天天汽很好興", threshold=0)["text"]


@pytest.mark.parametrize(
    ("written", "candidate", "text", "is_forbidden"),
    [
        *[("他", "它", "", True), ("著", "着", "", True), ("後", "后", "", True)],
        *[("汽", "氣", "这", True), ("汽", "氣", "這", False)],
        *[("汽", "气", "这", False), ("汽", "气", "這", True)],
        *[("理", "里", "這", False), ("理", "里", "这", False)],
    ],
)
def test_which_swaps_are_forbidden(written, candidate, text, is_forbidden):
    found = Confusions([written, candidate]).of(0, script_of(text))[1]
    assert bool(found & Likeness.FORBIDDEN) == is_forbidden


@pytest.mark.parametrize(
    "pair", ["张脏", "吃次", "是四", "南兰", "心兴", "绿路", "行航", "还换", "還换", "乐月"]
)
def test_near_sounds(pair):
    found = Confusions([*pair, "猫"]).of(0, 1) & Likeness.NEAR_SYLLABLE
    assert found.astype(bool).tolist() == [True, True, False]


TEXTS = st.lists(
    st.sampled_from([*"天汽高心 A🙂鑫한\n\u200b\uf900", "[MASK]", "ｏｋ"]), max_size=60
)


@settings(max_examples=25)
@given(st.lists(TEXTS.map("".join), max_size=3))
def test_only_known_han_characters_change_in_any_batch(corrector, texts):
    alone = copy.copy(corrector)
    alone.batch_size = 1
    results = corrector(texts, threshold=0.01)
    for text, result in zip(texts, results, strict=True):
        chars = list(text)
        for edit in result["edits"]:
            assert chars[edit["start"]] == edit["old"] != edit["new"]
            assert edit["old"] in "天汽高心"
            assert is_han(edit["new"])
            chars[edit["start"]] = edit["new"]
        assert result["text"] == "".join(chars)
    assert [each["text"] for each in alone(texts, threshold=0.01)] == [x["text"] for x in results]


@given(TEXTS.map("".join), st.integers(1, 20), st.sampled_from(["天", "天天", "汽高心"]))
def test_pieces_open_each_character_once(text, size, word):
    starts = [at for at in range(len(text)) if text.startswith(word, at)]
    kept = {at + step for at in starts for step in range(len(word))}
    found = [*pieces.cut(text, Draft(text, Words([word]), Words([])).is_fixed, 1, size)]
    assert all(text.startswith(each.text, at) and len(each.text) <= size for at, each in found)
    opened = [start + at for start, each in found for at in sorted(each.places)]
    assert opened == [at for at in han_positions(text) if at not in kept]


@contextmanager
def shapes_at(module):
    shapes = []
    with module.register_forward_pre_hook(lambda _, given: shapes.append(given[0].shape)):
        yield shapes


def test_a_long_text_is_corrected_to_its_end_in_small_batches(corrector):
    text = "".join(f"他在银行{' ' * 20}{number:<20}" for number in range(300)) + "。我很高心"
    with shapes_at(corrector.model.get_input_embeddings()) as shapes:
        assert corrector(text)["text"].endswith("我很高兴")
    assert np.max(shapes, axis=0).tolist() <= [corrector.batch_size, 24]


def test_equal_pieces_are_examined_once_and_the_head_runs_only_where_needed(corrector):
    corrector("猫")  # The first call tries the head out.
    with (
        shapes_at(corrector.model.get_input_embeddings()) as inputs,
        shapes_at(corrector.model.get_output_embeddings()) as outputs,
    ):
        results = corrector(["我很高心"] * 40)
    assert [each["text"] for each in results] == ["我很高兴"] * 40
    assert {rows for rows, _ in inputs} == {1}
    assert max(places for places, _ in outputs) == 4


def test_a_head_that_cannot_run_alone_gives_the_same(folders):
    class Wrapped(transformers.BertForMaskedLM):
        def forward(self, **inputs):
            return (super().forward(**inputs).logits + 5,)

    plain = SpellingCorrector.from_pretrained(folders / "bert", dtype="float32", device="cpu")
    wrapped = SpellingCorrector(Wrapped.from_pretrained(folders / "bert"), plain.tokenizer)
    (edit,) = plain("我很高心")["edits"]
    assert wrapped("我很高心")["edits"] == [
        edit | {"score": pytest.approx(edit["score"], abs=1e-4)}
    ]
    assert (plain._model._runtime._head is None, wrapped._model._runtime._head is None) == (
        False,
        True,
    )


def test_a_stock_tokenizers_backend_keeps_its_settings(folders):
    corrector = SpellingCorrector.from_pretrained(folders / "bert")
    corrector.tokenizer("猫", max_length=16, truncation=True, padding="max_length")
    before = corrector.tokenizer.backend_tokenizer.to_str()
    corrector("我很高心")
    assert corrector.tokenizer.backend_tokenizer.to_str() == before


def test_a_model_that_sees_padding_gives_the_same_in_any_batch(folders):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folders / "bert")
    transformers.set_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = transformers.FNetConfig(vocab_size=len(tokenizer), initializer_range=0.5, **sizes)
    corrector = SpellingCorrector(transformers.FNetForMaskedLM(config), tokenizer, threshold=0)
    alone = corrector("我很高心")["edits"]
    beside_longer = corrector(["我很高心", "今天天汽很好，他在银行"])[0]["edits"]
    assert alone
    assert beside_longer == [edit | {"score": pytest.approx(edit["score"])} for edit in alone]


@pytest.mark.parametrize("name", ["bert", "chinesebert"])
def test_the_hubs_options_reach_both_the_model_and_the_tokenizer(folders, name):
    corrector = SpellingCorrector.from_pretrained(folders, subfolder=name, dtype="float32")
    assert corrector("我很高心")["text"] == "我很高兴"


def test_two_typos_side_by_side(corrector):
    result = corrector("今天田汽很好", threshold=0.1)
    assert result["text"] == "今天天气很好"
    assert [(each["start"], each["old"]) for each in result["edits"]] == [(2, "田"), (3, "汽")]


def test_the_models_mode_makes_no_difference(folders):
    corrector = SpellingCorrector.from_pretrained(folders / "bert")
    expected = corrector("我很高心")
    corrector.model.train()
    assert corrector("我很高心") == expected
    assert corrector.model.training


def test_chinesebert_is_recognized_and_its_masks_have_no_pinyin(folders):
    corrector, batches = SpellingCorrector.from_pretrained(folders / "chinesebert"), []
    corrector("猫")
    corrector.model.base_model.register_forward_pre_hook(
        lambda *given: batches.append(copy.deepcopy(given[2])), with_kwargs=True
    )
    corrector("我很高心")
    first, second, *_ = (
        corrector.tokenizer.decode_pinyin(each["pinyin_ids"][0]) for each in batches
    )
    assert (first[4], second[4]) == ("xin1", None)


def test_wrong_models_are_refused(folders, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(folders / "bert")
    model = transformers.AutoModelForMaskedLM.from_pretrained(folders / "bert")
    for each in (model.bert, tokenizer):
        each.save_pretrained(tmp_path)
    with pytest.raises(ValueError, match="no trained masked language model"):
        SpellingCorrector.from_pretrained(tmp_path)
    with pytest.raises(ValueError, match="no masked language model's head"):
        SpellingCorrector(model.bert, tokenizer)
    sizes = {"vocab_size": len(tokenizer), "n_layer": 1, "n_embd": 8, "n_head": 1}
    for causal in (
        transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes)),
        transformers.BertForMaskedLM.from_pretrained(folders / "bert", is_decoder=True),
    ):
        with pytest.raises(ValueError, match="is a causal model, or has is_decoder=True"):
            SpellingCorrector(causal, tokenizer)
    english = {token: index for token, index in tokenizer.get_vocab().items() if token.isascii()}
    with pytest.raises(ValueError, match="no Chinese vocabulary"):
        SpellingCorrector(model, transformers.BertTokenizer(vocab=english))
    for options in ({"threshold": 2}, {"batch_size": 0}, {"device": "abacus"}):
        with pytest.raises(ValueError, match=next(iter(options))):
            SpellingCorrector(model, tokenizer, **options)
    with pytest.raises(TypeError, match="texts, row 1"):
        SpellingCorrector(model, tokenizer)(["猫", None])


def test_without_torch_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match="'train' extra"):
        SpellingCorrector.from_pretrained("anything")


@needs_torch
@pytest.mark.downloads
def test_the_default_model():
    corrector = SpellingCorrector.from_pretrained()
    right = ["我买了iPhone15，非常高兴。", "我們明天去公園玩。", "他在高新区工作。"]
    wrong = ["我买了iPhone15，非常高心。", "我們明天去公圓玩。", right[2]]
    assert [each["text"] for each in corrector(wrong, keep=["高新区"])] == right
    assert corrector(right[0] * 40 + wrong[0])["text"] == right[0] * 41
    for name in ("TCP/IP", "C/C++"):
        assert "高兴" in corrector(f"我今天非常高心所以想学习{name}协议。")["text"]
    assert corrector("这一节介绍卷积和池化。", words=["卷积核"])["edits"] == []
    assert corrector("我的同事张爱闻来了。", words=["张爱雯"])["text"] == "我的同事张爱雯来了。"
    assert corrector("他还没有偿换债务。")["text"] == "他还没有偿还债务。"
    assert corrector("我们要提高工作小绿。")["text"] == "我们要提高工作效率。"
    link = "https://example.com/安装说名.html"
    assert corrector(f"请看 {link}，我今天非常高心。")["text"] == f"请看 {link}，我今天非常高兴。"
