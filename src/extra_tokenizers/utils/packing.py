"""Packed rows: a row's entries of small integers as one `bytes` value, which is quick to fetch.

    entries   [[18, 6], [0, 0]]
    packed    13 07 01 01   02   7F        each value plus one, the entry's size, the end

NumPy and Arrow end a byte string at a zero, hence the one that is added. Every byte is ASCII, so a
row survives JSON, from which it comes back as a string. The last byte shows that it is whole.
"""

from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from extra_tokenizers.utils.ragged import Array

IF_PACKED = (
    "A row that was encoded with packed=True cannot be sliced or joined: truncate when encoding, "
    "or leave packed off."
)
"""Advice for an extra output of the wrong shape. Chaining packed rows gives single numbers."""

_END = 0x7F
_EARLIER_ENDS = {0xFF: 0, 0xFE: 1}
"""The last byte of formats 1 and 2, and what they added to each value. Their entries have 8."""
_ENDS = (_END, *_EARLIER_ENDS)


def can_hold(entries: Array) -> bool:
    """Whether vectors of integers are short and small enough."""
    return entries.shape[1] < _END and bool(((entries >= 0) & (entries < 128)).all())


def is_packed(value: Any) -> bool:
    """Whether a value of an unknown field is a packed row, and not other bytes or text.

    >>> [is_packed(value) for value in (b"\\x02\\x01\\x7f", "\\x02\\x01\\x7f", b"\\x89PNG", "猫")]
    [True, True, False, False]
    """
    value = _plain(value)
    if isinstance(value, str) and value.endswith(chr(_END)) and value.isascii():
        value = value.encode()
    return (
        isinstance(value, bytes)
        and _layout(value) is not None
        and max(value[:-1], default=0) <= 128
    )


def fold(row: Any, length: int, size: int, may_be_packed: bool) -> Any:
    """A flat row for `length` tokens as `[length, size]`. Any other, or joined bytes, as it is.

    >>> fold([1, 2, 3, 4], 2, 2, True).tolist()
    [[1, 2], [3, 4]]
    """
    is_flat = length and len(row) == length * size and np.ndim(row[0]) == 0
    if not is_flat or (may_be_packed and any(end in row for end in _ENDS)):
        return row
    return np.reshape(row, (length, size))


def pack(entries: Array, bounds: Array) -> pa.Array:
    """A column from all the rows' entries, which are int8, and the rows' boundaries.

    >>> pack(np.int8([[1, 2], [3, 0]]), np.array([0, 1, 2])).to_pylist()
    [b'\\x02\\x03\\x02\\x7f', b'\\x04\\x01\\x02\\x7f']
    """
    size = entries.shape[1]
    row_count = len(bounds) - 1
    bounds = bounds * size
    trailers = np.tile(np.array([size, _END], np.uint8), row_count)
    data = np.insert(entries.view(np.uint8).ravel() + 1, bounds[1:].repeat(2), trailers)
    offsets = pa.array(bounds + 2 * np.arange(len(bounds)), pa.int32())
    buffers = [None, offsets.buffers()[1], pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.binary(), row_count, buffers)


def unpack(name: str, row: Any) -> Any:
    """A packed row as an `[L, size]` array. Any other row of numbers as it is.

    >>> unpack("pairs", b"\\x02\\x03\\x04\\x01\\x02\\x7f").tolist()
    [[1, 2], [3, 0]]
    """
    row = _plain(row)
    if isinstance(row, str):
        if not row.endswith(chr(_END)):
            raise ValueError(
                f"{name!r} holds the text {row[:20]!r}, where numbers or a packed row belong. A "
                "text format may have changed the packed bytes: store the dataset with "
                "save_to_disk or to_parquet, or leave packed off."
            )
        row = row.encode()
    if not isinstance(row, bytes):
        return row
    layout = _layout(row)
    if layout is None:
        raise ValueError(
            f"{name!r} holds {len(row)} bytes that are not a whole packed row. {IF_PACKED}"
        )
    count, size, added = layout
    return (np.ndarray((count, size), np.uint8, row) - added).view(np.int8)


def unpack_all(name: str, rows: list[Any]) -> list[Any]:
    """`unpack` for each row, and at once where all are packed alike."""
    types = set(map(type, rows))
    if types <= {list, int}:
        return rows
    if types == {bytes} and rows[0].endswith(bytes([_END])) and _layout(rows[0]):
        trailer = rows[0][-2:]
        size = trailer[0]
        if all(row.endswith(trailer) and (len(row) - 2) % size == 0 for row in rows):
            entries = unpack(name, b"".join([row[:-2] for row in rows]) + trailer)
            bounds = accumulate([(len(row) - 2) // size for row in rows], initial=0)
            return [entries[start:end] for start, end in pairwise(bounds)]
    return [unpack(name, row) for row in rows]


def _plain(row: Any) -> Any:
    """The bytes or the string inside a scalar of NumPy or Arrow."""
    if isinstance(row, np.ndarray):
        return row if row.ndim else row.item()
    return row.as_py() if isinstance(row, pa.Scalar) else row


def _layout(row: bytes) -> tuple[int, int, int] | None:
    """The number of entries, their size and what was added to each value. None if not whole."""
    if len(row) >= 2 and row[-1] == _END and row[-2]:
        length, size, added = len(row) - 2, row[-2], 1
    elif row and row[-1] in _EARLIER_ENDS:
        length, size, added = len(row) - 1, 8, _EARLIER_ENDS[row[-1]]
    else:
        return None
    return None if length % size else (length // size, size, added)
