"""`compute_metrics` for `Trainer`, on whichever split it is evaluating."""

from collections.abc import Callable, Iterable, Mapping, Sized
from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeAlias

from extra_tokenizers.dataset import is_dict_of_splits
from extra_tokenizers.spans.answers import decode_answers
from extra_tokenizers.spans.entity_decoding import decode_entities
from extra_tokenizers.spans.gold_answers import read_answers
from extra_tokenizers.spans.logits import POSITIONS, OtherWindowsError
from extra_tokenizers.spans.repairs import OffsetUnit
from extra_tokenizers.spans.scores import score_answers, score_entities
from extra_tokenizers.spans.tags import Labels, Scheme
from extra_tokenizers.utils.aliases import Split
from extra_tokenizers.utils.raw_rows import column_of

if TYPE_CHECKING:
    from transformers import EvalPrediction

ComputeMetrics: TypeAlias = Callable[["EvalPrediction"], dict[str, float]]
_ScoreSplit: TypeAlias = Callable[[Split, Split, "EvalPrediction"], dict[str, float]]


def entity_metrics(
    data: Split | Mapping[str, Split],
    windows: Split | Mapping[str, Split],
    labels: Labels,
    *,
    text: str = "text",
    entities: str = "entities",
    detailed: bool = False,
    offset_unit: OffsetUnit | None = None,
) -> ComputeMetrics:
    """Make a `compute_metrics` for `Trainer` that decodes the entities and scores them.

    It finds the split from `label_ids`, so `evaluate` and `predict` work on any of them.

    Args:
        data: The raw rows of one split, or a dict of splits.
        windows: What `encode_entities` has made of `data`.
        detailed: As in `score_entities`.
        offset_unit: As in `encode_entities`.
    """
    Scheme(labels)  # Refuse wrong labels now, and not after the first epoch.

    def score_split(rows: Split, row_windows: Split, result: "EvalPrediction") -> dict[str, float]:
        found = decode_entities(rows, row_windows, result, labels, text=text)
        return score_entities(
            rows,
            found,
            text=text,
            entities=entities,
            labels=labels,
            detailed=detailed,
            offset_unit=offset_unit,
        )

    return _for_any_split(data, windows, score_split, "labels")


def answer_metrics(
    data: Split | Mapping[str, Split],
    windows: Split | Mapping[str, Split],
    *,
    context: str = "context",
    answers: str = "answers",
    max_answer_length: int = 128,
    allow_no_answer: bool | None = None,
) -> ComputeMetrics:
    """Make a `compute_metrics` for `Trainer` that decodes the answers and scores them.

    It finds the split from `label_ids`, so `evaluate` and `predict` work on any of them.

    Args:
        data: The raw rows of one split, or a dict of splits.
        windows: What `encode_questions` has made of `data`.
        max_answer_length: As in `decode_answers`.
        allow_no_answer: Whether the answer may be empty. By default it may if a gold one is.
    """

    def score_split(rows: Split, row_windows: Split, result: "EvalPrediction") -> dict[str, float]:
        allowed = _has_unanswerable(rows, answers) if allow_no_answer is None else allow_no_answer
        found = decode_answers(
            rows,
            row_windows,
            result,
            context=context,
            max_answer_length=max_answer_length,
            allow_no_answer=allowed,
        )
        return score_answers(rows, found, answers=answers, context=context)

    return _for_any_split(data, windows, score_split, POSITIONS[0])


def _has_unanswerable(rows: Split, answers: str) -> bool:
    return not all(map(read_answers, column_of(rows, answers)))


def _for_any_split(
    data: Any, windows: Any, score_split: _ScoreSplit, label_column: str
) -> ComputeMetrics:
    if is_dict_of_splits(data) != is_dict_of_splits(windows):
        raise TypeError("data and windows must both be one split, or both be dicts of splits.")
    if not is_dict_of_splits(data):
        return lambda result: score_split(data, windows, result)
    unknown = [name for name in windows if name not in data]
    if unknown:
        raise ValueError(f"windows has the split {unknown[0]!r}, but data has only {list(data)}.")
    streams = [name for name in windows if not isinstance(windows[name], Sized)]
    tables = [name for name in windows if name not in streams]

    def scores_among(names: list[str], result: "EvalPrediction") -> dict[str, dict[str, float]]:
        scores = {}
        for name in names:
            candidate = _if_it_fits(windows[name], _count_rows(result), label_column)
            if candidate is not None:
                with suppress(OtherWindowsError):
                    scores[name] = score_split(data[name], candidate, result)
        return scores

    def compute_metrics(result: "EvalPrediction") -> dict[str, float]:
        # Reading a stream encodes it again, so it is looked at only if no other split fits.
        scores = scores_among(tables, result) or scores_among(streams, result)
        if not scores:
            raise OtherWindowsError(f"The logits are those of none of the splits {list(windows)}.")
        first, *others = scores.values()
        if any(other != first for other in others):
            raise ValueError(
                f"The splits {list(scores)} have the same label_ids, so these logits could be "
                "either's. Make a compute_metrics for the one split that you evaluate."
            )
        return first

    return compute_metrics


def _count_rows(result: "EvalPrediction") -> int | None:
    """Return how many windows were evaluated, if `label_ids` shows that."""
    label_ids: Any = result.label_ids
    if isinstance(label_ids, tuple):  # The start and the end positions.
        label_ids = label_ids[0]
    if not isinstance(label_ids, list):
        return None if label_ids is None else len(label_ids)
    # With `eval_do_concat_batches=False` there is an array, or a tuple of two, for each batch.
    if all(isinstance(batch, tuple) for batch in label_ids):
        return sum(len(starts) for starts, *_ in label_ids)
    are_batches = all(getattr(batch, "ndim", 0) == 2 for batch in label_ids)
    return sum(map(len, label_ids)) if are_batches else None


def _if_it_fits(windows: Split, count: int | None, label_column: str) -> Split | None:
    """Return the windows, if they have labels and are that many. No more of a stream is read."""
    if not isinstance(windows, Sized):
        windows = list(islice(windows, None if count is None else count + 1))
    if count is not None and len(windows) != count:
        return None
    return windows if len(windows) and label_column in _column_names(windows) else None


def _column_names(windows: Any) -> Iterable[str]:
    return getattr(windows, "column_names", None) or windows[0]  # type: ignore[no-any-return]
