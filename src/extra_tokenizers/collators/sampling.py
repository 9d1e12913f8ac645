"""Picking the few rows of a dataset from which its fields can be inferred."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import combinations, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from extra_tokenizers import compat
from extra_tokenizers.collators import names
from extra_tokenizers.collators.arrays import all_numbers, is_sequence, kinds
from extra_tokenizers.utils.ragged import Array

if TYPE_CHECKING:
    from datasets import Dataset

_SPREAD = 128
"""This many rows are read whole in any case, for what lies inside a field's first axis."""
STREAMED = 10_000
"""Of rows that have to be computed or downloaded, no more are read."""
_NO_LENGTH = -1
_NONE = -2
_RANKS = {"b": 0, "i": 1, "n": 2, "f": 3, "O": 4}


class Sample(NamedTuple):
    """Rows that represent a dataset."""

    rows: list[Any]
    numbers: list[int]
    """Where each row is in the dataset."""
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
        return _sample_table(dataset)
    if isinstance(dataset, list | tuple):
        numbers = _extreme_rows([*_lengths(dataset)], len(dataset), _SPREAD)
        return Sample([dataset[row] for row in numbers], numbers, True)

    if hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__"):
        stream: Iterator[Any] = ((row, dataset[row]) for row in _spread(len(dataset), STREAMED))
    else:
        stream = enumerate(islice(dataset, STREAMED))
    first = [*islice(stream, _SPREAD)]
    kept: list[Any] = []
    while chunk := [*islice(stream, _SPREAD)]:
        kept += chunk
        kept = [
            kept[index]
            for index in _extreme_rows([*_lengths([row for _, row in kept])], len(kept), 0)
        ]
    numbered = dict(first + kept)
    return Sample([*numbered.values()], [*numbered], len(first) < _SPREAD)


def _sample_table(dataset: "Dataset") -> Sample:
    table = dataset.data.table
    order = compat.row_order(dataset)
    layout = dataset.format
    lengths = [sizes[order] for column in table.columns for sizes in _arrow_lengths(column)]
    numbers = _extreme_rows(lengths, len(dataset), _SPREAD)
    # Without a format, integers beside None are not floats. Only images and sound need theirs.
    shown = table.column_names if layout["output_all_columns"] else layout["columns"]
    plain = dataset.with_format(None, shown)
    media = [name for name in shown if "bytes: binary" in str(table.schema.field(name).type)]
    if not media or layout["type"] in ("arrow", "pandas", "polars"):
        return Sample([plain[row] for row in numbers], numbers, True)
    rows = [plain[row] | {name: dataset[row][name] for name in media} for row in numbers]
    return Sample(rows, numbers, True)


def _extreme_rows(lengths: list[Array], count: int, spread: int) -> list[int]:
    """The rows where a column is shortest or longest, or first differs in length from another.

    >>> _extreme_rows([np.array([3, 4, 4, 4]), np.array([3, 4, 3, 4])], 4, spread=0)
    [0, 1, 2]
    """
    if not count:
        return []
    rows = {int(row) for sizes in lengths for row in (sizes.argmin(), sizes.argmax())}
    rows |= {int((first != second).argmax()) for first, second in combinations(lengths, 2)}
    return sorted(rows.union(_spread(count, spread)))


def _spread(count: int, most: int) -> list[int]:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int).tolist()  # type: ignore[no-any-return]


def _lengths(rows: Sequence[Any]) -> Iterator[Array]:
    """The lengths of each column of rows, nested ones included. Also types, and who has -100."""
    if not all(isinstance(row, Mapping) for row in rows[:1]):
        raise TypeError(f"Each row must be a mapping of fields, not a {type(rows[0]).__name__}.")
    for name, first in rows[0].items() if rows else ():
        values = [row.get(name) for row in rows]
        if isinstance(first, Mapping):
            yield from _lengths([value if isinstance(value, Mapping) else {} for value in values])
            continue
        if first is None or is_sequence(first) or getattr(first, "ndim", 0) > 0:
            yield np.array([len(x) if type(x) is list else _length(x) for x in values])
        if not names.is_output(name):
            yield np.array([max(map(_RANKS.__getitem__, kinds(x)), default=1) for x in values])
        if not (names.is_output(name) or names.is_label(name)) and _length(first) >= 0:
            yield np.array([names.IGNORE in all_numbers(value) for value in values])


def _length(value: Any) -> int:
    if value is None:
        return _NONE
    return len(value) if getattr(value, "ndim", is_sequence(value)) else _NO_LENGTH


def _arrow_lengths(column: pa.ChunkedArray) -> Iterator[Array]:
    """The lengths, and marks on the first rows that have a null or -100 inside."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array(
            [chunk.storage for chunk in column.chunks], column.type.storage_type
        )
    if pa.types.is_struct(column.type):
        for inner in column.flatten():
            yield from _arrow_lengths(inner)
    elif pa.types.is_nested(column.type):
        yield pc.list_value_length(column).fill_null(_NONE).to_numpy()
        yield from _mark_telling_values(column)


def _mark_telling_values(column: pa.ChunkedArray) -> Iterator[Array]:
    levels = [column]
    while hasattr(levels[-1].type, "value_type"):
        levels.append(pc.list_flatten(levels[-1]))
    values = levels.pop()
    if not levels:
        return
    indices = []
    if values.null_count:
        indices.append(pc.index(values.is_null(), True).as_py())
    if pa.types.is_signed_integer(values.type):
        indices.append(pc.index(values, names.IGNORE).as_py())
    for index in indices:
        if index >= 0:
            yield np.arange(len(column)) == _row_of(index, levels)


def _row_of(index: int, levels: list[pa.ChunkedArray]) -> int:
    """The row that holds a value, given its index among all the values of nested lists."""
    for level in reversed(levels):
        ends = pc.list_value_length(level).fill_null(0).to_numpy().cumsum()
        index = ends.searchsorted(index, "right")
    return index
