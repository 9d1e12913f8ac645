"""From the arrays that this package works on to the kind of tensor that the caller wants."""

import reprlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from transformers import BatchEncoding
from transformers.utils.generic import is_torch_tensor

from extra_tokenizers.utils.aliases import Numbers
from extra_tokenizers.utils.containers import as_list, from_tensor
from extra_tokenizers.utils.optional import require
from extra_tokenizers.utils.ragged import Array


def to_tensors(arrays: dict[str, Array], tensor_type: str | None) -> dict[str, Any]:
    """Arrays as the kind of tensor that `return_tensors` names, without a copy where possible."""
    if tensor_type == "np":
        return arrays
    if tensor_type == "pt" and all(array.dtype != object for array in arrays.values()):
        from_numpy = require("torch", 'return_tensors="pt" (unlike "np")').from_numpy
        return {name: from_numpy(array) for name, array in arrays.items()}
    return BatchEncoding(arrays, tensor_type=tensor_type).data


def map_rows(function: Callable[[Array], Array], values: Any, name: str) -> Numbers:
    """Apply a function of int64 arrays. Lists may be ragged, and may hold arrays.

    >>> map_rows(np.negative, [[1, 2], [3]], "values")
    [[-1, -2], [-3]]
    """
    if is_torch_tensor(values):
        result = np.asarray(map_rows(function, np.asarray(from_tensor(values)), name))
        return to_tensors({name: result}, "pt")[name].to(values.device)  # type: ignore[no-any-return]
    if isinstance(values, np.ndarray) and values.dtype != object:
        return function(_integers(values, name))
    items = as_list(values)
    if items is None:
        return function(_integers(values, name)).tolist()  # type: ignore[no-any-return]
    if not items:
        return []
    if isinstance(items[0], list | tuple):
        with suppress(ValueError):  # Ragged rows go one by one.
            items = np.array(items)  # type: ignore[assignment]
    if isinstance(items, list) and np.iterable(items[0]) and not isinstance(items[0], str | bytes):
        return [map_rows(function, item, name) for item in items]
    return function(_integers(items, name)).tolist()  # type: ignore[no-any-return]


def _integers(values: Any, name: str) -> Array:
    with suppress(ValueError):  # Numbers beside lists.
        array = np.asarray(values)
        if not array.size or array.dtype.kind in "iu":
            return array.astype(np.int64)
    found = f"{values.dtype} values" if isinstance(values, np.ndarray) else reprlib.repr(values)
    raise TypeError(f"{name} must hold integers, not {found}. For logits, pass their argmax.")
