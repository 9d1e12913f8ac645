"""Answers as a start and an end token in each window, and back."""

import reprlib
from collections.abc import Mapping
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view

from extra_tokenizers.containers import as_list
from extra_tokenizers.dataset import column_of
from extra_tokenizers.encoding.rows import NONE, OFFSETS
from extra_tokenizers.ragged import Array, boundaries, where
from extra_tokenizers.spans.logits import Windows, softmax
from extra_tokenizers.spans.mapping import encode_all
from extra_tokenizers.spans.texts import Texts
from extra_tokenizers.spans.windows import Windower

_MOVED = "Answers that answer_start does not point at, and that are moved to their nearest place"
_LOST = "Answers that no window holds whole, unless stride or max_length is raised"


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
    windower = Windower.take(tokenizer, max_length, stride, options)
    encode = partial(_encode, windower, [question, context], answers)
    used = [question, context, *([] if answers is None else [answers]), *windower.readings.values()]
    return encode_all(data, lambda features: encode, used, options)


def decode_answers(
    data: Any,
    windows: Any,
    start_logits: Any,
    end_logits: Any,
    *,
    context: str = "context",
    max_answer_length: int = 128,
    allow_no_answer: bool = False,
) -> list[dict[str, Any]]:
    """Each row's answer, as `{"start", "end", "text", "score"}`.

    It is the span of the context, in any of the row's windows, whose two logits have the highest
    sum. `score` is the probability of its start times that of its end, within its window.

    Args:
        windows: What `encode_questions` has made of `data`.
        start_logits: One padded array, or a list with an array for each window. So is `end_logits`.
        max_answer_length: The most tokens in an answer.
        allow_no_answer: Give the empty span at 0 if, in every window, the first special token
            scores higher than that best span.
    """
    if max_answer_length < 1:
        raise ValueError(f"max_answer_length must be at least 1, not {max_answer_length}.")
    texts = column_of(data, context)
    read = Windows(windows, texts)
    logits = read.unpad(start_logits, "start_logits"), read.unpad(end_logits, "end_logits")
    results = []
    for row, text in enumerate(texts):
        spans: list[_Answer] = []
        nulls: list[_Answer] = []
        for number in read.by_text[row]:
            both = np.stack([each[number] for each in logits]).astype(float)
            window = read.offsets[number], read.is_special[number]
            span, null = _best_span(both, *window, max_answer_length)
            spans, nulls = spans + span, nulls + null
        best, none = max(spans, default=None), min(nulls, default=_Answer(-np.inf, 0.0, 0, 0))
        _, score, start, end = (
            none if not best or (allow_no_answer and none.sum > best.sum) else best
        )
        results.append({"start": start, "end": end, "text": text[start:end], "score": score})
    return results


def _encode(
    windower: Windower, names: list[str], answers: str | None, batch: Any, first_row: int
) -> pa.Table:
    texts = windower.encode(batch, names, first_row)
    offsets = texts.rows.columns[OFFSETS] = np.zeros_like(texts.rows.columns[OFFSETS])
    offsets[texts.index, 0], offsets[texts.index, 1] = texts.starts, texts.ends
    rows, firsts, counts = windower.cut(texts)
    if answers is None:
        return windower.to_table(rows, first_row, {}, {})
    tokens, moved = _find_answers(as_list(batch[answers]) or [], answers, texts)
    inside = tokens[rows.owners] - firsts[:, None]
    is_whole = (inside[:, 0] >= 0) & (inside[:, 1] < counts)
    text_at, null = (
        _first(rows.columns["sequence_ids"] == each, rows.lengths) for each in (1, NONE)
    )
    starts, ends = np.where(is_whole[:, None], inside + text_at[:, None], null[:, None]).T
    lost = tokens[:, 0] != NONE
    lost[np.asarray(rows.owners)[is_whole]] = False
    positions = {"start_positions": starts, "end_positions": ends}
    return windower.to_table(rows, first_row, positions, {_MOVED: moved, _LOST: lost})


