"""Answers as a start and an end token in each window, and back."""

import reprlib
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from extra_tokenizers.dataset import column_of
from extra_tokenizers.encoding.rows import NONE, OFFSETS
from extra_tokenizers.spans import annotations
from extra_tokenizers.spans.locating import locate
from extra_tokenizers.spans.logits import POSITIONS, StoredWindows, Window, softmax
from extra_tokenizers.spans.mapping import encode_all
from extra_tokenizers.spans.texts import Texts
from extra_tokenizers.spans.windows import Encoded, Windower
from extra_tokenizers.utils.containers import as_list
from extra_tokenizers.utils.ragged import Array, boundaries, where


class _Answer(NamedTuple):
    sum: float
    score: float
    start: int
    end: int


def encode_questions(
    data: Any,
    tokenizer: Any,
    *,
    question: str = "question",
    context: str = "context",
    answers: str | None = "answers",
    max_length: int | None = None,
    stride: int | None = None,
    **options: Any,
) -> Any:
    """A dataset with a row for each window of each context, and the positions of its answer.

    `start_positions` and `end_positions` point at the first special token in a window without the
    whole answer. A long question is cut. An `answer_start` that is off is moved, with a warning.

    Args:
        data: A list of rows, or what `encode_dataset` takes.
        tokenizer: Any fast tokenizer.
        answers: The column of `{"text": [...], "answer_start": [...]}`, of which the first answer
            counts. None for unlabelled rows.
        max_length: The most tokens in a window. The default is the tokenizer's limit, up to 512.
        stride: The tokens that neighbouring windows share. The default is a quarter of that.
        **options: Those of `encode_dataset`, such as `packed` and `num_proc`.
    """
    windower = Windower.pop_from_options(tokenizer, max_length, stride, options)
    encode = partial(encode_batch, windower, [question, context], answers)
    used = [question, context] if answers is None else [question, context, answers]
    return encode_all(data, windower, lambda features: encode, used, options)


def decode_answers(
    data: Any,
    windows: Any,
    start_logits: Any,
    end_logits: Any = None,
    *,
    context: str = "context",
    max_answer_length: int = 128,
    allow_no_answer: bool = False,
    top_k: int | None = None,
) -> list[Any]:
    """Each row's answer, as `{"start", "end", "text", "score"}`.

    It is the span of the context, in any of the row's windows, whose two logits have the highest
    sum. `score` is the probability of its start times that of its end, within its window.

    Args:
        windows: What `encode_questions` has made of `data`.
        start_logits: One padded array, or a list with an array for each window or batch. So is
            `end_logits`. In place of both, pass the whole result of `Trainer.predict`, or what
            `compute_metrics` gets. Its `label_ids` are then checked against the windows.
        max_answer_length: The most tokens in an answer.
        allow_no_answer: Give the empty span at 0 if, in every window, the first special token
            scores higher than that best span.
        top_k: Give each row a list of up to this many distinct spans, the highest sum first.
    """
    decoder = Decoder(max_answer_length, allow_no_answer, top_k)
    texts = column_of(data, context)
    by_text = StoredWindows(windows, texts).with_position_logits(start_logits, end_logits)
    return [*map(decoder.decode_text, texts, by_text)]


def encode_batch(
    windower: Windower, names: list[str], answers: str | None, batch: Any, first_row: int
) -> Encoded:
    """The windows of a batch, which is given by column. With `answers` they have positions."""
    texts = windower.encode(batch, names, 1, first_row)
    offsets = texts.rows.columns[OFFSETS] = np.zeros_like(texts.rows.columns[OFFSETS])
    offsets[texts.index, 0] = texts.starts
    offsets[texts.index, 1] = texts.ends
    rows, firsts, counts = windower.cut(texts)
    if answers is None:
        return Encoded(rows, {}, {})
    tokens, moved = _find_answers(as_list(batch[answers]) or [], answers, texts)
    inside = tokens[rows.examples] - firsts[:, None]
    is_whole = (inside[:, 0] >= 0) & (inside[:, 1] < counts)
    text_at, null = (
        _first(rows.columns["sequence_ids"] == each, rows.lengths) for each in (1, NONE)
    )
    positions = np.where(is_whole[:, None], inside + text_at[:, None], null[:, None]).T
    lost = tokens[:, 0] != NONE
    lost[np.asarray(rows.examples)[is_whole]] = False
    notes = {"answer_moved": moved, "answer_lost": lost}
    return Encoded(rows, dict(zip(POSITIONS, positions, strict=True)), notes)


