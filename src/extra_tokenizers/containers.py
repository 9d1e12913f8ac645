"""From the containers that users hold to plain lists and NumPy arrays."""

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np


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
