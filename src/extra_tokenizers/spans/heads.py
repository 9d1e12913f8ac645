"""Reading a batch's predictions off whatever a model's `forward` returns.

As for `Trainer`, that may be a dict, a tuple or one tensor. A CRF's decoding gives lists of ids.
"""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from extra_tokenizers.chinesebert.tasks import CLASSIFIER, parse_architecture
from extra_tokenizers.runtime.interface import Runtime
from extra_tokenizers.spans.logits import check_finite, check_ids
from extra_tokenizers.utils.containers import from_tensor
from extra_tokenizers.utils.ragged import Array

_NOT_PREDICTIONS = ("loss", "hidden_states", "attentions")
_LOGITS = "The model's logits"


def check_is_classifier(runtime: Runtime) -> None:
    """Refuse a model whose class is for another task. Some give logits of a classifier's shape."""
    if parse_architecture(runtime.name).task not in (None, CLASSIFIER):
        raise ValueError(f"A {runtime.name} is not a model for sequence classification.")


def label_logits(runtime: Runtime, result: object, lengths: list[int]) -> list[Array]:
    """Return each text's logits."""
    outputs = _outputs(result, ["logits"])
    is_for_answers = isinstance(result, Mapping) and "start_logits" in result
    label_count = runtime.config.num_labels
    if not outputs or is_for_answers or np.shape(outputs[0]) != (len(lengths), label_count):
        raise ValueError(
            f"A {runtime.name} is not a model for sequence classification: for each text, it must "
            f"return a logit for each of the {label_count} labels in its configuration."
        )
    return list(check_finite(np.asarray(from_tensor(outputs[0])), _LOGITS))


def tags(label_count: int, runtime: Runtime, result: object, lengths: list[int]) -> list[Array]:
    """Return each window's tag ids or, if the model gives none, its logits."""
    outputs = _outputs(result, ["logits"])
    prompt_length = runtime.prompt_length
    for output in outputs:
        rows = _unpadded(output, lengths, (), prompt_length) if _holds_integers(output) else None
        if rows is not None:
            return [check_ids(row, label_count) for row in rows]
    rows = _unpadded(outputs[0], lengths, (label_count,), prompt_length) if outputs else None
    if rows is None:
        raise ValueError(
            f"A {runtime.name} is not a model for token classification: it must return logits, or "
            "a tag id, for each token, the special ones included."
        )
    if runtime.has_crf():
        raise ValueError(
            f"This {runtime.name} has a CRF's transitions, but returns only emissions, which "
            "ignore them. Have its forward return the decoded tag ids, as crf.decode gives them."
        )
    return [check_finite(row, _LOGITS) for row in rows]


def positions(runtime: Runtime, result: object, lengths: list[int]) -> list[Array]:
    """Return each window's start and end logits, side by side."""
    outputs = _outputs(result, ["start_logits", "end_logits"])[:2]
    both = [_unpadded(output, lengths, (), runtime.prompt_length) for output in outputs]
    if len(both) < 2 or both[0] is None or both[1] is None:
        raise ValueError(f"A {runtime.name} is not a model for extractive question answering.")
    return [check_finite(np.stack(pair, axis=1), _LOGITS) for pair in zip(*both, strict=True)]


def _outputs(result: Any, first_names: list[str]) -> list[Any]:
    """Return the outputs that may be predictions, starting with those of the usual names."""
    if isinstance(result, Mapping):
        names = [name for name in first_names if name in result]
        names += [name for name in result if name not in (*first_names, *_NOT_PREDICTIONS)]
        outputs = [result[name] for name in names]
    elif isinstance(result, tuple) or (isinstance(result, list) and not _is_row(result[0])):
        outputs = list(result)
    else:
        outputs = [result]
    return [each for each in outputs if isinstance(each, list) or len(getattr(each, "shape", ()))]


def _is_row(item: Any) -> bool:
    """Tell whether this is one window's ids, and not a whole output."""
    if isinstance(item, list):
        return all(isinstance(value, Integral) for value in item)
    return getattr(item, "ndim", None) == 1


def _holds_integers(output: Any) -> bool:
    if not len(output) or not _is_row(output[0]):
        return False
    return np.asarray(from_tensor(output[0])).dtype.kind in "iu"


def _unpadded(
    output: Any, lengths: list[int], shape: tuple[int, ...], prompt_length: int
) -> list[Array] | None:
    """Return the windows' rows, if the output has an entry of this shape for each of their tokens.

    Under prompt tuning, the outputs for `prompt_length` tokens may stand in front.
    """
    if len(output) != len(lengths):
        return None
    width = max(*lengths, 1)
    rows = []
    for given, length in zip(from_tensor(output), lengths, strict=True):
        row = np.asarray(from_tensor(given))
        if row.ndim != len(shape) + 1 or row.shape[1:] != shape:
            return None
        if len(row) == width + prompt_length:
            row = row[prompt_length:]
        elif len(row) not in (width, length):
            return None
        rows.append(row[:length])
    return rows
