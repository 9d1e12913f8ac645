"""Answers as a start and an end token in each window, and back."""

import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from transformers import PreTrainedTokenizerBase

from extra_tokenizers.encoding.rows import NONE, OFFSETS, Rows
from extra_tokenizers.runtime.private_backend import with_private_backend
from extra_tokenizers.spans import annotations, gold_answers
from extra_tokenizers.spans.locating import Locator
from extra_tokenizers.spans.logits import POSITIONS, Logits, StoredWindows, Window, softmax
from extra_tokenizers.spans.mapping import Columns, encode_all
from extra_tokenizers.spans.texts import EncodedTexts
from extra_tokenizers.spans.windows import Encoded, Windower
from extra_tokenizers.utils.aliases import Split
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.utils.ragged import Array, boundaries, where
from extra_tokenizers.utils.raw_rows import column_of

if TYPE_CHECKING:
    from datasets import Dataset, IterableDataset


class Answer(TypedDict):
    """An answer that was found. "No answer" is the empty span at 0.

    `score` is the probability of its start times that of its end, within its window.
    """

    start: int
    end: int
    text: str
    score: float


class _Candidate(NamedTuple):
    logit_sum: float
    score: float
    start: int
    end: int


def encode_questions(
    data: Split | Mapping[str, Split],
    tokenizer: PreTrainedTokenizerBase,
    *,
    question: str = "question",
    context: str = "context",
    answers: str | None = "answers",
    max_length: int | None = None,
    stride: int | None = None,
    **options: Any,
) -> "Dataset | IterableDataset | dict[str, Dataset | IterableDataset]":
    """Make a dataset with a row for each window of each context, and its answer's positions.

    `start_positions` and `end_positions` point at the CLS token in a window without the whole
    answer. A long question is cut. An `answer_start` that is off is moved, with a warning.

    Args:
        data: A list of rows, or what `encode_dataset` takes.
        tokenizer: A fast tokenizer.
        answers: The column of `{"text": [...], "answer_start": [...]}`, or of lists of
            `{"text", "answer_start"}`. The first answer counts. None for unlabelled rows.
        max_length: The most tokens in a window. The default is the tokenizer's limit, up to 512.
        stride: The tokens that neighbouring windows share. The default is a quarter window.
        **options: Those of `encode_dataset`, such as `packed` and `num_proc`.
    """
    windower = Windower.pop_from_options(tokenizer, max_length, stride, options)
    encode = partial(encode_batch, windower, question, context, answers)
    names = [question, context] if answers is None else [question, context, answers]
    return encode_all(data, windower, lambda split: encode, Columns(names), options)


def decode_answers(
    data: Split,
    windows: Split,
    start_logits: Logits,
    end_logits: Logits | None = None,
    *,
    context: str = "context",
    max_answer_length: int = 128,
    allow_no_answer: bool = False,
    top_k: int | None = None,
) -> list[Answer] | list[list[Answer]]:
    """Find each row's answer: the span, in any window, whose two logits sum highest.

    Args:
        windows: What `encode_questions` has made of `data`.
        start_logits: One padded array, or a list with an array for each window or batch. So is
            `end_logits`. In place of both, pass the whole result of `Trainer.predict`, or what
            `compute_metrics` gets. Its `label_ids` are then checked against the windows.
        max_answer_length: The most tokens in an answer.
        allow_no_answer: Give the empty span at 0 if, in every window, the CLS token scores higher
            than that best span.
        top_k: Give each row a list of up to this many distinct spans, the highest sum first.
    """
    decoder = Decoder(max_answer_length, allow_no_answer, top_k)
    texts = column_of(data, context)
    by_text = StoredWindows(windows, texts).with_position_logits(start_logits, end_logits)
    return list(map(decoder.decode_text, texts, by_text))