def _first(mask: Array, lengths: Array) -> Array:
    """Where the flat mask is first true in each row, or 0.

    >>> _first(np.array([False, True, True, False]), np.array([3, 1])).tolist()
    [1, 0]
    """
    starts, hits = boundaries(lengths)[:-1], np.append(where(mask), len(mask))
    found = hits[hits.searchsorted(starts)] - starts
    return np.where(found < lengths, found, 0)


def _find_answers(entries: list[Any], name: str, texts: Texts) -> tuple[Array, Array]:
    """The first and the last token of each context's answer, or -1, and whether it was moved."""
    tokens, moved = np.full((len(entries), 2), NONE), np.zeros(len(entries), bool)
    for row, (entry, text) in enumerate(zip(entries, texts.texts, strict=True)):
        place = f"{name}, row {texts.first_row + row}"
        if (answer := _first_answer(entry, place)) is None:
            continue
        wanted, given = answer[0].strip(), answer[1] + len(answer[0]) - len(answer[0].lstrip())
        around = max(given, 0)
        found = {text.find(wanted, around), text.rfind(wanted, 0, around + len(wanted))} - {-1}
        if not found:
            raise ValueError(f"{place}: the answer {reprlib.repr(wanted)} is not in the context.")
        start = min(found, key=lambda at: (abs(at - given), at))
        part = slice(*texts.bounds[row : row + 2])
        first = texts.ends[part].searchsorted(start, "right")
        last = texts.starts[part].searchsorted(start + len(wanted)) - 1
        if first > last:
            raise ValueError(f"{place}: the tokenizer drops all of the answer {wanted!r}.")
        tokens[row], moved[row] = (first, last), start != given
    return tokens, moved


def _first_answer(entry: Any, place: str) -> tuple[str, int] | None:
    """The text and the start, from the layout of the `squad` dataset or of SQuAD's JSON."""
    first = entry
    if (items := as_list(entry)) is not None:
        first = items[0] if items else {"text": [], "answer_start": []}
    if isinstance(first, Mapping) and first.keys() >= {"text", "answer_start"}:
        values = [first[key] for key in ("text", "answer_start")]
        texts, starts = ([each] if as_list(each) is None else as_list(each) for each in values)
        if not texts or (isinstance(texts[0], str) and not texts[0].strip()):
            return None
        if starts and isinstance(texts[0], str) and isinstance(starts[0], Integral):
            return texts[0], int(starts[0])
    raise ValueError(
        f"{place}: expected {{'text': ['重庆'], 'answer_start': [5]}}, with empty lists for no "
        f"answer, but found {reprlib.repr(entry)}."
    )


def _best_span(
    logits: Array, offsets: Array, is_special: Array, longest: int
) -> tuple[list[_Answer], list[_Answer]]:
    """A window's best span, and its "no answer", if it has them.

    Each start is paired with the ends in reach. With `longest=2`:

        start logits   1  5  0
        end logits     2  0  3
        sums           [1+2, 1+0], [5+0, 5+3], [0+3, -inf]
    """
    at, special = where(offsets[:, 1] > 0), where(is_special)[:1]
    if not len(kept := np.append(at, special)):
        return [], []
    (starts, ends), (p_start, p_end) = logits[:, kept], softmax(logits[:, kept])
    null = [_Answer(starts[-1] + ends[-1], float(p_start[-1] * p_end[-1]), 0, 0)] * len(special)
    is_blank = offsets[at, 0] == offsets[at, 1]
    if is_blank.all():
        return [], null
    ends, reach = np.where(is_blank, -np.inf, ends[: len(at)]), min(longest, len(at))
    in_reach = sliding_window_view(np.append(ends, np.full(reach - 1, -np.inf)), reach)
    sums = starts[: len(at), None] + in_reach
    first, step = np.unravel_index(sums.argmax(), sums.shape)
    start, end = int(offsets[at[first], 0]), int(offsets[at[first + step], 1])
    return [
        _Answer(sums[first, step], float(p_start[first] * p_end[first + step]), start, end)
    ], null
