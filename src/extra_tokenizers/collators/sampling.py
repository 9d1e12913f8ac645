"""Picking the few rows of a dataset that show what its fields are."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from extra_tokenizers import compat
from extra_tokenizers.collators.arrays import is_sequence
from extra_tokenizers.ragged import Array

_SPREAD = 128
"""This many rows are read whole in any case, for what lies inside a field's first axis."""
STREAMED = 10_000
"""Of rows that have to be computed or downloaded, no more are read."""
_NO_LENGTH, _NONE = -1, -2


class Sample(NamedTuple):
    rows: list[Any]
    complete: bool
    """Whether the lengths of every row were seen."""


def sample(dataset: Any) -> Sample:
    """Rows from a `datasets.Dataset`, a list, any other sequence, or a stream."""
    if isinstance(dataset, Mapping | str) or not (
        isinstance(dataset, Iterable) or hasattr(dataset, "__getitem__")
    ):
        raise TypeError(
            f"Expected a Dataset, a stream or a list of rows, but got a {type(dataset).__name__}. "
            'Of several splits, pass one, such as dataset["train"].'
        )
    datasets = sys.modules.get("datasets")
    if datasets and isinstance(dataset, datasets.Dataset) and dataset.format["type"] != "custom":
        if dataset.format["type"] in ("arrow", "pandas", "polars"):
            dataset = dataset.with_format(None, dataset.format["columns"])
        table, order = dataset.data.table, compat.row_order(dataset)
        lengths = [each[order] for column in table.columns for each in _arrow_lengths(column)]
        return Sample([dataset[row] for row in _telling(lengths, len(dataset), _SPREAD)], True)
    if isinstance(dataset, list | tuple):
        return Sample(_pick(dataset, _SPREAD), True)

    if hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__"):
        stream: Iterator[Any] = (dataset[row] for row in _spread(len(dataset), STREAMED))
    else:
        stream = islice(dataset, STREAMED)
    rows = [*islice(stream, _SPREAD)]
    kept: list[Any] = []
    while chunk := [*islice(stream, _SPREAD)]:
        kept = _pick(kept + chunk, 0)
    return Sample(rows + kept, len(rows) < _SPREAD)


def _pick(rows: Any, spread: int) -> list[Any]:
    return [rows[row] for row in _telling([*_lengths(rows)], len(rows), spread)]


def _telling(lengths: list[Array], count: int, spread: int) -> list[int]:
    """The rows where a column is shortest or longest, or first differs in length from another.

    >>> _telling([np.array([3, 4, 4, 4]), np.array([3, 4, 3, 4])], 4, spread=0)
    [0, 1, 2]
    """
    if not count:
        return []
    rows = {int(row) for each in lengths for row in (each.argmin(), each.argmax())}
    rows |= {int((first != second).argmax()) for first, second in combinations(lengths, 2)}
    return sorted(rows.union(_spread(count, spread)))


def _spread(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()  # type: ignore[no-any-return]


def _lengths(rows: Any) -> Iterator[Array]:
    """The lengths of each column of rows, nested ones included."""
    if not all(isinstance(row, Mapping) for row in rows[:1]):
        raise TypeError(f"Each row must be a mapping of fields, not a {type(rows[0]).__name__}.")
    for name, first in rows[0].items() if rows else ():
        values = [row.get(name) for row in rows]
        if isinstance(first, Mapping):
            yield from _lengths([value if isinstance(value, Mapping) else {} for value in values])
        elif first is None or is_sequence(first) or getattr(first, "ndim", 0) > 0:
            yield np.array([len(x) if type(x) is list else _length(x) for x in values])


def _length(value: Any) -> int:
    if value is None:
        return _NONE
    return len(value) if getattr(value, "ndim", is_sequence(value)) else _NO_LENGTH


def _arrow_lengths(column: pa.ChunkedArray) -> Iterator[Array]:
    """What `_lengths` gives, without reading a value."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array(
            [each.storage for each in column.chunks], column.type.storage_type
        )
    if pa.types.is_struct(column.type):
        for inner in column.flatten():
            yield from _arrow_lengths(inner)
    elif pa.types.is_nested(column.type):
        yield pc.list_value_length(column).fill_null(_NONE).to_numpy()
