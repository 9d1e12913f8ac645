"""Reading a batch's predictions off whatever a model's `forward` returns.

As for `Trainer`, that may be a dict, a tuple or one tensor. A CRF's decoding gives lists of ids.
"""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from extra_tokenizers.spans.logits import check_finite, check_ids
from extra_tokenizers.utils.containers import from_tensor
from extra_tokenizers.utils.ragged import Array

_NOT_PREDICTIONS = ("loss", "hidden_states", "attentions")
_LOGITS = "The model's logits"


def tags(
    result: object, lengths: list[int], label_count: int, prompt_length: int
) -> list[Array] | None:
    """Each window's tag ids or, failing those, its logits. None if the result has neither.

    Under prompt tuning, the outputs for `prompt_length` tokens may stand in front.
    """
    outputs = _outputs(result, ["logits"])
    for output in outputs:
        rows = _unpadded(output, lengths, (), prompt_length) if _holds_integers(output) else None
        if rows is not None:
            return [check_ids(row, label_count) for row in rows]
    rows = _unpadded(outputs[0], lengths, (label_count,), prompt_length) if outputs else None
    return rows and [check_finite(row, _LOGITS) for row in rows]


def positions(result: object, lengths: list[int], prompt_length: int) -> list[Array] | None:
    """Each window's start and end logits, side by side. None if the result lacks them."""
    outputs = _outputs(result, ["start_logits", "end_logits"])[:2]
    both = [_unpadded(output, lengths, (), prompt_length) for output in outputs]
    if len(both) < 2 or both[0] is None or both[1] is None:
        return None
    return [check_finite(np.stack(pair, axis=1), _LOGITS) for pair in zip(*both, strict=True)]


def _outputs(result: Any, first_names: list[str]) -> list[Any]:
    """The outputs that may be predictions, starting with those of the usual names."""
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
    """Whether this is one window's ids, and not a whole output."""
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
    """The windows' rows, if the output has an entry of this shape for each of their tokens."""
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
