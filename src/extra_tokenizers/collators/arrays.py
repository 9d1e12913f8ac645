"""Between rows of lists, arrays or tensors and padded arrays."""

import struct
from array import array
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, repeat
from typing import Any

import numpy as np
from transformers import BatchEncoding

from extra_tokenizers import ragged
from extra_tokenizers.optional import require
from extra_tokenizers.ragged import Array

_SEQUENCES = (list, tuple, np.ndarray, range)
_NUMBERS = (int, float, np.number, np.bool_)


def plain(value: Any) -> Any:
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


def is_sequence(value: Any) -> bool:
    return isinstance(value, _SEQUENCES)


def are_sequences(values: Sequence[Any]) -> bool:
    return all(map(isinstance, values, repeat(_SEQUENCES)))


def is_numeric(rows: Sequence[Any]) -> bool:
    """Whether the first thing inside the sequences, None apart, is a number or nothing at all."""
    for item in chain.from_iterable(rows):
        item = plain(item)
        if item is not None and (not is_sequence(item) or len(item)):
            return is_numeric([item]) if is_sequence(item) else isinstance(item, _NUMBERS)
    return True


def are_numeric_sequences(rows: Sequence[Any]) -> bool:
    return are_sequences(rows) and is_numeric(rows)


def are_numbers(name: str, values: Sequence[Any]) -> bool:
    """Whether each value is a single number. Raises ValueError if the others are sequences."""
    numbers = [*map(isinstance, values, repeat(_NUMBERS))]
    if any(numbers) and not all(numbers) and any(sequences := [*map(is_sequence, values)]):
        row = sequences.index(True)
        raise ValueError(
            f"{name!r} is a single number in row {numbers.index(True)}, but has "
            f"{len(values[row])} entries in row {row}."
        )
    return all(numbers)


def concatenate(rows: Sequence[Any], fill: Any) -> Array:
    """All the rows' entries as one array, with `fill` for None.

    Raises ValueError if entries differ in shape or are not numbers.

    >>> concatenate([[None, 1], [], [2]], -100).tolist()
    [-100, 1, 2]
    """
    rows = [*filter(len, rows)]
    if rows and all(isinstance(row, np.ndarray) and row.dtype != object for row in rows):
        return _widen(np.concatenate(rows))
    if (integers := _integers(rows)) is not None:
        return integers
    entries = [plain(entry) for row in rows for entry in row]
    sample = next((entry for entry in entries if entry is not None), fill)
    blank = np.broadcast_to(fill, np.shape(sample))
    return _widen(np.array([blank if entry is None else entry for entry in entries]))


def describe_odd_entry(rows: Sequence[Any], owners: Array, shape: tuple[int, ...] | None) -> str:
    """Say where entries are not numbers of one shape, which is the first entry's by default."""
    for index, row in zip(owners, rows, strict=True):
        for entry in row:
            if entry is None:
                continue
            found = np.array(plain(entry), object).shape
            shape = found if shape is None else shape
            if found != shape:
                return f"row {index} has an entry of the shape {list(found)}, not {list(shape)}"
        try:
            concatenate([row], 0)
        except ValueError:
            return f"row {index} has entries that are not numbers of one shape"
    return "its entries are not numbers of one shape"


def pad(values: Array, lengths: Array, width: int, fill: Any, side: str) -> Array:
    """Spread concatenated entries over rows of one width, in a type that can hold the fill.

    >>> pad(np.array([1, 2, 3]), np.array([1, 2]), 2, 0.5, "right").tolist()
    [[1.0, 0.5], [2.0, 3.0]]
    """
    if type(fill) is not int and values.dtype.kind == "i" and not _is_whole(np.asarray(fill)):
        values = values.astype(np.float64)  # As an integer, the fill would be cut short.
    if values.dtype == bool and not np.isin(fill, (0, 1)).all():
        values = values.astype(np.result_type(np.int64, np.asarray(fill)))  # Or -100 would be True.
    padded = ragged.pad(values, lengths, np.full(len(lengths), width), fill, side)
    return padded.reshape(len(lengths), width, *values.shape[1:])


def convert(name: str, value: Any, tensor_type: str | None) -> Any:
    """An array, or a nested batch, as the kind of tensor asked for. Lists of other objects pass."""
    if isinstance(value, BatchEncoding):
        return BatchEncoding({key: convert(key, each, tensor_type) for key, each in value.items()})
    if not isinstance(value, np.ndarray) or tensor_type == "np":
        return value
    if tensor_type is None:
        return (
            [convert(name, row, None) for row in value] if value.dtype == object else value.tolist()
        )
    if value.dtype == object:
        raise ValueError(f"The rows of {name!r} differ in length, so a tensor needs padding=True.")
    floats = value.dtype.kind == "f"
    if tensor_type == "tf":
        import tensorflow as tf

        return tf.convert_to_tensor(value.astype(np.float32) if floats else value)
    torch = require("torch", 'return_tensors="pt" (unlike "np")')
    tensor = torch.from_numpy(value)
    return tensor.to(torch.get_default_dtype()) if floats else tensor


def _integers(rows: Sequence[Any]) -> Array | None:
    """The quick way, for lists of plain integers or of equally long lists of them."""
    try:
        if not rows or type(rows[0][0]) is int:
            return _pack(rows)
        entries = list(chain.from_iterable(rows))
        (size,) = set(map(len, entries))
        if size == 0 or type(entries[0][0]) is not int:
            return None
        return _pack([list(chain.from_iterable(entries))]).reshape(-1, size)
    except (TypeError, ValueError, struct.error):
        return None


def _pack(rows: Sequence[Any]) -> Array:
    """Integers as int64. Python converts unsigned ones, such as ids, three times as fast.

    >>> _pack([[1, 0], [300]]).tolist(), _pack([[1, -100]]).tolist()
    ([1, 0, 300], [1, -100])
    """
    with suppress(OverflowError, TypeError):
        unsigned = array("I")
        for row in rows:
            unsigned.fromlist(row)
        return np.frombuffer(unsigned, np.uintc).astype(np.int64)
    packed = bytearray().join([struct.pack(f"{len(row)}q", *row) for row in rows])
    return np.frombuffer(packed, np.int64)


def _is_whole(fill: Array) -> bool:
    return bool(np.isfinite(fill).all() and (fill == fill.astype(np.int64)).all())


def _widen(values: Array) -> Array:
    if values.dtype.kind not in "biuf":
        raise ValueError("it mixes numbers with other things")
    widest = {"b": bool, "f": np.float64}.get(values.dtype.kind, np.int64)
    return values.astype(widest, copy=False)
