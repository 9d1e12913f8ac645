"""`Field`: which axes of a value are padded, with what, and how it is stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from extra_tokenizers.ragged import Array

# NumPy and Arrow end a byte string at a zero, so a packed row holds each value plus one. Its last
# byte shows that it is whole. 0.2.0 wrote the values as they are, and another last byte.
_END, _END_OF_0_2 = 0xFE, 0xFF

DECLARED: dict[str, "TokenField"] = {}
"""The extra outputs of all our tokenizers, by name."""


@dataclass(frozen=True, init=False, repr=False)
class Field:
    """Describes one row's value, so that a collator need not guess how to pad it.

    >>> Field("input_ids", "input_ids", fill=-100)  # An L×L grid of labels.
    Field('input_ids', 'input_ids', fill=-100)

    Args:
        *axes: One for each leading axis that gets padded: the name of the field whose length it
            follows, or None for its own longest. Any further axes have a fixed size.
        fill: What to pad with. The default goes by the field's name, and is 0 for most.
        points_into: The values are positions in this field, and move when it is padded on the
            left. Negative ones never move.
    """

    axes: tuple[str | None, ...]
    fill: Any
    points_into: str | None

    def __init__(self, *axes: str | None, fill: Any = None, points_into: str | None = None) -> None:
        for name in (*axes, points_into):
            if not isinstance(name, str | None):
                raise TypeError(f"Field takes the name of a field or None, but got {name!r}.")
        if fill is not None and np.asarray(fill).dtype.kind not in "biuf":
            raise TypeError(f"fill must be a number or an entry of numbers, not {fill!r}.")
        vars(self).update(axes=axes, fill=fill, points_into=points_into)

    def __repr__(self) -> str:
        arguments = [*map(repr, self.axes)]
        if self.fill is not None:
            fill = repr(np.asarray(self.fill).tolist())
            arguments.append(
                "fill=" + fill.replace("inf", "float('inf')").replace("nan", "float('nan')")
            )
        if self.points_into is not None:
            arguments.append(f"points_into={self.points_into!r}")
        return f"Field({', '.join(arguments)})"


class TokenField(Field):
    """A tokenizer's extra output: `size` small integers for each token, and zeros for padding.

    A row is held as `[L, size]`, flat as `[L * size]`, or packed into one `bytes` value.
    """

    size: int
    dtype = np.dtype(np.int8)

    def __init__(self, size: int) -> None:
        super().__init__("input_ids", fill=0)
        vars(self)["size"] = size

    def arrow_type(self, packed: bool = False) -> pa.DataType:
        """The type of a column of rows."""
        entry = pa.list_(pa.from_numpy_dtype(self.dtype), self.size)
        return pa.binary() if packed else pa.list_(entry)

    def to_arrow(self, entries: Array, bounds: Array, packed: bool = False) -> pa.Array:
        """A column from all the rows' entries and the rows' boundaries.

        >>> TokenField(2).to_arrow(np.int8([[1, 2], [3, 0]]), np.array([0, 1, 2]), True).to_pylist()
        [b'\\x02\\x03\\xfe', b'\\x04\\x01\\xfe']
        """
        if not packed:
            values = pa.FixedSizeListArray.from_arrays(pa.array(entries.ravel()), self.size)
            return pa.ListArray.from_arrays(pa.array(bounds, pa.int32()), values)
        bounds = bounds * self.size
        data = np.insert(entries.view(np.uint8).ravel() + 1, bounds[1:], _END)
        offsets = pa.array(bounds + np.arange(len(bounds)), pa.int32())
        buffers = [None, offsets.buffers()[1], pa.py_buffer(data)]
        return pa.Array.from_buffers(pa.binary(), len(bounds) - 1, buffers)

    def unpack(self, name: str, row: Any) -> Any:
        """A packed row as an `[L, size]` array. Any other row as it is.

        >>> TokenField(2).unpack("pairs", b"\\x02\\x03\\x04\\x01\\xfe").tolist()
        [[1, 2], [3, 0]]
        """
        if isinstance(row, np.ndarray):
            row = row if row.ndim else row.item()
        elif type(row) is not bytes and isinstance(row, pa.Scalar):
            row = row.as_py()
        if not isinstance(row, bytes):
            return row
        if len(row) % self.size != 1 or row[-1] not in (_END, _END_OF_0_2):
            raise ValueError(
                f"{name!r} holds {len(row)} bytes that are not a whole packed row. A packed row "
                "cannot be sliced: pass truncation=True and max_length when encoding."
            )
        values = np.ndarray((len(row) // self.size, self.size), np.uint8, row)
        return (values - (row[-1] == _END)).view(self.dtype)

    def fold(self, row: Sequence[Any], length: int) -> Any:
        """A flat row for `length` tokens as `[length, size]`. Any other row as it is.

        >>> TokenField(2).fold([1, 2, 3, 4], 2).tolist()
        [[1, 2], [3, 4]]
        """
        if length and len(row) == length * self.size and np.ndim(row[0]) == 0:
            return np.reshape(row, (length, self.size))
        return row
