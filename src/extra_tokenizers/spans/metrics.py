"""`compute_metrics` for `Trainer`, on whichever split it is evaluating."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from extra_tokenizers.dataset import is_dict_of_splits
from extra_tokenizers.spans.answers import decode_answers
from extra_tokenizers.spans.entities import decode_entities
from extra_tokenizers.spans.logits import OtherWindowsError
from extra_tokenizers.spans.scores import score_answers, score_entities
from extra_tokenizers.spans.tags import Labels, Scheme
from extra_tokenizers.utils.aliases import Split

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
) -> ComputeMetrics:
    """A `compute_metrics` that gives `score_entities` of `decode_entities`.

    It finds the split from `label_ids`, so `evaluate` and `predict` work on any of them.

    Args:
        data: The raw rows of one split, or a dict of splits.
        windows: What `encode_entities` has made of `data`.
        detailed: As in `score_entities`.
    """
    Scheme(labels)  # Refuse wrong labels now, and not after the first epoch.

    def score_split(rows: Split, row_windows: Split, result: "EvalPrediction") -> dict[str, float]:
        found = decode_entities(rows, row_windows, result, labels, text=text)
        return score_entities(
            rows, found, text=text, entities=entities, labels=labels, detailed=detailed
        )

    return _for_any_split(data, windows, score_split)


def answer_metrics(
    data: Split | Mapping[str, Split],
    windows: Split | Mapping[str, Split],
    *,
    context: str = "context",
    answers: str = "answers",
    max_answer_length: int = 128,
    allow_no_answer: bool = False,
) -> ComputeMetrics:
    """A `compute_metrics` that gives `score_answers` of `decode_answers`.

    It finds the split from `label_ids`, so `evaluate` and `predict` work on any of them.

    Args:
        data: The raw rows of one split, or a dict of splits.
        windows: What `encode_questions` has made of `data`.
        allow_no_answer: As in `decode_answers`, and so is `max_answer_length`.
    """
    options: dict[str, Any] = {
        "context": context,
        "max_answer_length": max_answer_length,
        "allow_no_answer": allow_no_answer,
    }

    def score_split(rows: Split, row_windows: Split, result: "EvalPrediction") -> dict[str, float]:
        found = decode_answers(rows, row_windows, result, **options)
        return score_answers(rows, found, answers=answers)

    return _for_any_split(data, windows, score_split)


def _for_any_split(data: Any, windows: Any, score_split: _ScoreSplit) -> ComputeMetrics:
    if is_dict_of_splits(data) != is_dict_of_splits(windows):
        raise TypeError("data and windows must both be one split, or both be dicts of splits.")
    if not is_dict_of_splits(data):
        return lambda result: score_split(data, windows, result)
    for name in windows.keys() - data.keys():
        raise ValueError(f"windows has the split {name!r}, but data has only {list(data)}.")

    def compute_metrics(result: "EvalPrediction") -> dict[str, float]:
        scores = {}
        for name in windows:
            if _may_have(windows[name], _count_rows(result)):
                try:
                    scores[name] = score_split(data[name], windows[name], result)
                except OtherWindowsError:
                    continue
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
    """How many windows were evaluated, if `label_ids` shows that at once."""
    label_ids = result.label_ids
    if isinstance(label_ids, tuple):  # The start and the end positions.
        label_ids = label_ids[0]
    return len(label_ids) if hasattr(label_ids, "shape") else None


def _may_have(windows: Split, count: int | None) -> bool:
    """This saves reading a large training split only to find that it is another."""
    return count is None or not hasattr(windows, "__len__") or len(windows) == count
