from itertools import product

import numpy as np
import pytest
import transformers
from datasets import Dataset
from hypothesis import given, settings, strategies as st

from extra_tokenizers import decode_answers, encode_questions
from tests.spans.conftest import byte_level
from tests.support import samples
from tests.support.round_trips import position_logits

CONTEXT = "".join(samples.SENTENCES)
pytestmark = pytest.mark.filterwarnings("error")


def row(answer=None, start=None, question="银行在", context=CONTEXT):
    starts = [context.index(answer) if start is None else start] if answer else []
    answers = {"text": [answer] if answer else [], "answer_start": starts}
    return {"question": question, "context": context, "answers": answers}


def round_trip(rows, tokenizer, allow_no_answer=False, **options):
    windows = encode_questions(rows, tokenizer, **options)
    found = decode_answers(
        rows, windows, *position_logits(windows), allow_no_answer=allow_no_answer
    )
    return [(each["start"], each["text"]) for each in found]


def test_windows_are_the_calls(any_tokenizer):
    options = {"max_length": 24, "stride": 6}
    windows = encode_questions(Dataset.from_list([row("重庆")]), any_tokenizer, **options).to_dict()
    expected = any_tokenizer(
        ["银行在"], [CONTEXT], truncation="only_second", return_overflowing_tokens=True, **options
    )
    assert {name: windows[name] for name in expected} == expected.data


def test_only_a_window_with_the_whole_answer_points_at_it(bert):
    rows = [row("中国的", context="北京是中国的首都"), row(context="猫")]
    windows = encode_questions(rows, bert, max_length=11, stride=2)
    assert [*zip(windows["start_positions"], windows["end_positions"], strict=True)] == [
        (0, 0),
        (5, 7),
        (0, 0),
    ]


@settings(max_examples=30)
@given(st.integers(0, 20), st.integers(1, 3), st.sampled_from(["猫", "猫" * 99]))
def test_any_answer_comes_back(any_tokenizer, start, length, question):
    context = "我喜欢猫 ok 酒店房间不大，服务很差。这首音乐很好听"
    answer = context[start : start + length]
    if answer.strip() and ("o" in answer) == ("k" in answer):
        rows = [row(answer, start, question, context)]
        found = round_trip(rows, any_tokenizer, max_length=20, stride=9)
        assert found == [(start + answer.startswith(" "), answer.strip())]


def test_a_long_question_is_cut_only_as_far_as_needed(bert):
    rows = [row("重庆", question="猫" * 40), row(question="猫" * 28, context="我")]
    windows = encode_questions(rows, bert, max_length=32, stride=16)
    cats = [ids.count(bert.convert_tokens_to_ids("猫")) for ids in windows["input_ids"]]
    assert cats[-2:] == [10, 28]
    assert max(map(len, windows["input_ids"])) == 32


def test_a_wrong_start_is_moved_to_the_nearest_place(bert):
    rows = [row("猫", start, context="猫在北京的猫") for start in (0, 2, 3, -1, 99)]
    with pytest.warns(UserWarning, match="nearest place: 4, the first in row 1"):
        assert [start for start, _ in round_trip(rows, bert)] == [0, 0, 5, 0, 5]


def test_an_occurrence_on_token_boundaries_wins(any_tokenizer, pieces):
    context = "12点开门，2点关门"
    with pytest.warns(UserWarning, match="nearest place: 1"):
        assert round_trip([row("2点", -1, context=context)], any_tokenizer)[0][0] == 6
    with pytest.warns(UserWarning, match="nearest place: 1"):  # 银行 is one token.
        assert round_trip([row("行", 0, context="银行很行")], pieces) == [(3, "行")]


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.integers(1, 40), st.booleans())
def test_top_k_gives_the_best_distinct_spans(any_tokenizer, seed, top_k, allow_no_answer):
    rows = [{"question": "猫", "context": "北京是中国的首都"}]
    windows = encode_questions(rows, any_tokenizer, answers=None, max_length=11, stride=3)
    logits = np.random.default_rng(seed).normal(size=(2, len(windows), 11))
    best, nulls = {}, []
    for window, starts, ends in zip(windows, *logits, strict=True):
        tokens = [(at, span) for at, span in enumerate(window["offset_mapping"]) if span[1]]
        for (first, (start, _)), (last, (_, end)) in product(tokens, tokens):
            if 0 <= last - first < 4:
                best[start, end] = max(best.get((start, end), -99), starts[first] + ends[last])
        nulls += [starts[0] + ends[0]] * window["special_tokens_mask"][0]
    best |= {(0, 0): min(nulls, default=-99)} if allow_no_answer else {}
    options = {"max_answer_length": 4, "allow_no_answer": allow_no_answer}
    (found,) = decode_answers(rows, windows, *logits, top_k=top_k, **options)
    expected = sorted(best, key=best.get, reverse=True)[:top_k]
    assert [(each["start"], each["end"]) for each in found] == expected
    assert decode_answers(rows, windows, *logits, **options) == found[:1]


