"""Finished rows as lists, arrays or Arrow columns."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from extra_tokenizers.encoding.prepared_output import PreparedOutput
from extra_tokenizers.encoding.rows import NONE, OFFSETS, WORD_AND_SEQUENCE_IDS, Rows
from extra_tokenizers.utils.ragged import Array, as_rows, boundaries, flatten, lengths_of, where

OVERFLOW_MAPPING = "overflow_to_sample_mapping"
COMPACT: dict[str, DTypeLike] = {
    "input_ids": np.int32,
    "token_type_ids": np.int8,
    "attention_mask": np.int8,
    "special_tokens_mask": np.int8,
    OFFSETS: np.int32,
    "word_ids": np.int32,
    "sequence_ids": np.int8,
}
"""The types of the standard outputs in Arrow."""


def to_lists(rows: Rows, extra: Mapping[str, PreparedOutput]) -> dict[str, list[list[Any]]]:
    """Each output as a list for each row.

    These loops run for every token, and `map` is measurably quicker than a comprehension.
    """
    slices = [slice(start, end) for start, end in pairwise(boundaries(rows.lengths).tolist())]
    lists = {}
    for name, column in rows.columns.items():
        if name in extra:
            lists[name] = extra[name].listed_rows(column, slices)
            continue
        if name == OFFSETS:
            column = _as_tuples(column)
        elif name in WORD_AND_SEQUENCE_IDS:
            column = _with_none(column)
        lists[name] = [*map(column.tolist().__getitem__, slices)]
    return lists


def _with_none(numbers: Array) -> Array:
    """An array of objects, with None for -1.

    >>> _with_none(np.array([-1, 0, 1])).tolist()
    [None, 0, 1]
    """
    objects = np.append(np.arange(numbers.max(initial=0) + 1), [None])
    return objects.take(numbers)


def _as_tuples(offsets: Array) -> Array:
    """An array of tuples. Most tokens span one character, and those of one place share a tuple.

    >>> _as_tuples(np.array([[0, 0], [0, 1], [1, 4]])).tolist()
    [(0, 0), (0, 1), (1, 4)]
    """
    starts, ends = offsets.T
    size = min(ends.max(initial=0), len(ends))
    by_end = np.fromiter([(0, 0), *pairwise(range(size + 1))], object, size + 1)
    tuples: Array = by_end.take(ends, mode="clip")
    others = where((ends > size) | (starts != np.maximum(ends - 1, 0)))
    tuples[others] = np.fromiter(map(tuple, offsets[others].tolist()), object, len(others))
    return tuples


def to_arrays(rows: Rows, extra: Mapping[str, PreparedOutput]) -> dict[str, Array]:
    """Each output as `[B, L, ...]`, or for rows of different lengths as an array of arrays."""
    columns = dict(rows.columns)
    for name, output in extra.items():
        columns[name] = output.for_tensor(columns[name])
    count = len(rows.lengths)
    width = rows.lengths.item(rows.lengths.argmax())
    is_rectangular = count * width == len(next(iter(columns.values())))
    if is_rectangular:
        return {name: flat.reshape(count, width, *flat.shape[1:]) for name, flat in columns.items()}
    return {name: as_rows(flat, rows.lengths) for name, flat in columns.items()}


def stack(lists: Mapping[str, Any], extra: Mapping[str, PreparedOutput]) -> dict[str, Array]:
    """What `to_arrays` gives, from a list for each row."""
    widths = set(map(len, next(iter(lists.values()))))
    if len(widths) > 1 or 0 in widths:  # NumPy could not find the shape by itself.
        return to_arrays(from_lists(lists, {}), extra)
    arrays = {name: np.array(rows, np.int64) for name, rows in lists.items()}
    for name, output in extra.items():
        arrays[name] = output.for_tensor(arrays[name])
    return arrays


def to_table(rows: Rows, extra: Mapping[str, PreparedOutput], packed: bool) -> pa.Table:
    """Each output as a compact column. An extra output must hold its entries, not their numbers."""
    bounds = boundaries(rows.lengths)
    columns = {
        name: _to_list_array(name, column, bounds)
        for name, column in rows.columns.items()
        if name not in extra
    }
    if rows.examples is not None:
        columns[OVERFLOW_MAPPING] = pa.array(rows.examples, pa.int64())
    for name, column in rows.columns.items():  # The extra outputs stand last, as in a call.
        if name in extra:
            columns[name] = extra[name].to_arrow(column, bounds, packed)
    return pa.table(columns)


def _to_list_array(name: str, column: Array, bounds: Array) -> pa.ListArray:
    if name == OFFSETS:
        values = pa.FixedSizeListArray.from_arrays(pa.array(column.ravel()), 2)
    elif name in WORD_AND_SEQUENCE_IDS:
        values = pa.array(column, mask=column == NONE)
    else:
        values = pa.array(column)
    return pa.ListArray.from_arrays(pa.array(bounds, pa.int32()), values)


def from_lists(lists: Mapping[str, Any], dtypes: Mapping[str, DTypeLike]) -> Rows:
    """Rows from a list for each row, such as the backend's. An extra output has entry numbers."""
    columns = {}
    examples = None
    for name, rows in lists.items():
        dtype = dtypes.get(name, np.int64)
        if name == OVERFLOW_MAPPING:
            examples = np.array(rows, np.intp)
        elif name == OFFSETS:
            columns[name] = flatten(rows, np.dtype((dtype, 2)))
        elif name in WORD_AND_SEQUENCE_IDS:
            numbered = [[NONE if value is None else value for value in row] for row in rows]
            columns[name] = flatten(numbered, dtype)
        else:
            columns[name] = flatten(rows, dtype)
    return Rows(lengths_of(next(iter(lists.values()))), columns, examples)