def _first(mask: Array, lengths: Array) -> Array:
    """Where the flat mask is first true in each row, or 0.

    >>> _first(np.array([False, True, True, False]), np.array([3, 1])).tolist()
    [1, 0]
    """
    starts = boundaries(lengths)[:-1]
    hits = np.append(where(mask), len(mask))
    found = hits[hits.searchsorted(starts)] - starts
    return np.where(found < lengths, found, 0)


def _find_answers(entries: list[Any], name: str, texts: Texts) -> tuple[Array, Array]:
    """The first and the last token of each context's answer, or -1, and whether it was moved."""
    tokens = np.full((len(entries), 2), NONE)
    moved = np.zeros(len(entries), bool)
    for row, entry in enumerate(entries):
        with annotations.naming(name, texts.first_row + row):
            for answer in annotations.read_answers(entry, needs_start=True)[:1]:
                tokens[row], moved[row] = _find_answer(*answer, texts, row)
    return tokens, moved


def _find_answer(answer: str, given: int, texts: Texts, row: int) -> tuple[tuple[int, int], bool]:
    wanted = answer.strip()
    given = given + len(answer) - len(answer.lstrip())
    start = locate(texts.texts[row], wanted, given, partial(texts.cuts_token, row))
    if start is None:
        raise ValueError(f"the answer {reprlib.repr(wanted)} is not in the context.")
    own = slice(*texts.bounds[row : row + 2])
    first = texts.ends[own].searchsorted(start, "right")
    last = texts.starts[own].searchsorted(start + len(wanted)) - 1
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
        """One context's answer, or with `top_k` a list of them."""
        spans: list[_Answer] = []
        nulls: list[_Answer] = []
        for window in windows:
            best, null = _best_spans(window, self.max_answer_length, self.top_k or 1)
            spans += best
            nulls += null
        spans.sort(reverse=True)
        if self.allow_no_answer or not spans:
            spans.append(min(nulls, default=_Answer(-np.inf, 0.0, 0, 0)))
            spans.sort(key=lambda each: -each.sum)  # "No answer" loses a tie.
        distinct: dict[tuple[int, int], dict[str, Any]] = {}
        for _, score, start, end in spans:
            answer = {"start": start, "end": end, "text": text[start:end], "score": score}
            distinct.setdefault((start, end), answer)
        answers = [*distinct.values()]
        return answers[0] if self.top_k is None else answers[: self.top_k]


def _best_spans(window: Window, longest: int, count: int) -> tuple[list[_Answer], list[_Answer]]:
    """Up to `count` of a window's best distinct spans, and its "no answer" if it has one.

    Each start is paired with the ends in reach. With `longest=2`:

        start logits   1  5  0
        end logits     2  0  3
        sums           [1+2, 1+0], [5+0, 5+3], [0+3, -inf]
    """
    offsets, is_special, logits = window
    at = where(offsets[:, 1] > 0)
    special = where(is_special)[:1]
    kept = np.append(at, special)
    if not len(kept):
        return [], []
    starts, ends = logits = logits[kept].T.astype(float)
    p_start, p_end = softmax(logits)
    null = [_Answer(starts[-1] + ends[-1], float(p_start[-1] * p_end[-1]), 0, 0)] * len(special)
    is_blank = offsets[at, 0] == offsets[at, 1]
    if is_blank.all():
        return [], null
    ends = np.where(is_blank, -np.inf, ends[: len(at)])
    reach = min(longest, len(at))
    in_reach = sliding_window_view(np.append(ends, np.full(reach - 1, -np.inf)), reach)
    sums = starts[: len(at), None] + in_reach
    # The tokens of one character's bytes share its offsets, so two pairs can be the same span.
    found: dict[tuple[int, int], _Answer] = {}
    while len(found) < count:
        first, step = np.unravel_index(sums.argmax(), sums.shape)
        if found and sums[first, step] == -np.inf:
            break
        span = int(offsets[at[first], 0]), int(offsets[at[first + step], 1])
        score = float(p_start[first] * p_end[first + step])
        found.setdefault(span, _Answer(sums[first, step], score, *span))
        sums[first, step] = -np.inf
    return [*found.values()], null
