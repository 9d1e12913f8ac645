"""Finished rows as lists, arrays or Arrow columns."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from extra_tokenizers.encoding.rows import NONE, OFFSETS, WORD_AND_SEQUENCE_IDS, Rows
from extra_tokenizers.encoding.tokens import Annotator
from extra_tokenizers.fields import DECLARED
from extra_tokenizers.utils.ragged import Array, as_rows, boundaries, flatten, lengths_of, where

OVERFLOW_MAPPING = "overflow_to_sample_mapping"
COMPACT = {
    **dict.fromkeys(("input_ids", OFFSETS, "word_ids"), np.int32),
    **dict.fromkeys(("token_type_ids", "attention_mask"), np.int8),
    **dict.fromkeys(("special_tokens_mask", "sequence_ids"), np.int8),
}
"""The types of the standard outputs in Arrow."""


def to_lists(rows: Rows, annotators: Mapping[str, Annotator]) -> dict[str, Any]:
    """Each output as a list for each row."""
    slices = [slice(*span) for span in pairwise(boundaries(rows.lengths).tolist())]
    lists = {}
    for name, column in rows.columns.items():
        if name in annotators:
            shared = annotators[name].entry_objects.take(column).tolist()
            lists[name] = [[*map(list.copy, shared[row])] for row in slices]
            continue
        if name == OFFSETS:
            column = _as_tuples(column)
        elif name in WORD_AND_SEQUENCE_IDS:
            column = np.append(np.arange(column.max(initial=0) + 1), [None]).take(column)
        lists[name] = [*map(column.tolist().__getitem__, slices)]
    return lists


def _as_tuples(offsets: Array) -> Array:
    """An array of tuples. Most tokens span one character, and those of one place share a tuple.

    >>> _as_tuples(np.array([[0, 0], [0, 1], [1, 4]])).tolist()
    [(0, 0), (0, 1), (1, 4)]
    """
    starts, ends = offsets.T
    size = min(ends.max(initial=0), len(ends))
    shared = np.fromiter([(0, 0), *pairwise(range(size + 1))], object, size + 1)
    tuples: Array = shared.take(ends, mode="clip")
    others = where((ends > size) | (starts != np.maximum(ends - 1, 0)))
    tuples[others] = np.fromiter(map(tuple, offsets[others].tolist()), object, len(others))
    return tuples


def to_arrays(rows: Rows, annotators: Mapping[str, Annotator]) -> dict[str, Array]:
    """Each output as `[B, L, ...]`, or for rows of different lengths as an array of arrays."""
    flat = dict(rows.columns)
    lengths = rows.lengths
    for name, annotator in annotators.items():
        flat[name] = annotator.table.take(flat[name], axis=0)
    count = len(lengths)
    width = lengths.item(lengths.argmax())
    if count * width == len(next(iter(flat.values()))):
        return {name: each.reshape(count, width, *each.shape[1:]) for name, each in flat.items()}
    return {name: as_rows(values, lengths) for name, values in flat.items()}


def stack(lists: Mapping[str, Any], annotators: Mapping[str, Annotator]) -> dict[str, Array]:
    """What `to_arrays` gives, from a list for each row."""
    widths = {*map(len, next(iter(lists.values())))}
    if len(widths) > 1 or 0 in widths:
        return to_arrays(from_lists(lists, {}), annotators)
    arrays = {name: np.array(rows, np.int64) for name, rows in lists.items()}
    for name, annotator in annotators.items():
        arrays[name] = annotator.table.take(arrays[name], axis=0)
    return arrays


def to_table(rows: Rows, packed: bool) -> pa.Table:
    """Each output as a compact column. An extra output must hold its entries, not their numbers."""
    bounds = boundaries(rows.lengths)
    columns = {}
    for name, column in rows.columns.items():
        if name not in DECLARED:
            values = pa.array(
                column.ravel(), mask=column == NONE if name in WORD_AND_SEQUENCE_IDS else None
            )
            values = pa.FixedSizeListArray.from_arrays(values, 2) if name == OFFSETS else values
            columns[name] = pa.ListArray.from_arrays(pa.array(bounds, pa.int32()), values)
    if rows.owners is not None:
        columns[OVERFLOW_MAPPING] = pa.array(rows.owners, pa.int64())
    for name in filter(DECLARED.__contains__, rows.columns):
        columns[name] = DECLARED[name].to_arrow(rows.columns[name], bounds, packed)
    return pa.table(columns)


def from_lists(lists: Mapping[str, Any], dtypes: Mapping[str, Any]) -> Rows:
    """Rows from a list for each row, such as the backend's. An extra output has entry numbers."""
    columns = {}
    for name, rows in lists.items():
        if name in WORD_AND_SEQUENCE_IDS:
            rows = [[NONE if value is None else value for value in row] for row in rows]
        if name != OVERFLOW_MAPPING:
            dtype = dtypes.get(name, np.int64)
            columns[name] = flatten(rows, np.dtype((dtype, 2)) if name == OFFSETS else dtype)
    owners = np.array(lists[OVERFLOW_MAPPING], np.intp) if OVERFLOW_MAPPING in lists else None
    return Rows(lengths_of(next(iter(lists.values()))), columns, owners)


def look_up(annotator: Annotator, numbers: Iterable[int]) -> list[list[int]]:
    """A new list for each entry number, so that the caller may change any of them."""
    return [*map(list.copy, map(annotator.entries.__getitem__, numbers))]
