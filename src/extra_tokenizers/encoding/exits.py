"""Finished rows as lists, tensors or Arrow columns."""

from collections.abc import Iterable, Mapping
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from transformers import BatchEncoding

from extra_tokenizers import ragged
from extra_tokenizers.encoding.assembly import Rows
from extra_tokenizers.encoding.tokens import Annotator
from extra_tokenizers.fields import TokenField
from extra_tokenizers.optional import require
from extra_tokenizers.ragged import Array

COMPACT = {"input_ids": np.int32, "token_type_ids": np.int8, "attention_mask": np.int8}
"""The types of the standard outputs in Arrow."""


def to_lists(rows: Rows, annotators: Mapping[str, Annotator]) -> dict[str, Any]:
    """Each output as a list for each row."""
    slices = [slice(*span) for span in pairwise(rows.bounds.tolist())]
    flat = {name: values.tolist() for name, values in rows.standard.items()}
    for name, numbers in rows.extra.items():
        flat[name] = look_up(annotators[name], numbers.data)
    return {name: [*map(values.__getitem__, slices)] for name, values in flat.items()}


def to_arrays(rows: Rows, annotators: Mapping[str, Annotator]) -> dict[str, Any]:
    """Each output as `[B, L, ...]`, or for rows of different lengths as an array of arrays."""
    flat = dict(rows.standard)
    for name, numbers in rows.extra.items():
        flat[name] = annotators[name].table.take(numbers, axis=0)
    count, width = len(rows.lengths), rows.lengths[0]
    if (rows.lengths == width).all():
        return {name: each.reshape(count, width, *each.shape[1:]) for name, each in flat.items()}
    return {name: ragged.as_rows(values, rows.lengths) for name, values in flat.items()}


def to_table(
    rows: Rows, annotators: Mapping[str, Annotator], fields: Mapping[str, TokenField], packed: bool
) -> pa.Table:
    """Each output as a compact column. The standard ones are not copied."""
    offsets = pa.array(rows.bounds, pa.int32())
    columns = {
        name: pa.ListArray.from_arrays(offsets, pa.array(values))
        for name, values in rows.standard.items()
    }
    for name, numbers in rows.extra.items():
        entries = annotators[name].compact_table.take(numbers, axis=0)
        columns[name] = fields[name].to_arrow(entries, rows.bounds, packed)
    return pa.table(columns)


def from_lists(
    standard: Mapping[str, list[list[int]]],
    extra: Mapping[str, list[list[int]]],
    dtypes: Mapping[str, Any],
) -> Rows:
    """Rows from lists of values and of row numbers, such as the backend's."""

    def flat(rows: list[list[int]], dtype: Any) -> Array:
        return np.fromiter(chain.from_iterable(rows), dtype)

    lengths = ragged.lengths_of(next(iter((standard or extra).values())))
    return Rows(
        lengths,
        ragged.boundaries(lengths),
        {name: flat(rows, dtypes.get(name, np.int64)) for name, rows in standard.items()},
        {name: flat(rows, np.uint16) for name, rows in extra.items()},
    )


def look_up(annotator: Annotator, numbers: Iterable[int]) -> list[list[int]]:
    """A new list for each row number, so that the caller may change any of them."""
    rows = annotator.rows
    return [rows[number].copy() for number in numbers]


def convert(arrays: dict[str, Array], tensor_type: Any) -> dict[str, Any]:
    """Arrays as the kind of tensor that `return_tensors` names, without a copy where possible."""
    if tensor_type == "np":
        return arrays
    if tensor_type == "pt" and all(array.dtype != object for array in arrays.values()):
        from_numpy = require("torch", 'return_tensors="pt"').from_numpy
        return {name: from_numpy(array) for name, array in arrays.items()}
    return BatchEncoding(arrays, tensor_type=tensor_type).data