def test_an_answer_that_fits_no_window_is_counted(bert):
    with pytest.warns(UserWarning, match="no window holds whole.*: 1, the first in row 1"):
        encode_questions([row("猫"), row(CONTEXT[:20])], bert, max_length=16)


@pytest.mark.parametrize(
    ("answers", "cause"),
    [
        ({"text": ["上海"], "answer_start": [0]}, "the answer '上海' is not in the context"),
        ({"text": ["猫"], "answer_start": []}, "expected"),
        ({"text": ["\u200b"], "answer_start": [1]}, "the tokenizer drops all"),
        ("猫", "expected"),
        (None, "expected"),
    ],
)
def test_a_bad_answer_names_its_row(bert, answers, cause):
    with pytest.raises(ValueError, match=f"answers, row 1: {cause}"):
        encode_questions([row(), row(context="猫\u200b") | {"answers": answers}], bert)


def test_no_answer_needs_the_option(bert):
    rows, options = [row("重庆"), row(), row(context="")], {"max_length": 16, "stride": 4}
    assert round_trip(rows, bert, True, **options) == [(9, "重庆"), (0, ""), (0, "")]
    assert [bool(text) for _, text in round_trip(rows, bert, **options)] == [True, True, False]


def test_the_best_span_is_in_the_context_in_order_and_short_enough(bert):
    rows = [{"q": "猫", "c": "北京是中国"}]
    windows = encode_questions(rows, bert, question="q", context="c", answers=None)
    assert "start_positions" not in windows.column_names
    #                  [CLS] 猫 [SEP] 北 京 是 中 国 [SEP] [PAD]
    starts = np.array([[0, 9, 9, 0, 5, 0, 1, 0, 9, 9]])
    ends = np.array([[0, 9, 9, 7, 0, 1, 0, 3, 9, 9]])
    for longest, text in ((4, "京是中国"), (3, "北")):
        (found,) = decode_answers(
            rows, windows, starts, ends, context="c", max_answer_length=longest
        )
        assert found["text"] == text
    chances = [
        np.exp(each[0, 3]) / np.exp(each[0, [0, 3, 4, 5, 6, 7]]).sum() for each in (starts, ends)
    ]
    assert found["score"] == pytest.approx(np.prod(chances))


def test_no_rows(any_tokenizer):
    empty = Dataset.from_list([row()]).select([])
    assert round_trip([], any_tokenizer) == round_trip(empty, any_tokenizer) == []


def one_hot(window, start, end):
    size = len(window["input_ids"])
    return [9.0 * np.eye(size)[start]], [9.0 * np.eye(size)[end]]


@pytest.mark.parametrize("allow_no_answer", [False, True])
def test_a_blank_context_scores_0(bert, allow_no_answer):
    rows = [{"question": "在", "context": " "}]
    windows = encode_questions(rows, bert, answers=None)
    logits = one_hot(windows[0], 0, 0)
    (answer,) = decode_answers(rows, windows, *logits, allow_no_answer=allow_no_answer)
    assert answer == {"start": 0, "end": 0, "text": "", "score": 0}


def test_an_answer_does_not_start_with_white_space():
    rows = [{"question": "q", "context": "x\t in"}]
    windows = encode_questions(rows, byte_level(), answers=None)
    for start in (2, 3, 4):
        assert decode_answers(rows, windows, *one_hot(windows[0], start, 5))[0]["text"] == "in"


def test_xlnet_has_the_context_first_and_no_answer_at_its_cls():
    tokenizer = transformers.XLNetTokenizer(
        vocab=[(piece, -1.0) for piece in ["<unk>", "<pad>", "<cls>", "<sep>", "▁", *"abcdq"]]
    )
    answers = {"text": ["d"], "answer_start": [3]}
    rows = [{"question": "q", "context": "abcd", "answers": answers}]
    windows = encode_questions(rows, tokenizer, max_length=8, stride=0)
    assert [tokenizer.convert_ids_to_tokens(ids) for ids in windows["input_ids"]] == [
        ["▁", "a", "b", "<sep>", "▁", "q", "<sep>", "<cls>"],
        ["c", "d", "<sep>", "▁", "q", "<sep>", "<cls>"],
    ]
    assert windows["start_positions"][:] == windows["end_positions"][:] == [7, 1]
    for second, text in ((1, "d"), (6, "")):
        logits = [9.0 * np.eye(8)[7], 9.0 * np.eye(7)[second]]
        (answer,) = decode_answers(rows, windows, logits, logits, allow_no_answer=True)
        assert answer["text"] == text