def encode_batch(
    windower: Windower,
    question: str,
    context: str,
    answers: str | None,
    batch: dict[str, Any],
    first_row: int,
) -> Encoded:
    """The windows of a batch, which is given by column. With `answers` they have positions."""
    context_first = _ends_with_cls(windower.tokenizer)
    names = [context, question] if context_first else [question, context]
    texts = windower.encode(batch, names, 0 if context_first else 1, first_row)
    offsets = np.zeros_like(texts.rows.columns[OFFSETS])
    offsets[texts.index, 0] = texts.starts
    offsets[texts.index, 1] = texts.ends
    texts.rows.columns[OFFSETS] = offsets
    rows, firsts, counts = windower.cut(texts)
    if answers is None:
        return Encoded(rows, {}, {})

    assert rows.examples is not None
    tokens, moved = _find_answers(as_list(batch[answers]) or [], answers, texts)
    in_window = tokens[rows.examples] - firsts[:, None]
    is_whole = (in_window[:, 0] >= 0) & (in_window[:, 1] < counts)
    context_starts = _first_token_of(texts.side, rows)
    no_answer = _cls_tokens(_first_token_of(NONE, rows), rows.lengths - 1, context_first)
    positions = np.where(is_whole[:, None], in_window + context_starts[:, None], no_answer[:, None])
    lost = tokens[:, 0] != NONE
    lost[rows.examples[is_whole]] = False
    notes = {"answer_moved": moved, "answer_lost": lost}
    return Encoded(rows, dict(zip(POSITIONS, positions.T, strict=True)), notes)


def _ends_with_cls(tokenizer: PreTrainedTokenizerBase) -> bool:
    """XLNet's rows do. As in transformers' `run_qa`, its context then goes before the question."""
    with with_private_backend(tokenizer) as private:
        ids = private.encode("a", verbose=False)
    return bool(ids) and ids[0] != ids[-1] == tokenizer.cls_token_id


def _cls_tokens(first_special: Array, last_special: Array, context_first: bool) -> Array:
    """The token that stands for "no answer": XLNet's CLS is last, and any other model's first."""
    return last_special if context_first else first_special


def _first_token_of(sequence_id: int, rows: Rows) -> Array:
    """Where each row's first token with this sequence id is, or 0 if it has none.

    >>> rows = Rows(np.array([3, 1]), {"sequence_ids": np.array([0, 1, 1, 0])})
    >>> _first_token_of(1, rows).tolist()
    [1, 0]
    """
    sequence_ids = rows.columns["sequence_ids"]
    row_starts = boundaries(rows.lengths)[:-1]
    matches = np.append(where(sequence_ids == sequence_id), len(sequence_ids))
    in_row = matches[matches.searchsorted(row_starts)] - row_starts
    return np.where(in_row < rows.lengths, in_row, 0)


def _find_answers(entries: list[Any], name: str, texts: EncodedTexts) -> tuple[Array, Array]:
    """The first and the last token of each context's answer, or -1, and whether it was moved."""
    tokens = np.full((len(entries), 2), NONE)
    moved = np.zeros(len(entries), bool)
    for row, entry in enumerate(entries):
        with annotations.naming(name, texts.first_row + row):
            answer = gold_answers.read_first_answer(entry, texts.texts[row])
            if answer:
                tokens[row], moved[row] = _find_answer(*answer, texts, row)
    return tokens, moved


def _find_answer(
    answer: str, given: int, texts: EncodedTexts, row: int
) -> tuple[tuple[int, int], bool]:
    wanted = answer.strip()
    given += len(answer) - len(answer.lstrip())
    start = Locator(texts.texts[row], partial(texts.cuts_token, row)).locate(wanted, given)
    if start is None:
        raise ValueError(f"the answer {reprlib.repr(wanted)} is not in the context.")
    tokens = texts.tokens_of(row)
    first = int(texts.ends[tokens].searchsorted(start, "right"))
    last = int(texts.starts[tokens].searchsorted(start + len(wanted))) - 1
    if first > last:
        raise ValueError(f"the tokenizer drops all of the answer {wanted!r}.")
    return (first, last), start != given


