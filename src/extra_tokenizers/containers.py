"""Between the containers that users hold and the lists and arrays that we work on."""

import reprlib
from collections.abc import Callable, Iterable, Mapping, Set
from contextlib import suppress
from typing import Any

import numpy as np
from transformers import BatchEncoding
from transformers.utils.generic import is_torch_tensor

from extra_tokenizers.optional import require
from extra_tokenizers.ragged import Array


def as_list(value: Any) -> list[Any] | None:
    """The items of a list, tuple, array, Series or column. None for anything else."""
    if isinstance(value, list):
        return value
    if isinstance(value, str | bytes | bytearray | Mapping | Set) or hasattr(value, "columns"):
        return None
    for method in ("to_pylist", "tolist"):
        if hasattr(value, method):
            items = getattr(value, method)()
            return items if isinstance(items, list) else None
    if hasattr(value, "column_name") and hasattr(value, "__len__"):
        return as_list(value[:])  # A datasets column: a slice is far quicker than iterating.
    return list(value) if isinstance(value, Iterable) else None


def as_columns(batch: Any) -> Any:
    """A pandas or Arrow table as a dict of lists. Anything else as it is."""
    if hasattr(batch, "to_pydict"):
        return batch.to_pydict()
    return batch.to_dict("list") if hasattr(batch, "iloc") and hasattr(batch, "columns") else batch


def from_tensor(value: Any) -> Any:
    """A tensor as a NumPy array, and one without dimensions as a scalar. Anything else as it is."""
    if type(value) in (list, int) or (type(value) is np.ndarray and value.ndim):
        return value
    if isinstance(value, Mapping):
        return value
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        value = value.double() if value.is_floating_point() else value  # NumPy has no bfloat16.
    if hasattr(value, "numpy"):
        value = value.numpy()
    return value[()] if isinstance(value, np.ndarray) and value.ndim == 0 else value


def to_tensors(arrays: dict[str, Array], tensor_type: Any) -> dict[str, Any]:
    """Arrays as the kind of tensor that `return_tensors` names, without a copy where possible."""
    if tensor_type == "np":
        return arrays
    if tensor_type == "pt" and all(array.dtype != object for array in arrays.values()):
        from_numpy = require("torch", 'return_tensors="pt" (unlike "np")').from_numpy
        return {name: from_numpy(array) for name, array in arrays.items()}
    return BatchEncoding(arrays, tensor_type=tensor_type).data


def map_rows(function: Callable[[Array], Array], values: Any, name: str) -> Any:
    """Apply a function of int64 arrays. Lists may be ragged, and may hold arrays.

    >>> map_rows(np.negative, [[1, 2], [3]], "values")
    [[-1, -2], [-3]]
    """
    if is_torch_tensor(values):
        result = map_rows(function, np.asarray(from_tensor(values)), name)
        return to_tensors({name: result}, "pt")[name].to(values.device)
    if isinstance(values, np.ndarray) and values.dtype != object:
        return function(_integers(values, name))
    items = as_list(values)
    if items is None:
        return function(_integers(values, name)).tolist()
    if not items:
        return []
    if isinstance(items[0], list | tuple):
        with suppress(ValueError):  # Ragged rows go one by one.
            items = np.array(items)  # type: ignore[assignment]
    if isinstance(items, list) and np.iterable(items[0]) and not isinstance(items[0], str | bytes):
        return [map_rows(function, item, name) for item in items]
    return function(_integers(items, name)).tolist()


def _integers(values: Any, name: str) -> Array:
    with suppress(ValueError):  # Numbers beside lists.
        array = np.asarray(values)
        if not array.size or array.dtype.kind in "iu":
            return array.astype(np.int64)
    found = f"{values.dtype} values" if isinstance(values, np.ndarray) else reprlib.repr(values)
    raise TypeError(f"{name} must hold integers, not {found}. For logits, pass their argmax.")
