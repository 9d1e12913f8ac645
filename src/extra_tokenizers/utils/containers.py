"""From the containers that users hold to plain lists and NumPy arrays."""

import json
from collections.abc import Iterable, Mapping, Set
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa


def as_list(value: Any) -> list[Any] | None:
    """The items of a list, tuple, array, Series or column. None for anything else."""
    if isinstance(value, list):
        return value
    if isinstance(value, str | bytes | bytearray | Mapping | Set) or hasattr(value, "columns"):
        return None
    if isinstance(value, pa.Array | pa.ChunkedArray) and holds_json(value.type):
        return [_decode_json(item, value.type) for item in value.to_pylist()]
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
        return {name: as_list(batch[name]) for name in batch.schema.names}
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


def to_arrow(name: str, values: list[Any]) -> pa.Array:
    """A column for a dataset. Values of mixed types are stored as JSON, as `datasets` does."""
    with suppress(pa.ArrowException, OverflowError):
        return pa.array(values)
    try:
        return pa.array([None if v is None else json.dumps(v) for v in values], pa.json_())
    except TypeError as error:
        raise TypeError(
            f"The column {name!r} cannot be stored in a dataset: {error}. Leave it out with "
            f"remove_columns=[{name!r}]."
        ) from None


def holds_json(arrow_type: pa.DataType) -> bool:
    """Whether the type has `datasets`' `Json` feature, which Arrow gives as serialized text."""
    inner_types = (arrow_type.field(index).type for index in range(arrow_type.num_fields))
    return isinstance(arrow_type, pa.JsonType) or any(map(holds_json, inner_types))


def _decode_json(value: Any, arrow_type: pa.DataType) -> Any:
    """One value of a column, with the parts that are JSON decoded.

    >>> _decode_json(["1", '"LOC"'], pa.list_(pa.json_()))
    [1, 'LOC']
    """
    if value is None:
        return None
    if isinstance(arrow_type, pa.JsonType):
        return json.loads(value)
    if isinstance(value, dict):
        return {field.name: _decode_json(value[field.name], field.type) for field in arrow_type}
    if isinstance(value, list):
        return [_decode_json(item, arrow_type.value_type) for item in value]
    return value