@dataclass(frozen=True)
class Decoder:
    """The options of `decode_answers`."""

    max_answer_length: int
    allow_no_answer: bool
    top_k: int | None

    def __post_init__(self) -> None:
        if self.max_answer_length < 1:
            raise ValueError(f"max_answer_length must be at least 1, not {self.max_answer_length}.")
        if not (self.top_k is None or (isinstance(self.top_k, Integral) and self.top_k >= 1)):
            raise ValueError(f"top_k must be a positive integer or None, not {self.top_k!r}.")

    def decode_text(self, text: str, windows: list[Window]) -> Any:
        """One context's `Answer`, or with `top_k` a list of them."""
        candidates: list[_Candidate] = []
        no_answers: list[_Candidate] = []
        for window in windows:
            spans, no_answer = _read_window(window, self.max_answer_length, self.top_k or 1)
            candidates += spans
            if no_answer:
                no_answers.append(no_answer)
        candidates.sort(reverse=True)
        if not candidates:  # A blank context, of which the model's opinion says nothing.
            candidates = [_Candidate(-np.inf, 0.0, 0, 0)]
        elif self.allow_no_answer:
            candidates.append(min(no_answers, default=_Candidate(-np.inf, 0.0, 0, 0)))
            candidates.sort(key=lambda candidate: -candidate.logit_sum)  # "No answer" loses a tie.

        distinct: dict[tuple[int, int], Answer] = {}
        for _, score, start, end in candidates:
            answer = Answer(start=start, end=end, text=text[start:end], score=score)
            distinct.setdefault((start, end), answer)
        answers = list(distinct.values())
        return answers[0] if self.top_k is None else answers[: self.top_k]


def _read_window(
    window: Window, longest: int, count: int
) -> tuple[list[_Candidate], _Candidate | None]:
    """Up to `count` of a window's best distinct spans, and its "no answer" if it has one."""
    context_tokens = where(window.offsets[:, 1] > 0)
    if not len(context_tokens):
        return [], None
    special_tokens = where(window.is_special)
    # Stored windows keep their order, whatever the tokenizer would choose now.
    context_first = bool((special_tokens[:1] > context_tokens[0]).any())
    cls_token = _cls_tokens(special_tokens[:1], special_tokens[-1:], context_first)
    logits = window.logits[np.append(context_tokens, cls_token)].T.astype(float)
    probabilities = softmax(logits)
    no_answer = None
    if len(cls_token):
        no_answer = _Candidate(logits[:, -1].sum(), float(probabilities[:, -1].prod()), 0, 0)
    size = len(context_tokens)
    offsets = window.offsets[context_tokens]
    return _best_spans(offsets, logits[:, :size], probabilities, longest, count), no_answer


def _best_spans(
    offsets: Array, logits: Array, probabilities: Array, longest: int, count: int
) -> list[_Candidate]:
    """Each start is paired with the ends in reach. With `longest=2`:

    start logits   1  5  0
    end logits     2  0  3
    sums           [1+2, 1+0], [5+0, 5+3], [0+3, -inf]
    """
    start_logits, end_logits = logits
    is_blank = offsets[:, 0] == offsets[:, 1]  # A token of nothing but white space.
    real_tokens = where(~is_blank)
    if not len(real_tokens):
        return []
    reach = min(longest, len(offsets))
    end_logits = np.append(np.where(is_blank, -np.inf, end_logits), np.full(reach - 1, -np.inf))
    sums = start_logits[:, None] + sliding_window_view(end_logits, reach)

    # The tokens of one character's bytes share its offsets, so two pairs can be the same span.
    spans: dict[tuple[int, int], _Candidate] = {}
    while len(spans) < count:
        first, step = np.unravel_index(sums.argmax(), sums.shape)
        if sums[first, step] == -np.inf:
            break
        last = first + step
        first_real = real_tokens[real_tokens.searchsorted(first)]
        span = int(offsets[first_real, 0]), int(offsets[last, 1])
        score = float(probabilities[0, first] * probabilities[1, last])
        spans.setdefault(span, _Candidate(sums[first, step], score, *span))
        sums[first, step] = -np.inf
    return list(spans.values())
